//! Follows a walking user with two pilots every 20 ms:
//!
//!     cargo run --release --package track-user

use xlris_bayes::{Bayes, BayesConfig, Tracker};
use xlris_link::Episodes;
use xlris_sim::{Motion, Preset, Scenario, Simulator, Trials, Users};

const SEED: u64 = 1;
const SNR_DB: f64 = 20.0;

fn main() -> xlris_link::Result<()> {
    let motion = Motion { speed_mps: 1.5, steps: 100, ..Motion::default() };
    let simulator = Simulator::new(&Scenario::preset(Preset::PaperMetres), SEED)?.moving(motion)?;
    let search = Bayes::new(simulator.site(), BayesConfig { budget: 2, ..Default::default() })?;
    let tracker = Tracker::new(search, 32)?;

    // One episode of one user. A live surface would take the batch's place as the sounder.
    let mut user = simulator.batch(Trials::of_one_user(1), 0..1, 0);
    let mut episode = Episodes::start(&tracker, simulator.site(), SEED, 0..1, 1);
    let mut total = 0.0;
    for step in 0..motion.steps {
        user.go_to(step);
        let found = episode.step(&mut user.sounders(SNR_DB))?[0].found(0);
        let efficiency = user.score(0, &found.beam).efficiency;
        if step % 20 == 0 {
            println!("Step {step}: {} pilots, efficiency {efficiency:.2}", found.cost.pilots);
        }
        total += efficiency;
    }
    println!("The mean efficiency is {:.2}", total / motion.steps as f64);
    Ok(())
}
