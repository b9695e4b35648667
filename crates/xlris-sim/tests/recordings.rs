//! The search within a codebook, on recordings of several kinds and sizes.

use std::sync::Arc;

use xlris_base::inner;
use xlris_base::random::{Part, Purpose, Streams, complex_normals, normal, uniform};
use xlris_geometry::GridShape;
use xlris_schemes::bayes::{Bayes, BayesConfig, Sweeps, Tracker};
use xlris_schemes::{Episodes, Scheme, Site};
use xlris_sim::{Recording, Replay, Trials, Users};

const CODEWORDS: usize = 64;
const TEST_USERS: usize = 30;
const RECORDINGS: u64 = 4;

#[derive(Clone, Copy, Debug)]
enum Beams {
    /// A codeword wide, 27 dB above a floor that varies by 1 dB.
    Narrow,
    /// Six codewords wide, 13 dB above a smooth floor.
    Broad,
    /// A line array's, with side lobes and an echo.
    Echoing,
    /// Random weights, so that neighbours have nothing in common and no peak can be shifted.
    Random,
}

fn sweep(beams: Beams, seed: u64, user: u64, place: Option<f32>) -> Vec<f32> {
    let mut rng = Streams::new(seed, Purpose::Test).stream(Part::UserHop, 0, user);
    let peak = place.unwrap_or(63.0 * uniform(&mut rng) as f32);
    let echo = 63.0 * uniform(&mut rng) as f32;
    let channel = complex_normals(&mut rng, 6);
    let sinc = |offset: f32| (1.6 * offset + 1e-3).sin() / (1.6 * offset + 1e-3);
    let mut weights = Streams::new(seed, Purpose::Design).stream(Part::Scheme, 0, 0);
    let mut power = |word: f32| match beams {
        Beams::Narrow => {
            10f32.powf(2.7 * (-(word - peak).powi(2) / 3.0).exp() + 0.1 * normal(&mut rng))
        }
        Beams::Broad => 0.05 + (-((word - peak) / 4.0).powi(2)).exp(),
        Beams::Echoing => 0.003 + (sinc(word - peak) + 0.4 * sinc(word - echo)).powi(2),
        Beams::Random => 0.1 + inner(&complex_normals(&mut weights, 6), &channel).norm_sqr(),
    };
    (0..CODEWORDS).map(|word| power(word as f32)).collect()
}

struct Outcome {
    gain: f64,
    pilots: f64,
}

/// Means over several recordings of `count` training sweeps, all made at `place` if there is one.
fn search(beams: Beams, count: u64, place: Option<f32>, config: BayesConfig) -> Outcome {
    let site = Site::of_indices(GridShape { x: CODEWORDS, y: 1 });
    let users = (RECORDINGS as usize * TEST_USERS) as f64;
    let mut outcome = Outcome { gain: 0.0, pilots: 0.0 };
    for seed in 0..RECORDINGS {
        let training = (0..count).map(|user| sweep(beams, seed, 1000 + user, place)).collect();
        let test = (0..TEST_USERS as u64).map(|user| sweep(beams, seed, user, None)).collect();
        let recording = Arc::new(Recording::new(training, test).unwrap());
        let replay = Replay::new(site.clone(), recording, 0.0, seed).unwrap();
        let sweeps = replay.training_sweeps().unwrap();
        let scheme =
            Bayes::within_codebook(Sweeps::recorded(sweeps, site.shape()).into(), config).unwrap();

        let mut batch = replay.batch(Trials::of_one_user(TEST_USERS), 0..TEST_USERS, 0);
        let mut episodes = Episodes::start(&scheme, &site, seed, 0..TEST_USERS, 1);
        let alignments = episodes.step(&mut batch.sounders(0.0)).unwrap();
        for (user, alignment) in alignments.iter().enumerate() {
            outcome.gain += batch.score(user, &alignment.beams[0]).efficiency / users;
            outcome.pilots += alignment.cost.pilots as f64 / users;
        }
    }
    outcome
}

fn until_sure(budget: usize) -> BayesConfig {
    BayesConfig { budget, stop_at: Some(0.95), ..BayesConfig::default() }
}

#[test]
fn stop_at_keeps_its_promise_however_few_the_training_sweeps() {
    for beams in [Beams::Narrow, Beams::Broad, Beams::Echoing] {
        for (count, place) in [(6, None), (20, None), (20, Some(40.3))] {
            let Outcome { gain, pilots } = search(beams, count, place, until_sure(CODEWORDS));
            assert!(gain > 0.93 && pilots < 16.0, "{beams:?} {count}: {gain} with {pilots}");
        }
    }
}

