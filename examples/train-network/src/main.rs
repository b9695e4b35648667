//! Labels a dataset, trains a small network on it, and scores that on other users:
//!
//!     cargo run --release --package train-network

use std::sync::Arc;

use xlris_dataset::{Labeller, Words};
use xlris_resnet::{Architecture, Design, Input, Target, Trainer};
use xlris_schemes::Scheme;
use xlris_schemes::learned::{Separate, Training};
use xlris_sim::{Preset, Scenario, Simulator};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let simulator = Simulator::new(&Scenario::preset(Preset::PaperSpacings), 1)?;
    let words = Words::every(simulator.site(), 20)?;
    let training = Training { samples: 6000, epochs: 4, ..Training::default() };
    let file = tempfile::NamedTempFile::new()?;
    let dataset = Labeller::new(&simulator, &words, training.samples, false).save(file.path())?;

    let train = |target| {
        let probes = words.indices.len();
        let design = Design { network: Architecture::Mlp, input: Input::Peak, probes, target };
        Trainer::new(design, &training, &dataset, 1)?.finish().map(Arc::new)
    };
    let shape = simulator.site().shape();
    let x = train(Target::Column { columns: shape.x })?;
    let y = train(Target::Row { columns: shape.x, rows: shape.y })?;
    let scheme = Separate::new(&words, x, y).with_shortlist(4, 4);

    let mut total = 0.0;
    for number in 0..200 {
        let mut user = simulator.user(number, 10.0);
        let found = scheme.run(&mut user)?;
        total += user.score(&found.beam).gain.ok_or("the preset has a codebook")?;
    }
    println!("At 10 dB, improved PNBT has the mean gain {:.2}", total / 200.0);
    Ok(())
}
