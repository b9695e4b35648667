//! The keys that state a reading of a paper: what its SNR counts, and where its labels come from.

use xlris_study::Metric::{Gain, Rate};

use crate::{SMALL, means, parse, refusal, run, runner};

#[test]
fn a_focus_gain_moves_the_snr_of_training_and_evaluation_alike() {
    let scores = |keys: &str, snr_db: f64| {
        let results = run(&format!(
            "evaluation = {{ trials = 30, snr_db = {snr_db}{keys} }}
            training = {{ samples = 60, epochs = 2, snr_range_db = {snr_db} }}
            scheme = [{{ kind = 'pnbt', network = 'conv1d', every = 5 }}, {{ kind = 'sweep' }}]
            {SMALL}"
        ));
        (results.training[0].epoch.loss, means(&results, Gain), means(&results, Rate))
    };
    let elements_db = 10.0 * 32f64.log10();
    assert_eq!(scores(", focus_gain = 'N^2'", 0.0), scores("", elements_db));
    assert_eq!(scores(", focus_gain = '1'", 0.0), scores("", -elements_db));
    assert_ne!(scores(", focus_gain = 'N'", 0.0).0, scores("", elements_db).0);

    let both = "evaluation = { focus_gain = '1', snr_after_gain = true }";
    assert!(
        refusal(&format!("{both}\nscheme = [{{ kind = 'sweep' }}]\n{SMALL}")).contains("keep one")
    );
}

#[test]
fn a_noisy_sweep_labels_by_chance_what_it_cannot_tell_apart() {
    let cache = tempfile::tempdir().unwrap();
    let labels = |keys: &str| -> Vec<u32> {
        let head = format!("training = {{ samples = 200{keys} }}\nscheme = [{{ kind = 'fbt' }}]");
        let study = parse(&format!("{head}\n{SMALL}channel.paths = 1")).unwrap();
        let dataset = runner(cache.path(), 2).dataset(&study.jobs()[0]).unwrap();
        (0..200).map(|number| dataset.sample(number).unwrap().label).collect()
    };
    let mirrored = |label: u32| (5 - label / 10) * 10 + label % 10;
    let noiseless = labels("");
    // Of the swept labels, those that are the noiseless one, and those that are its copy at −y.
    let counts = |snr_db: f64| {
        let swept = labels(&format!(", labels = 'sweep', snr_range_db = {snr_db}"));
        let count = |of: &dyn Fn(u32) -> u32| {
            noiseless.iter().zip(&swept).filter(|(own, swept)| of(**own) == **swept).count()
        };
        [count(&|label| label), count(&mirrored)]
    };
    let [same, copies] = counts(80.0);
    assert!(same + copies >= 198 && same.min(copies) > 70, "{same} and {copies}");
    assert!(counts(-60.0).iter().sum::<usize>() < 25);
}
