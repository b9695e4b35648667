//! Networks in the cache, and saved ones.

use std::fs;
use std::path::{Path, PathBuf};

use xlris_study::Metric::Gain;

use crate::{SMALL, means, parse, refusal, run, run_in, runner, table};

/// A study that ends in its scheme's table.
fn learned(scenario_keys: &str) -> String {
    format!(
        "{SMALL}{scenario_keys}
        [evaluation]\ntrials = 30
        [training]\nsamples = 60\nepochs = 2
        [[scheme]]\nnetwork = 'conv1d'\nkind = 'pnbt'\nevery = 5\n"
    )
}

/// The datasets and the models.
fn stored(cache: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension != "lock")).collect()
}

/// Trains a study's networks, and puts them into `folder` as an export does.
fn save_models(folder: &Path, text: &str) {
    let study = parse(text).unwrap();
    let mut runner = runner(folder, 2);
    runner.train(&study.jobs()).unwrap();
    for job in study.jobs() {
        let saved = folder.join(format!("{}.safetensors", job.output()));
        fs::copy(runner.model_path(&job), saved).unwrap();
    }
}

#[test]
fn a_damaged_cache_file_is_made_again() {
    let cache = tempfile::tempdir().unwrap();
    let text = learned("");
    let expected = table(&run_in(cache.path(), 2, &text));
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
        assert_eq!(table(&run_in(cache.path(), 2, &text)), expected);
    }
}

#[test]
fn a_models_key_follows_what_its_weights_depend_on_and_nothing_else() {
    let key = |text: String| parse(&text).unwrap().jobs()[0].key();
    let plain = key(learned(""));
    for same in [
        learned("") + "name = 'other'",
        learned("[impairments]\ndead_share = 0.1"),
        learned("carrier_ghz = 0.149896229\nchannel.paths = 3"),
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
    let folder = tempfile::tempdir().unwrap();
    save_models(folder.path(), &learned(""));
    let expected = means(&run_in(folder.path(), 2, &learned("")), Gain);
    let saved = |keys: &str| format!("{}models = '{}'\n", learned(keys), folder.path().display());

    let study = parse(&saved("")).unwrap();
    assert!(study.jobs().is_empty());
    assert_eq!(
        study.inputs(),
        ["x.safetensors", "y.safetensors"].map(|name| folder.path().join(name))
    );
    assert_eq!(means(&run(&saved("")), Gain), expected);

    let other_carrier = saved("carrier_ghz = 1");
    let difference = "`carrier_ghz` = 0.149896229, where this study has 1.0";
    assert!(refusal(&other_carrier).contains(difference));
    assert_ne!(means(&run(&(other_carrier + "transfer = true")), Gain), expected);

    let other_shape = saved("").replace("every = 5", "every = 6") + "transfer = true";
    assert!(refusal(&other_shape).contains("\"probes\":12"));
}

#[test]
fn a_transferred_model_probes_the_grid_that_it_is_used_on() {
    let folder = tempfile::tempdir().unwrap();
    let joint = learned("").replace("kind = 'pnbt'\nevery = 5", "kind = 'joint'\nprobes = 30");
    save_models(folder.path(), &joint);
    // Mirror users share a codeword, so half the grid has as many distinct ones as the whole.
    let half = joint.replace("step_m = 10", "step_m = 10, y_m = [0, 30]");
    let results = run(&format!("{half}models = '{}'\ntransfer = true", folder.path().display()));
    assert_eq!(means(&results, xlris_study::Metric::Pilots)[0], 30.0);
}

#[test]
fn a_stored_study_on_the_portable_device_trains_in_single_precision() {
    let on = |device: &str| {
        let keys = format!("epochs = 2\ndevice = '{device}'");
        parse(&learned("").replace("epochs = 2", &keys)).unwrap().jobs()[0].key()
    };
    assert_eq!(on("cpu-portable"), on("cpu-f32"));
    assert_ne!(on("cpu-portable"), on("cpu"));
}

#[test]
fn a_gpu_is_asked_for_only_when_a_network_is_to_be_trained_on_it() {
    let cache = tempfile::tempdir().unwrap();
    let on_cpu = parse(&learned("")).unwrap();
    let on_gpu = parse(&learned("").replace("epochs = 2", "epochs = 2\ndevice = 'cuda'")).unwrap();
    let mut runner = runner(cache.path(), 2);
    // Only a machine with a GPU gets past this.
    if let Err(refusal) = runner.run(&on_gpu) {
        let refusal = refusal.to_string();
        assert!(refusal.starts_with("`training.device` is \"cuda\""), "{refusal}");
        assert!(stored(cache.path()).is_empty(), "it is refused before any work");
    }

    // These stand for the models that the cluster's GPUs have put into the cache.
    let expected = table(&runner.run(&on_cpu).unwrap());
    for (trained, wanted) in on_cpu.jobs().iter().zip(on_gpu.jobs()) {
        fs::copy(runner.model_path(trained), runner.model_path(&wanted)).unwrap();
    }
    assert_eq!(table(&runner.run(&on_gpu).unwrap()), expected);
}
