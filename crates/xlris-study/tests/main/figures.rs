//! Which rows become which curves.

use xlris_study::{Metric, Record, Results, Study};

use crate::{SMALL, parse, refusal, run, runner};

const FIGURES: &str = "
[evaluation]
snr_db = [0, 10]
trials = 4
[[scheme]]
kind = 'bayes'
probes_per_round = [1, 2]
budget = [8, 4]
[[scheme]]
kind = 'sweep'
[[figure]]
x = 'pilots'
y = 'gain'
where = { snr_db = 10 }
[[figure]]
x = 'budget'
y = 'rate'
where = { probes_per_round = 2 }
";

/// Each curve's label and x.
fn curves(text: &str) -> Vec<String> {
    let results = run(text);
    let mut lines = Vec::new();
    for figure in parse(text).unwrap().figures() {
        for curve in figure.curves(&results) {
            let xs: Vec<Option<f64>> = curve.points.iter().map(|(x, _)| *x).collect();
            lines.push(format!("{} {xs:?}", curve.label));
        }
    }
    lines
}

#[test]
fn a_curve_is_a_variant_less_the_key_that_runs_along_it() {
    let expected = [
        "bayes (probes_per_round = 1) [Some(4.0), Some(8.0)]",
        "bayes (probes_per_round = 2) [Some(4.0), Some(8.0)]",
        "sweep [Some(60.0)]",
        "bayes (snr_db = 0) [Some(4.0), Some(8.0)]",
        "bayes (snr_db = 10) [Some(4.0), Some(8.0)]",
        "sweep (snr_db = 0) [None]",
        "sweep (snr_db = 10) [None]",
    ];
    assert_eq!(curves(&format!("{SMALL}{FIGURES}")), expected);

    let dotted = FIGURES
        .replace("{ snr_db", "{ evaluation.snr_db")
        .replace("'budget'", "'scheme.budget'")
        .replace("{ probes_per_round", "{ 'scheme.probes_per_round'");
    assert_eq!(curves(&format!("{SMALL}{dotted}")), expected);
}

/// A line of sight to 64 elements, which resolve the users' region.
const NEAR: &str = "
[scenario]
carrier_ghz = 28
transmitter = 'array'
surface = { columns = 64, rows = 1 }
users = { x_m = [-1, 1], y_m = [0.5, 1.5] }
channel = { paths = 1, fading = 'none' }
[evaluation]
snr_db = 20
trials = 30
";

fn recorded(text: &str) -> (Study, Results, Vec<Record>) {
    let study = parse(text).unwrap();
    let mut records = Vec::new();
    let mut keep = |record: &Record| {
        records.push(record.clone());
        Ok(())
    };
    let cache = tempfile::tempdir().unwrap();
    let results = runner(cache.path(), 2).run_recording(&study, &mut keep).unwrap();
    (study, results, records)
}

#[test]
fn a_cdf_a_percentile_and_a_map_are_those_of_the_records() {
    let (study, results, records) = recorded(&format!(
        "{NEAR}user_count = 2
        [[scheme]]\nkind = ['far-sweep', 'perfect']
        [[figure]]\nx = 'efficiency'\ny = 'cdf'
        [[figure]]\nx = 'snr_db'\ny = 'efficiency'\npercentile = 10
        [[figure]]\nmap = 'efficiency'\nbins = 2\nwhere = {{ scheme = 'far-sweep' }}"
    ));
    let efficiency = |record: &Record| record.metric(Metric::Efficiency).unwrap();
    let swept = || records.iter().filter(|record| record.row == 0);
    let mut sorted: Vec<f64> = swept().map(|own| (efficiency(own) as f32).into()).collect();
    sorted.sort_by(f64::total_cmp);
    assert_eq!(sorted.len(), 60);

    let [cdf, percentile, map] = study.figures() else { panic!() };
    let curves = cdf.curves(&results);
    let steps: Vec<_> = curves[0].points.iter().map(|(x, y)| (x.unwrap(), y.mean)).collect();
    let shares = (1..=60).map(|rank| f64::from(rank) / 60.0);
    assert_eq!(steps, Vec::from_iter(sorted.iter().copied().zip(shares)));
    assert_eq!(results.bounds(), [&*curves[1].scheme].into());
    assert_eq!(percentile.curves(&results)[0].points[0].1.mean, sorted[5]);

    let [panel] = &map.panels(&results)[..] else { panic!() };
    for (cell, is_left) in [(0, true), (1, false)] {
        let half = swept().filter(|own| (own.position.unwrap().x < 0.0) == is_left);
        let values: Vec<f64> = half.map(efficiency).collect();
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        assert!((panel.values[0][cell] - mean).abs() < 1e-12);
    }
}

