//! What `memory_gb` counts.

use crate::{SMALL, parse, refusal};

fn megabytes(text: &str) -> f64 {
    parse(text).unwrap().forecast(1).memory_bytes / 1e6
}

#[test]
fn rows_and_seeds_count() {
    let scheme = "scheme = [{ kind = 'oracle' }]";
    let one = format!("memory_gb = 0.08\n{scheme}\nevaluation.trials = 1\n{SMALL}");
    assert!(megabytes(&one) < 80.0);

    let seeds = format!("seed = {:?}", Vec::from_iter(0..10_000));
    let snrs = format!("evaluation.snr_db = {:?}", [0; 1000]);
    for lists in [seeds, format!("seed = {:?}\n{snrs}", [1; 100])] {
        let message = refusal(&format!("{lists}\n{one}"));
        assert!(message.contains("`memory_gb` is 0.08") && message.ends_with("smaller files"));
    }
}

#[test]
fn parametric_ml_counts_a_beam_for_each_elevation() {
    let study = |kind: &str| {
        format!(
            "scheme = [{{ kind = '{kind}' }}]
            [scenario]
            preset = 'paper-metres'
            surface = {{ columns = 64, rows = 64 }}
            users = {{ x_m = [-4, 4], y_m = [2, 6], z_m = [-4, 4], step_m = 2 }}"
        )
    };
    // The users fill over half of the directions each way, and a beam has 4,096 complex weights.
    let least = 32.0 * 32.0 * 4096.0 * 8.0 / 1e6;
    assert!(megabytes(&study("parametric-ml")) > megabytes(&study("bayes")) + least);
}

#[test]
fn users_who_are_searched_together_each_count_a_belief() {
    let study = |together: bool| {
        format!(
            "scenario.preset = 'paper-metres'
            evaluation.user_count = 1000
            scheme = [{{ kind = 'bayes', together = {together} }}]"
        )
    };
    assert!(megabytes(&study(true)) > megabytes(&study(false)) + 100.0);
}

#[test]
fn least_squares_and_csm_need_little_on_the_largest_surface() {
    let study = |kind: &str| {
        format!(
            "scheme = [{{ kind = '{kind}' }}]\n{}",
            SMALL.replace("columns = 8, rows = 4", "columns = 256, rows = 256")
        )
    };
    for kind in ["least-squares", "csm"] {
        assert!(megabytes(&study(kind)) < megabytes(&study("greedy")) + 100.0, "{kind}");
    }
}
