//! Results that depend on nothing but the study.

use std::fs;
use std::path::{Path, PathBuf};

use xlris_study::Metric::{self, EffectiveRate, Focus, Gain, Pilots, Rate};

use crate::{SMALL, means, parse, run, run_in};

const EVERY_KIND: &str = "
[[scheme]]
kind = ['oracle', 'blind', 'sweep', 'far-sweep', 'subset', 'hierarchical', 'polar-sweep', 'two-phase', 'bayes', 'gaussian', 'random-probes', 'parametric-ml']
[[scheme]]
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

fn learned(scenario_keys: &str) -> String {
    format!(
        "{SMALL}{scenario_keys}\n[evaluation]\ntrials = 30\n[training]\nsamples = 60\nepochs = 2\n[[scheme]]\nkind = 'pnbt'\nnetwork = 'conv1d'\nevery = 5\n"
    )
}

fn stored(cache: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension != "lock")).collect()
}

#[test]
fn results_depend_neither_on_the_threads_nor_on_the_other_schemes() {
    let text = format!("{SMALL}[evaluation]\nsnr_db = [0, 10]\ntrials = 150\n");
    let [one, three] = [1, 3].map(|threads| {
        run_in(tempfile::tempdir().unwrap().path(), threads, &format!("{text}{EVERY_KIND}"))
    });
    assert_eq!((one.table(), one.training_table()), (three.table(), three.training_table()));
    let alone = run(&format!("{text}[[scheme]]\nkind = 'random-probes'"));
    assert_eq!(means(&alone, Rate), means(&one, Rate)[20..22]);
}

#[test]
fn odd_but_legal_studies_give_right_answers() {
    let sites = [
        "surface = { columns = 6, rows = 1 }\nusers = { step_m = 20 }",
        "surface = { columns = 1, rows = 2 }\nusers = { step_m = 20 }\nreadings = 'power'",
        "surface = { columns = 4, rows = 2, phase_states_deg = [0, 150] }\nusers = { x_m = 3, y_m = 4 }",
        "surface = { columns = 4, rows = 3 }\nusers = { angle_deg = [-60, 60], step_deg = 30, range_m = [2, 6], z_m = [-2, 2], step_m = 2 }\nchannel = { field = 'far', fading = 'none' }",
    ];
    for site in sites {
        let results = run(&format!("[scenario]\npreset = 'paper-spacings'\n{site}\nchannel.paths = 1\n[evaluation]\nsnr_db = [-100, 100]\ntrials = 10\n{EVERY_KIND}").replace("'none' }\nchannel.paths = 1", "'none', paths = 1 }"));
        for row in &results.rows {
            let values = Metric::ALL.map(|metric| row.outcome.estimate(metric).unwrap());
            assert!(
                values
                    .iter()
                    .all(|value| value.mean.is_finite() && value.ci95.unwrap().is_finite()),
                "{site}: {row:?}"
            );
        }
        let gains = means(&results, Gain);
        assert!(
            gains[0] == 1.0 && (gains[5] - 1.0).abs() < 1e-4 && gains[17] > 0.9,
            "{site}: {gains:?}"
        );
    }
}

#[test]
fn the_metrics_follow_their_definitions() {
    let site = "[scenario]\npreset = 'paper-metres'\nusers = { x_m = 3, y_m = 4 }\n";
    let results = run(&format!(
        "{site}[evaluation]\nsnr_db = 3\ntrials = 5\ncoherence_slots = 100\nfeedback_slots = [9, 200]\n[[scheme]]\nkind = 'sweep'"
    ));
    let rate = (1.0 + 512.0 * 10f64.powf(0.3)).log2();
    let found = [Focus, Rate, EffectiveRate].map(|metric| means(&results, metric)).concat();
    assert!(
        found
            .iter()
            .zip([1.0, 1.0, rate, rate, 0.9 * rate, 0.0])
            .all(|(found, expected)| (found - expected).abs() < 1e-4),
        "{found:?}"
    );
    let shared = run(&format!(
        "{SMALL}[evaluation]\nsnr_db = 10\ntrials = 3\nuser_count = 5\n[[scheme]]\nkind = ['sweep', 'bayes', 'random-probes']"
    ));
    assert_eq!(means(&shared, Pilots), [60.0, 80.0, 16.0]);
}

#[test]
fn a_damaged_cache_file_is_made_again() {
    let (cache, text) = (tempfile::tempdir().unwrap(), learned(""));
    let expected = run_in(cache.path(), 2, &text).table();
    assert_eq!(stored(cache.path()).len(), 3);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[9] ^= 4,
        |bytes| *bytes.iter_mut().nth_back(40).unwrap() ^= 64,
        Vec::clear,
    ];
    for damage in damages {
        for path in stored(cache.path()) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, &bytes).unwrap();
            fs::write(path.with_extension("checkpoint"), bytes).unwrap();
        }
        assert_eq!(run_in(cache.path(), 2, &text).table(), expected);
    }
}

#[test]
fn a_models_key_follows_what_its_weights_depend_on_and_nothing_else() {
    let key = |text: String| parse(&text).unwrap().jobs()[0].key();
    let plain = key(learned(""));
    for same in [
        learned("") + "name = 'other'",
        learned("[impairments]\ndead_share = 0.1"),
        learned("").replace("trials = 30", "snr_db = 1"),
        learned("").replace("'pnbt'", "'improved-pnbt'"),
    ] {
        assert_eq!(key(same), plain);
    }
    for other in [
        learned("carrier_ghz = 1"),
        learned("readings = 'power'"),
        format!("seed = 2\n{}", learned("")),
        learned("") + "input = 'raw'",
        learned("").replace("epochs = 2", "epochs = 3"),
    ] {
        assert_ne!(key(other), plain);
    }
}

#[test]
fn a_saved_model_serves_another_scenario_only_when_asked_to() {
    let (folder, text) = (tempfile::tempdir().unwrap(), learned(""));
    let expected = means(&run_in(folder.path(), 2, &text), Gain);
    for job in parse(&text).unwrap().jobs() {
        fs::copy(
            folder.path().join(job.key() + ".safetensors"),
            folder.path().join(format!("{}.safetensors", job.output())),
        )
        .unwrap();
    }
    let saved = |keys: &str| format!("{}models = '{}'\n", learned(keys), folder.path().display());
    assert!(parse(&saved("")).unwrap().jobs().is_empty());
    assert_eq!(means(&run(&saved("")), Gain), expected);
    let refusal = |text: String| parse(&text).err().unwrap().to_string();
    assert!(
        refusal(saved("carrier_ghz = 1"))
            .contains("`carrier_ghz` = 0.149896229, where this study has 1.0")
    );
    assert!(
        refusal(saved("").replace("every = 5", "every = 6") + "transfer = true")
            .contains("\"probes\":12")
    );
    assert_ne!(means(&run(&(saved("carrier_ghz = 1") + "transfer = true")), Gain), expected);
}