#[test]
fn codewords_without_a_pattern_take_more_pilots_and_no_false_promise() {
    let Outcome { gain, pilots } = search(Beams::Random, 6, None, until_sure(CODEWORDS));
    assert!(gain > 0.93 && pilots > 24.0, "{gain} with {pilots}");
}

#[test]
fn too_few_training_sweeps_promise_nothing() {
    let config = until_sure(16);
    let Outcome { gain, pilots } = search(Beams::Broad, 2, None, config);
    assert!(gain > 0.99 && pilots > 15.99, "{gain} with {pilots}");
}

const STEPS: usize = 40;

/// Drives of `STEPS` sweeps each, one after another, at a speed in codewords a step.
fn drives(beams: Beams, seed: u64, starts_and_speeds: &[(f32, f32)]) -> Vec<Vec<f32>> {
    let mut sweeps = Vec::new();
    for (drive, (start, speed)) in (0..).zip(starts_and_speeds) {
        for step in 0..STEPS {
            sweeps.push(sweep(beams, seed, drive, Some(start + speed * step as f32)));
        }
    }
    sweeps
}

/// The mean efficiency at each step of some episodes through all `test` sweeps, with 2 probes a step.
fn follow(training: Vec<Vec<f32>>, test: Vec<Vec<f32>>, jitter_db: f64) -> Vec<f64> {
    let site = Site::of_indices(GridShape { x: CODEWORDS, y: 1 });
    let steps = test.len();
    let recording = Arc::new(Recording::new(training, test).unwrap());
    let replay = Replay::new(site.clone(), recording, jitter_db, 1).unwrap();
    let replay = replay.in_episodes_of(steps).unwrap();
    let sweeps = replay.training_sweeps().unwrap();
    let config = BayesConfig { budget: 2, ..BayesConfig::default() };
    let search = Bayes::within_codebook(Sweeps::recorded(sweeps, site.shape()).into(), config);
    let tracker = Tracker::new(search.unwrap(), 16).unwrap();
    assert_eq!((tracker.first_budget(), tracker.budget()), (Some(16), Some(2)));

    let mut efficiencies = vec![0.0; steps];
    for seed in 0..RECORDINGS {
        let mut batch = replay.batch(Trials::of_one_user(1), 0..1, 0);
        let mut episode = Episodes::start(&tracker, &site, seed, 0..1, 1);
        for (step, efficiency) in efficiencies.iter_mut().enumerate() {
            batch.go_to(step);
            let alignments = episode.step(&mut batch.sounders(0.0)).unwrap();
            *efficiency += batch.score(0, &alignments[0].beams[0]).efficiency / RECORDINGS as f64;
        }
    }
    efficiencies
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn two_probes_a_step_follow_a_drive_at_a_new_speed() {
    for beams in [Beams::Broad, Beams::Echoing] {
        for jitter_db in [0.0, 1.0] {
            let mut efficiency = 0.0;
            // Each seed puts the drives' echoes elsewhere.
            for seed in (1..24).step_by(2) {
                let ways = [(2.0, 1.5), (61.0, -1.5), (5.0, 1.3), (58.0, -1.3)];
                let test = drives(beams, seed + 1, &[(20.0, 0.6)]);
                efficiency += mean(&follow(drives(beams, seed, &ways), test, jitter_db)) / 12.0;
            }
            assert!(efficiency > 0.85, "{beams:?} with {jitter_db} dB: {efficiency}");
        }
    }
}

#[test]
fn a_user_who_jumps_is_found_again() {
    let training = drives(Beams::Broad, 1, &[(2.0, 1.5), (61.0, -1.5)]);
    let efficiencies = follow(training, drives(Beams::Broad, 2, &[(5.0, 0.3), (55.0, -0.3)]), 1.0);
    assert!(mean(&efficiencies[STEPS + 10..]) > 0.9, "{efficiencies:?}");
}

#[test]
fn a_user_is_followed_where_no_training_user_went() {
    let training = drives(Beams::Broad, 1, &[(10.0, 0.05)]);
    let efficiencies = follow(training, drives(Beams::Broad, 2, &[(30.0, 0.6)]), 0.0);
    assert!(mean(&efficiencies) > 0.9, "{efficiencies:?}");
}
