//! The honest score, the link budget and time sharing, through whole studies.

use xlris_study::Metric::{
    EffectiveRate, Efficiency, Focus, Gain, GapDb, Pilots, Rate, ReceivedDbm, SumRate,
};
use xlris_study::{Figure, MeanEstimate, Results};

use crate::{means, parse, refusal, run, run_in, runner};

/// 64 elements, and one steady path on each hop.
const SITE: &str = "[scenario]
carrier_ghz = 28
base_station_m = [0, 5, 0]
surface.columns = 16
surface.rows = 4
";
const LINE_OF_SIGHT: &str = "channel = { paths = 1, fading = 'none' }\n";
const SECTOR: &str = "users = { angle_deg = [-40, 40], range_m = [2, 10] }\n";
const LINK: &str = "link = { tx_power_dbm = 10, noise_dbm = -90 }\n";
const PERFECT: &str = "[[scheme]]\nkind = 'perfect'\n";

fn assert_close(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected}");
}

#[test]
fn no_scheme_passes_perfect_in_any_trial() {
    let troubles = [
        "channel = { fading = 'rician', k_factor_db = 0 }",
        "surface.phase_states_deg = [0, 160]\nsurface.state_amplitudes = [0.9, 0.7]",
        "surface.phase_bits = 2\n[impairments]\ndirect_path_db = 0\nphase_error_deg = 30",
        "room = { x_m = [-8, 8], y_m = [0, 11], z_m = [-1, 2], direct_path = true }",
    ];
    for trouble in troubles {
        let text = format!(
            "{SITE}{SECTOR}{trouble}\n[evaluation]\nsnr_db = 20\ntrials = 30\n[[scheme]]
            kind = ['perfect', 'oracle', 'sweep', 'far-sweep', 'two-phase', 'bayes']"
        );
        let cache = tempfile::tempdir().unwrap();
        let results = runner(cache.path(), 2).keeping_trials().run(&parse(&text).unwrap()).unwrap();
        let perfect = &results.rows[0].outcome;
        assert!(perfect.each_trial(Efficiency).all(|share| share > 0.9999), "{trouble}");
        assert_eq!(means(&results, Pilots)[0], 0.0);
        for row in &results.rows[1..] {
            // An efficiency stops at 1, and a rate does not.
            for metric in [Efficiency, Rate] {
                for (own, best) in row.outcome.each_trial(metric).zip(perfect.each_trial(metric)) {
                    assert!(own <= best + 1e-4, "{trouble}: {} has {own} > {best}", row.scheme);
                }
            }
            for (share, gap) in
                row.outcome.each_trial(Efficiency).zip(row.outcome.each_trial(GapDb))
            {
                assert_close(gap, -10.0 * share.log10(), 1e-9);
            }
        }
    }
}

#[test]
fn efficiency_shows_a_coarse_grid_that_gain_hides_and_format_1_keeps_that_grid() {
    let site = "[scenario]
        carrier_ghz = 100
        transmitter = 'array'
        surface = { columns = 512, rows = 1 }
        users = { angle_deg = [-10, 10], range_m = [20, 30] }
        channel = { paths = 1, fading = 'rayleigh' }
        [evaluation]
        snr_db = 0
        trials = 400
        [[scheme]]
        kind = ['oracle', 'perfect']";
    let today = run(site);
    assert!(means(&today, Efficiency)[0] > 0.89);

    let old = run(&format!("format = 1\n{site}"));
    assert_close(means(&old, Gain)[0], 1.0, 1e-5);
    assert!(means(&old, Efficiency)[0] < 0.5);
    assert_close(means(&old, Efficiency)[0], means(&old, Focus)[0], 1e-4);
    for key in ["step_m", "step_deg"] {
        assert_eq!(old.rows[0].number(key), Some(1.0));
    }
    // Only today's rate meets the fading, which costs 0.83 bits at a high SNR.
    assert_close(means(&old, Rate)[1], 513f64.log2(), 1e-4);
    assert_close(means(&today, Rate)[1], 513f64.log2() - 0.83, 0.25);
    assert!(parse(site).unwrap().resolved().contains("format = 2"));
}

#[test]
fn users_share_the_slots_that_training_leaves() {
    let results = run(&format!(
        "{SITE}{SECTOR}{LINE_OF_SIGHT}[evaluation]
        snr_db = 0
        trials = 10
        user_count = [1, 4]
        coherence_slots = 100
        feedback_slots = 5
        {PERFECT}[[scheme]]\nkind = 'subset'\nbudget = 10"
    ));
    let rates = means(&results, Rate);
    assert_close(rates[2], 65f64.log2(), 1e-4);
    for (row, (users, share)) in
        [(1.0, 1.0), (1.0, 0.85), (4.0, 1.0), (4.0, 0.85)].iter().enumerate()
    {
        assert_close(means(&results, SumRate)[row], share * rates[row], 1e-9);
        assert_close(means(&results, EffectiveRate)[row], share * rates[row] / users, 1e-9);
    }
}

/// Pₜ·(N·A)² / (16π²·rₜ²·rᵣ²) in dBm, for [`SITE`] and [`LINK`] on the surface's normal.
fn far_field_dbm(range_m: f64) -> f64 {
    let area_m2 = 64.0 * (0.299_792_458f64 / 28.0 / 2.0).powi(2);
    10.0 + 20.0 * (area_m2 / (4.0 * std::f64::consts::PI * 5.0 * range_m)).log10()
}

