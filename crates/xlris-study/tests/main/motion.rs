//! Studies with `[motion]`.

use xlris_study::Metric::{Efficiency, Pilots};

use crate::{key_columns, means, parse, refusal, run, run_in, table};

/// 32 × 2 elements with a beam about 4° wide, and users 3 to 6 m away.
const SITE: &str = "[scenario]
carrier_ghz = 30
base_station_m = [2, 4, 0]
surface = { columns = 32, rows = 2 }
users = { x_m = [-4, 4], y_m = [3, 6], z_m = 0 }
channel = { paths = 1, fading = 'none' }
";

fn study(evaluation: &str, motion: &str, schemes: &str) -> String {
    format!(
        "{SITE}[evaluation]\nsnr_db = 20\ntrials = 8\n{evaluation}\n[motion]\n{motion}\n\
         [[scheme]]\n{schemes}\n"
    )
}

#[test]
fn a_held_beam_goes_stale_and_costs_nothing() {
    let schemes = "kind = 'perfect'\nevery_steps = [1, 20]\n\
                   [[scheme]]\nkind = 'far-sweep'\nevery_steps = [1, 20]";
    let results = run(&study("", "speed_mps = 5\nsteps = 20", schemes));
    assert_eq!(key_columns(&results), ["every_steps: 1 20 1 20"]);
    let efficiency = means(&results, Efficiency);
    assert!(efficiency[0] > 0.9999 && efficiency[1] < 0.5, "{efficiency:?}");
    assert!(efficiency[2] > efficiency[3] + 0.1, "{efficiency:?}");
    assert_eq!(means(&results, Pilots), [0.0, 0.0, 64.0, 3.2]);
    assert_eq!(results.rows[0].outcome.trials, 8);
}

#[test]
fn a_long_sweep_is_stale_when_it_ends() {
    let slots = "coherence_slots = [1e6, 2]";
    let moving =
        means(&run(&study(slots, "speed_mps = 3\nsteps = 3", "kind = 'sweep'")), Efficiency);
    assert!(moving[0] > 0.8 && moving[1] < 0.4, "{moving:?}");
    let still =
        means(&run(&study(slots, "speed_mps = 0\nsteps = 3", "kind = 'sweep'")), Efficiency);
    assert!((still[0] - still[1]).abs() < 1e-6, "{still:?}");
}

#[test]
fn neighbours_follow_a_slow_user_with_few_pilots() {
    let results = run(&study("", "steps = 40", "kind = 'neighbours'\nfar = true\nbudget = 6"));
    assert!((means(&results, Pilots)[0] - (64.0 + 39.0 * 6.0) / 40.0).abs() < 0.1);
    assert!(means(&results, Efficiency)[0] > 0.3, "{:?}", means(&results, Efficiency));
}

#[test]
fn threads_change_no_digit() {
    let motion = "steps = 30\n[impairments]\nblockage = { gap_s = 0.2 }";
    let text = study("", motion, "kind = 'bayes'\nbudget = 2");
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(table(&run_in(cache.path(), 1, &text)), table(&run_in(cache.path(), 2, &text)));
}

#[test]
fn the_resolved_study_reads_again() {
    let resolved = parse(&study("", "", "kind = 'bayes'")).unwrap().resolved().to_owned();
    assert!(resolved.contains("speed_mps = 1.5") && resolved.contains("first_budget = 24"));
    assert_eq!(parse(&resolved).unwrap().resolved(), resolved);
}

#[test]
fn what_needs_time_is_refused_without_it() {
    for (key, text) in [
        ("every_steps", "[[scheme]]\nkind = 'sweep'\nevery_steps = 5"),
        ("first_budget", "[[scheme]]\nkind = 'bayes'\nfirst_budget = 5"),
        ("track", "[[scheme]]\nkind = 'bayes'\ntrack = true"),
        ("blockage", "[impairments.blockage]\n[[scheme]]\nkind = 'sweep'"),
    ] {
        let message = refusal(&format!("{SITE}{text}"));
        assert!(message.contains(key) && message.contains("[motion]"), "{message}");
    }
    for motion in ["steps = 0", "speed_mps = -1", "step_s = 0", "step_s = nan"] {
        let message = refusal(&study("", motion, "kind = 'sweep'"));
        assert!(message.contains(motion.split(' ').next().unwrap()), "{message}");
    }
}

#[test]
fn a_long_round_waits_for_feedback_only_at_its_end() {
    // In one wait the user moves by a third of a wavelength, which would spoil the round's phases.
    let text =
        study("feedback_slots = [0, 500]", "speed_mps = 3\nsteps = 2", "kind = 'least-squares'");
    let efficiency = means(&run(&text), Efficiency);
    assert!(efficiency[0] > 0.85 && efficiency[1] > efficiency[0] - 0.02, "{efficiency:?}");
}
