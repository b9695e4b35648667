//! Training's contracts, on a toy task: tell which probe is the strongest.

use std::fs::File;

use xlris_base::{Complex32, argmax};
use xlris_dataset::{Dataset, DatasetWriter, Header, Noise, Sample};
use xlris_geometry::Span;
use xlris_resnet::{Architecture, Design, Error, Input, Model, Target, Trainer};
use xlris_schemes::learned::{Device, Training};
use xlris_schemes::{ReadingKind, Readings};

const PROBES: usize = 12;

fn signals(label: usize) -> Vec<Complex32> {
    (0..PROBES).map(|probe| if probe == label { 3.0 } else { 0.1 }.into()).collect()
}

fn dataset(folder: &tempfile::TempDir) -> Dataset {
    let path = folder.path().join("toy.dataset");
    let header = Header {
        description: "toy".into(),
        samples: 210,
        probes: PROBES,
        gains: PROBES,
        noise: Noise::Thermal(ReadingKind::Complex),
    };
    let mut writer = DatasetWriter::new(File::create(&path).unwrap(), &header).unwrap();
    for label in (0..210).map(|sample| sample % 11) {
        let gains = (0..PROBES).map(|probe| if probe == label { 255 } else { 0 }).collect();
        writer.push(&Sample { label: label as u32, readings: signals(label), gains }).unwrap();
    }
    writer.finish().unwrap();
    Dataset::open(&path).unwrap()
}

fn trainer(
    dataset: &Dataset,
    network: Architecture,
    target: Target,
    device: Device,
) -> Trainer<'_> {
    let training = Training {
        samples: 210,
        epochs: 10,
        batch: 16,
        snr_range_db: Some(Span::at(15.0)),
        device,
        ..Training::default()
    };
    let design = Design { network, input: Input::Raw, probes: PROBES, target };
    Trainer::new(design, &training, dataset, 5).unwrap()
}

fn finish(mut trainer: Trainer) -> Model {
    while !trainer.is_finished() {
        trainer.run_epoch(&mut |_| true).unwrap();
    }
    trainer.into_model().unwrap()
}

fn users() -> Vec<Readings> {
    (0..11).map(|label| Readings::Complex(signals(label))).collect()
}

#[test]
fn each_target_is_learned_and_survives_its_file() {
    learn_each_target(Device::Cpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn training_learns_repeats_and_resumes_on_the_gpu() {
    // Side by side, as the trainings of a study are.
    std::thread::scope(|scope| {
        for network in [Architecture::Conv1d, Architecture::Resnet18, Architecture::Resnet50] {
            scope.spawn(move || resume(network, Device::Cuda));
        }
        learn_each_target(Device::Cuda);
    });
}

fn learn_each_target(device: Device) {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    type Case = (Architecture, Target, fn(usize) -> usize);
    let cases: [Case; 3] = [
        (Architecture::Resnet18, Target::Column { columns: 4 }, |label| label % 4),
        (Architecture::Fc, Target::Row { columns: 4, rows: 3 }, |label| label / 4),
        (Architecture::Mlp, Target::Gain { codewords: PROBES }, |label| label),
    ];
    for (network, target, class) in cases {
        let model = finish(trainer(&dataset, network, target, device));
        let logits = model.logits(&users()).unwrap();
        let guesses: Vec<usize> = logits.iter().map(|row| argmax(row.iter().copied())).collect();
        assert_eq!(guesses, (0..11).map(class).collect::<Vec<_>>(), "{network:?} {device:?}");
        let reopened = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(reopened.logits(&users()).unwrap(), logits);
    }
}

#[test]
fn equal_weights_give_equal_files() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let files = || {
        let target = Target::Column { columns: 4 };
        let trainer = trainer(&dataset, Architecture::Conv1d, target, Device::Cpu);
        [trainer.checkpoint().unwrap(), trainer.into_model().unwrap().to_bytes().unwrap()]
    };
    let first = files();
    // Three entries in a random order would agree once in six times.
    for _ in 0..8 {
        assert!(files() == first);
    }
}

#[test]
fn a_resumed_training_ends_with_the_same_weights() {
    resume(Architecture::Conv1d, Device::Cpu);
}

fn resume(network: Architecture, device: Device) {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let start = || trainer(&dataset, network, Target::Column { columns: 4 }, device);
    let mut interrupted = start();
    interrupted.run_epoch(&mut |_| true).unwrap();
    let mut resumed = start();
    resumed.resume(&interrupted.checkpoint().unwrap()).unwrap();
    assert_eq!(resumed.history().len(), 1);
    assert!(finish(resumed).to_bytes().unwrap() == finish(start()).to_bytes().unwrap());
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let cases = [
        (Architecture::Resnet18, Device::Cpu),
        (Architecture::Resnet18, Device::CpuF32),
        (Architecture::Conv1d, Device::Cpu),
    ];
    for (network, device) in cases {
        // Two steps, the first of more samples than one thread takes at a time.
        let training = Training { samples: 210, batch: 150, device, ..Training::default() };
        let target = Target::Gain { codewords: PROBES };
        let design = Design { network, input: Input::Raw, probes: PROBES, target };
        let checkpoint_on = |threads| {
            let mut trainer = Trainer::new(design, &training, &dataset, 5).unwrap();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| trainer.run_epoch(&mut |_| true)).unwrap();
            trainer.checkpoint().unwrap()
        };
        let on_one = checkpoint_on(1);
        for threads in [2, 7] {
            assert!(checkpoint_on(threads) == on_one, "{network:?} {device:?} on {threads}");
        }
    }
}

#[test]
fn a_damaged_model_and_foreign_readings_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let model = trainer(&dataset, Architecture::Conv1d, Target::Column { columns: 4 }, Device::Cpu)
        .into_model()
        .unwrap();
    assert!(matches!(model.logits(&[Readings::Power(vec![1.0; PROBES])]), Err(Error::Mismatch(_))));
    let mut bytes = model.to_bytes().unwrap();
    assert!(matches!(Model::from_bytes(&bytes[..bytes.len() - 1]), Err(Error::Damaged(_))));
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    assert!(matches!(Model::from_bytes(&bytes), Err(Error::Damaged(_))));
}
