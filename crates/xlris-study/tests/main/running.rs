//! Results that follow their definitions, and depend on nothing but the study.

use xlris_study::Metric::{self, EffectiveRate, Focus, Gain, LossDb, Pilots, Rate, Within1Db};
use xlris_study::{Results, Row};

use crate::{SMALL, cells, means, parse, run, run_in, runner, table};

const EVERY_KIND: &str = "
[[scheme]]
kind = ['oracle', 'blind', 'sweep', 'far-sweep', 'subset', 'hierarchical', 'polar-sweep']
[[scheme]]
kind = ['two-phase', 'bayes', 'gaussian', 'random-probes', 'parametric-ml']
[[scheme]]
name = 'within-codebook'
kind = 'bayes'
prior = 'scenario'
[[scheme]]
kind = ['fbt', 'joint']
network = 'conv1d'
[[scheme]]
kind = 'improved-pnbt'
network = 'conv1d'
every = 1
[training]
samples = 40
epochs = 2
";

fn row<'a>(results: &'a Results, scheme: &str, snr_db: f64) -> &'a Row {
    let is_wanted = |row: &&Row| row.scheme == scheme && row.number("snr_db") == Some(snr_db);
    results.rows.iter().find(is_wanted).unwrap()
}

fn mean(row: &Row, metric: Metric) -> f64 {
    row.outcome.estimate(metric).unwrap().mean
}

#[test]
fn results_depend_neither_on_the_threads_nor_on_the_other_schemes() {
    let text = format!("{SMALL}[evaluation]\nsnr_db = [0, 10]\ntrials = 150\n");
    let on = |threads| {
        run_in(tempfile::tempdir().unwrap().path(), threads, &format!("{text}{EVERY_KIND}"))
    };
    let one = on(1);
    let three = on(3);
    assert_eq!(table(&one), table(&three));
    assert_eq!(
        cells(one.training_columns(), &one.training),
        cells(three.training_columns(), &three.training)
    );
    let alone = run(&format!("{text}[[scheme]]\nkind = 'random-probes'"));
    assert_eq!(mean(&alone.rows[1], Rate), mean(row(&one, "random-probes", 10.0), Rate));
}

#[test]
fn networks_that_share_the_threads_end_with_the_same_bytes() {
    let schemes = "[[scheme]]\nkind = ['pnbt', 'joint']\n";
    let study = parse(&format!("{SMALL}{schemes}[training]\nsamples = 150\nepochs = 2")).unwrap();
    let jobs = study.jobs();
    assert_eq!(jobs.len(), 3);
    let models_on = |threads| {
        let cache = tempfile::tempdir().unwrap();
        let mut runner = runner(cache.path(), threads);
        runner.train(&jobs).unwrap();
        jobs.iter().map(|job| std::fs::read(runner.model_path(job)).unwrap()).collect::<Vec<_>>()
    };
    let on_one = models_on(1);
    assert!(models_on(2) == on_one && models_on(7) == on_one);
}

#[test]
fn a_row_is_the_same_in_whichever_pass_it_is_scored() {
    let snrs: Vec<f64> = (0..600).map(|step| f64::from(step) / 10.0 - 30.0).collect();
    let text = format!("{SMALL}[evaluation]\nsnr_db = {snrs:?}\ntrials = 3\n[[scheme]]\n");
    let twice = means(&run(&format!("{text}kind = 'subset'\nname = ['a', 'b']")), Rate);
    assert_eq!(twice[..600], twice[600..]);
}

#[test]
fn a_runner_keeps_the_same_trials_from_the_cache() {
    let cache = tempfile::tempdir().unwrap();
    let study =
        parse(&format!("{SMALL}[evaluation]\ntrials = 70\n[[scheme]]\nkind = 'subset'")).unwrap();
    let [first, again] = [1, 2].map(|threads| {
        let mut results = runner(cache.path(), threads).keeping_trials().run(&study).unwrap();
        results.rows.remove(0).outcome
    });
    assert_eq!([first.each_trial(Gain).count(), first.positions.len()], [70, 70]);
    assert!(
        first.each_trial(Gain).eq(again.each_trial(Gain)) && first.positions == again.positions
    );
}