#[test]
fn a_beam_peaks_on_its_user_and_the_belief_closes_in_on_it() {
    let schemes = format!("{NEAR}[[scheme]]\nkind = 'bayes'\nbudget = 14\n");
    let (study, results, records) = recorded(&format!(
        "{schemes}[[figure]]\nmap = 'beam'\ntrial = 3\nbins = 100
        [[figure]]\nmap = 'belief'\ntrial = 3\nbins = 16
        [[figure]]\nmap = 'belief'\nafter_pilots = [2, 14]\nbins = 4"
    ));
    assert_eq!(crate::table(&results), crate::table(&run(&schemes)), "watching changed the search");
    let user = records[3].position.unwrap();
    let at_user = |figure: usize, values: &[Vec<f64>]| {
        values.concat()[study.figures()[figure].map().unwrap().0.cell_of(user).unwrap()]
    };
    let panels = |figure: usize| study.figures()[figure].panels(&results);
    let lit = |values: &[Vec<f64>]| values.concat().iter().filter(|&&db| db > -10.0).count();

    let field = &panels(0)[0];
    assert_eq!(field.user, Some((user.x, user.y)));
    assert!((-2.0..0.01).contains(&at_user(0, &field.values)));
    assert!(lit(&field.values) < field.values.concat().len() / 10);

    let beliefs = panels(1);
    assert_eq!(beliefs.len(), 15);
    assert!(lit(&beliefs[0].values) > 100 && lit(&beliefs[14].values) < 5);
    assert!(at_user(1, &beliefs[14].values) > -10.0);
    let titles: Vec<String> = panels(2).into_iter().map(|panel| panel.title).collect();
    assert_eq!(titles, ["2 pilots", "14 pilots"]);
}

#[test]
fn a_key_that_a_figure_could_not_honour_is_refused() {
    let curve = "x = 'snr_db'\ny = 'rate'";
    let one = "where = { scheme = 'bayes', snr_db = 0 }";
    for (keys, cause) in [
        ("y = 'rate'".to_owned(), "`x` is missing"),
        ("x = 'snr_db'\ny = 'cdf'".to_owned(), "`x` names \"snr_db\""),
        ("x = 'rate'\ny = 'cdf'\npercentile = 5".to_owned(), "`percentile` needs"),
        (format!("{curve}\npercentile = 101"), "`percentile` is 101"),
        (format!("{curve}\nx_limits = [5, 1]"), "`x_limits` needs two ends"),
        (format!("{curve}\nx_limits = [0, inf]"), "`x_limits` is inf"),
        (format!("{curve}\nlog_y = true\ny_limits = [0, 1]"), "logarithmic"),
        (format!("{curve}\nlegend = 'left'"), "`legend` is \"left\""),
        (format!("{curve}\nwidth_mm = 3.5"), "`width_mm` is 3.5"),
        (format!("{curve}\nheight_mm = 50"), "needs a `width_mm`"),
        (format!("{curve}\ntrial = 1"), "`trial` picks"),
        (format!("{curve}\nmap = 'rate'"), "`x` belongs to curves"),
        ("map = 'beem'".to_owned(), "did you mean `beam`"),
        ("map = 'sum_rate'".to_owned(), "has no place"),
        ("map = 'received_dbm'".to_owned(), "no link budget"),
        ("map = 'beam'\ntrial = 2000".to_owned(), "`trial` is 2000"),
        ("map = 'belief'".to_owned(), "would show 14 rows"),
        (format!("map = 'belief'\n{}", one.replace("bayes", "sweep")), "`sweep` has none"),
        (format!("map = 'belief'\n{one}\nafter_pilots = [17]"), "`after_pilots` is 17"),
    ] {
        let message =
            refusal(&format!("{SMALL}[[scheme]]\nkind = ['bayes', 'sweep']\n[[figure]]\n{keys}"));
        assert!(message.contains(cause), "{keys}\n{message}");
    }
}