#[test]
fn received_power_follows_the_link_budget_whose_list_is_the_default_axis() {
    let text = format!(
        "{SITE}{LINE_OF_SIGHT}users = {{ x_m = 0, y_m = 8 }}
        link = {{ tx_power_dbm = [10, -100], noise_dbm = -90 }}
        [evaluation]\ntrials = 2\n{PERFECT}"
    );
    let results = run(&text);
    let received = means(&results, ReceivedDbm);
    assert_close(received[0], far_field_dbm(8.0), 0.01);
    assert_close(received[1], received[0] - 110.0, 0.01);
    let snr = 10f64.powf((received[0] + 90.0) / 10.0);
    assert_close(means(&results, Rate)[0], (1.0 + snr).log2(), 1e-4);

    let study = parse(&text).unwrap();
    let figure = &study.figures()[0];
    assert_eq!([figure.x.as_str(), figure.y.as_str()], ["tx_power_dbm", "efficiency"]);
    let powers: Vec<f64> = points(figure, &results).iter().map(|(x, _)| *x).collect();
    assert_eq!(powers, [-100.0, 10.0]);
}

fn points(figure: &Figure, results: &Results) -> Vec<(f64, MeanEstimate)> {
    figure.curves(results)[0].points.iter().map(|(x, y)| (x.unwrap(), *y)).collect()
}

#[test]
fn bins_show_the_path_loss_whatever_the_threads_and_the_users_in_a_trial() {
    for user_count in [1, 3] {
        let text = format!(
            "{SITE}{LINE_OF_SIGHT}{LINK}users = {{ x_m = 0, y_m = [2, 10] }}
            [evaluation]\ntrials = 300\nuser_count = {user_count}\n{PERFECT}
            [[figure]]\nx = 'user_range_m'\ny = 'received_dbm'\nbins = 8
            [[figure]]\nx = 'user_distance_m'\ny = 'rate'\nbins = 1"
        );
        let study = parse(&text).unwrap();
        let cache = tempfile::tempdir().unwrap();
        let results = run_in(cache.path(), 1, &text);
        let binned = points(&study.figures()[0], &results);
        assert_eq!(binned, points(&study.figures()[0], &run_in(cache.path(), 3, &text)));
        assert_eq!(binned.len(), 8);
        for (bin, (range_m, received)) in binned.into_iter().enumerate() {
            assert_close(range_m, 2.5 + bin as f64, 0.2);
            assert_close(received.mean, far_field_dbm(range_m), 0.1);
        }

        // One bin holds every user, so it is the row itself.
        let (_, whole) = points(&study.figures()[1], &results)[0];
        let row = results.rows[0].outcome.estimate(Rate).unwrap();
        assert_close(whole.mean, row.mean, 1e-9);
        assert_close(whole.ci95.unwrap(), row.ci95.unwrap(), 1e-9);
    }
}

#[test]
fn angles_are_binned_from_the_normal_towards_x() {
    let text = format!(
        "{SITE}{LINE_OF_SIGHT}{LINK}users = {{ angle_deg = [0, 60], range_m = 8 }}
        [evaluation]\ntrials = 200\n{PERFECT}
        [[figure]]\nx = 'user_angle_deg'\ny = 'received_dbm'"
    );
    let binned = points(&parse(&text).unwrap().figures()[0], &run(&text));
    assert_eq!(binned.len(), 10);
    for (bin, (angle_deg, received)) in binned.into_iter().enumerate() {
        assert_close(angle_deg, 3.0 + 6.0 * bin as f64, 2.0);
        let slant_db = 10.0 * angle_deg.to_radians().cos().log10();
        assert_close(received.mean, far_field_dbm(8.0) + slant_db, 0.05);
    }
}

#[test]
fn a_figure_that_cannot_be_drawn_is_refused_with_the_reason() {
    let figures = [
        ("x = 'snr_db'\ny = 'received_dbm'", "no link budget"),
        ("x = 'snr_db'\ny = 'rate'\nbins = 4", "divides the users"),
        ("x = 'user_range_m'\ny = 'rate'\nbins = 0", "`bins`"),
        ("x = 'user_range_m'\ny = 'sum_rate'", "a whole trial"),
        ("x = 'user_angle_deg'\ny = 'rate'\nlog_x = true", "`log_x`"),
    ];
    for (figure, reason) in figures {
        let message = refusal(&format!("{SITE}{SECTOR}{PERFECT}[[figure]]\n{figure}"));
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn only_a_scheme_that_places_its_user_has_a_position_error() {
    let results = run("[scenario]
        carrier_ghz = 28
        base_station_m = [-0.5, 1, 0]
        surface = { columns = 64, rows = 2 }
        users = { x_m = [-0.5, 0.5], y_m = [0.5, 1] }
        channel = { paths = 1, fading = 'none' }
        [evaluation]\nsnr_db = 30\ntrials = 8
        [[scheme]]\nkind = ['bayes', 'perfect']");
    let error_m =
        |row: usize| results.rows[row].outcome.estimate(xlris_study::Metric::PositionErrorM);
    assert!(error_m(0).unwrap().mean < 0.05 && error_m(1).is_none(), "{:?}", error_m(0));
}
