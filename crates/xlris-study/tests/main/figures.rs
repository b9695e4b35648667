//! Which rows become which curves.

use crate::{SMALL, parse, run};

#[test]
fn a_curve_is_a_variant_less_the_key_that_runs_along_it() {
    let text = format!(
        "{SMALL}[evaluation]\nsnr_db = [0, 10]\ntrials = 4
        [[scheme]]\nkind = 'bayes'\nprobes_per_round = [1, 2]\nbudget = [8, 4]\n[[scheme]]\nkind = 'sweep'
        [[figure]]\nx = 'pilots'\ny = 'gain'\nwhere = {{ snr_db = 10 }}
        [[figure]]\nx = 'budget'\ny = 'rate'\nwhere = {{ probes_per_round = 2 }}"
    );
    let results = run(&text);
    let curves =
        parse(&text).unwrap().figures().into_iter().flat_map(|figure| figure.curves(&results));
    let lines: Vec<String> = curves
        .map(|curve| {
            format!(
                "{} {:?}",
                curve.label,
                curve.points.iter().map(|point| point.0).collect::<Vec<_>>()
            )
        })
        .collect();
    let expected = [
        "bayes (probes_per_round = 1) [Some(4.0), Some(8.0)]",
        "bayes (probes_per_round = 2) [Some(4.0), Some(8.0)]",
        "sweep [Some(60.0)]",
        "bayes (snr_db = 0) [Some(4.0), Some(8.0)]",
        "bayes (snr_db = 10) [Some(4.0), Some(8.0)]",
        "sweep (snr_db = 0) [None]",
        "sweep (snr_db = 10) [None]",
    ];
    assert_eq!(lines, expected);
}
