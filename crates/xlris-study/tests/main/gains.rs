//! Gains at the paper's size.

use xlris_study::Metric::{Efficiency, Gain};

use crate::{means, run};

const PRESETS: [&str; 2] = ["paper-metres", "paper-spacings"];

#[test]
fn the_sweeps_agree_with_an_independent_numpy_model() {
    let expected =
        [[0.815, 0.946, 0.983, 0.201, 0.300, 0.328], [0.782, 0.931, 0.979, 0.050, 0.097, 0.116]];
    for (preset, expected) in PRESETS.into_iter().zip(expected) {
        let text = format!(
            "scenario.preset = '{preset}'
            evaluation = {{ snr_db = [-10, 0, 10], trials = 20000 }}
            scheme = [{{ kind = ['sweep', 'far-sweep'] }}]"
        );
        let gains = means(&run(&text), Gain);
        for (gain, expected) in gains.iter().zip(expected) {
            assert!((gain - expected).abs() < 0.01, "{preset}: {gains:?}");
        }
    }
}

#[test]
fn bayes_needs_few_pilots_on_ideal_and_on_plain_hardware() {
    // Each bound is an interval or so below the figure in the docs: CPUs differ in the last bits.
    let cases = [
        ("", 10, 16, 0.93),
        ("", 0, 16, 0.81),
        ("surface.phase_bits = 1", 10, 16, 0.92),
        ("readings = 'power'", 10, 24, 0.88),
    ];
    for preset in PRESETS {
        for (keys, snr_db, budget, least) in cases {
            let text = format!(
                "evaluation = {{ snr_db = {snr_db}, trials = 200 }}
                scheme = [{{ kind = 'bayes', budget = {budget} }}]
                [scenario]
                preset = '{preset}'
                {keys}"
            );
            let efficiency = means(&run(&text), Efficiency)[0];
            assert!(efficiency > least, "{text}: {efficiency}");
        }
    }
}

#[test]
fn bayes_stays_near_the_sweep_under_a_direct_path_a_random_phase_and_strong_multipath() {
    for trouble in [
        "impairments.direct_path_db = -10",
        "impairments.phase_drift_deg = 180",
        "scenario.channel.weak_path_power = 0.1",
    ] {
        let text = format!(
            "scenario.preset = 'paper-metres'
            {trouble}
            evaluation = {{ snr_db = 10, trials = 600 }}
            scheme = [{{ kind = 'bayes', budget = 32 }}, {{ kind = 'sweep' }}]"
        );
        let efficiencies = means(&run(&text), Efficiency);
        assert!(efficiencies[0] > efficiencies[1] - 0.08, "{trouble}: {efficiencies:?}");
    }
}