/// What holds for any scheme's row, on a surface of `elements` elements.
fn assert_metrics_agree(row: &Row, elements: f64, place: &str) {
    for &metric in Metric::ALL {
        let Some(estimate) = row.outcome.estimate(metric) else {
            let optional = [
                Metric::ReceivedDbm,
                Metric::PositionErrorM,
                Metric::PositionBoundM,
                Metric::NmseDb,
            ];
            assert!(optional.contains(&metric), "{place}");
            continue;
        };
        assert!(estimate.mean.is_finite() && estimate.ci95.unwrap().is_finite(), "{place}");
    }
    let focus = mean(row, Focus);
    assert!((0.0..=1.0001).contains(&focus), "{place}");
    // Jensen's inequality, as both are logarithms of what is averaged.
    let snr = 10f64.powf(row.number("snr_db").unwrap() / 10.0);
    if row.get("score") == Some("line-of-sight".into()) {
        assert!(mean(row, Rate) <= (1.0 + elements * focus * snr).log2() + 1e-6, "{place}");
    }
    let efficiency = mean(row, Metric::Efficiency);
    assert!(mean(row, Metric::GapDb) >= -10.0 * efficiency.log10() - 1e-6, "{place}");
    assert!(mean(row, LossDb) >= -10.0 * mean(row, Gain).log10() - 1e-6, "{place}");
    // Markov's inequality.
    assert!(mean(row, Within1Db) * 10f64.powf(-0.1) <= mean(row, Gain) + 1e-6, "{place}");
    let useful_share = 1.0 - mean(row, Pilots) / 10_000.0;
    assert!((mean(row, Metric::SumRate) - useful_share * mean(row, Rate)).abs() < 0.01, "{place}");
}

#[test]
fn odd_but_legal_studies_give_right_answers() {
    let sites = [
        (6.0, "surface = { columns = 6, rows = 1 }\nusers.step_m = 20"),
        (2.0, "surface = { columns = 1, rows = 2 }\nusers.step_m = 20\nreadings = 'power'"),
        (
            8.0,
            "surface = { columns = 4, rows = 2, phase_states_deg = [0, 150] }
            users = { x_m = 3, y_m = 4 }",
        ),
        (
            12.0,
            "surface = { columns = 4, rows = 3 }
            users.angle_deg = [-60, 60]
            users.step_deg = 30
            users.range_m = [2, 6]
            users.z_m = [-2, 2]
            users.step_m = 2
            channel.field = 'far'
            channel.fading = 'none'",
        ),
    ];
    for (elements, site) in sites {
        let results = run(&format!(
            "[scenario]\npreset = 'paper-spacings'\n{site}\nchannel.paths = 1
            [evaluation]\nsnr_db = [-100, 100]\ntrials = 20\n{EVERY_KIND}"
        ));
        for row in &results.rows {
            assert_metrics_agree(row, elements, &format!("{site}: {row:?}"));
        }
        // Without noise or echoes, each search that can reach the best codeword finds it.
        for (scheme, least, most) in [
            ("oracle", 1.0, 1.0),
            ("sweep", 0.9999, 1.0001),
            ("bayes", 0.9, f64::INFINITY),
            ("random-probes", 0.9, 1.0001),
            ("within-codebook", 0.9, 1.0001),
            ("gaussian", 0.9, 1.0001),
            ("parametric-ml", 0.8, f64::INFINITY),
            ("polar-sweep", 0.5, f64::INFINITY),
            ("two-phase", 0.5, f64::INFINITY),
        ] {
            let gain = mean(row(&results, scheme, 100.0), Gain);
            assert!((least..=most).contains(&gain), "{site}: {scheme} has {gain}");
        }
        // These take no readings, so the noise cannot matter.
        for scheme in ["oracle", "blind"] {
            let drowned = row(&results, scheme, -100.0);
            assert_eq!(mean(drowned, Gain), mean(row(&results, scheme, 100.0), Gain));
            assert_eq!(mean(drowned, Pilots), 0.0);
        }
    }
}

#[test]
fn the_metrics_follow_their_definitions() {
    let results = run("scenario = { preset = 'paper-metres', users = { x_m = 3, y_m = 4 } }
        evaluation = { snr_db = 3, trials = 5, coherence_slots = 100, feedback_slots = [9, 200] }
        scheme = [{ kind = 'sweep' }]");
    let rate = (1.0 + 512.0 * 10f64.powf(0.3)).log2();
    for (metric, expected) in
        [(Focus, [1.0, 1.0]), (Rate, [rate, rate]), (EffectiveRate, [0.9 * rate, 0.0])]
    {
        for (found, expected) in means(&results, metric).into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-4, "{metric:?} is {found}");
        }
    }
}

#[test]
fn users_share_the_probes_that_they_all_ask_for() {
    let results = run(&format!(
        "{SMALL}[evaluation]\nsnr_db = 10\ntrials = 3\nuser_count = 5
        [[scheme]]\nkind = ['sweep', 'bayes', 'random-probes']"
    ));
    assert_eq!(means(&results, Pilots), [60.0, 80.0, 16.0]);
}
