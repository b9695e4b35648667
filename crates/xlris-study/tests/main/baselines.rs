//! The baselines from the literature, on surfaces and receivers that their papers do not have.

use xlris_study::Metric::{Efficiency, Gain, Pilots, PositionErrorM, Rate, Rounds};

use crate::{SMALL, means, refusal, run};

const SITE: &str = "evaluation = { snr_db = 30, trials = 24 }
scenario.carrier_ghz = 28
scenario.base_station_m = [1, 3, 1]
scenario.users = { x_m = [-1, 1], y_m = [1, 2], z_m = [-0.5, 0.5], step_m = 0.2 }
scenario.channel = { paths = 1, fading = 'none' }
";

fn study(surface: &str, more: &str, schemes: &str) -> String {
    format!("{SITE}scenario.surface = {{ {surface} }}\n{more}\nscheme = [{schemes}]")
}

#[test]
fn each_finds_a_user_with_its_defaults_on_any_planar_surface() {
    let least = [
        ("least-squares", 0.99),
        ("omp", 0.97),
        ("dft-range", 0.75),
        ("parametric-ml", 0.85),
        ("multi-resolution", 0.6),
        ("two-phase", 0.45),
    ];
    let schemes = least.map(|(kind, _)| format!("{{ kind = '{kind}' }}")).join(", ");
    for surface in [
        "columns = 64, rows = 1",
        "columns = 1, rows = 64",
        "columns = 16, rows = 8, tile_columns = 4, tile_gap_m = 0.01",
        "columns = 13, rows = 11, phase_bits = 1",
        "columns = 12, rows = 12, phase_states_deg = [0, 160], state_amplitudes = [0.9, 0.6]",
    ] {
        let efficiencies = means(&run(&study(surface, "", &schemes)), Efficiency);
        for (efficiency, (kind, least)) in efficiencies.iter().zip(least) {
            assert!(*efficiency > least, "{surface}, {kind}: {efficiencies:?}");
        }
    }
}

#[test]
fn least_squares_is_exact_whatever_the_channel_and_the_states() {
    let troubles =
        "impairments = { direct_path_db = 0, phase_error_deg = 60, reading_scale = 1e-6 }";
    for (states, pilots) in [
        ("can_switch_off = true", 31.0),
        ("phase_bits = 2", 32.0),
        ("phase_states_deg = [0, 100], state_amplitudes = [0.9, 0.5]", 32.0),
        ("phase_states_deg = [0, 0], state_amplitudes = [0.8, 0]", 32.0),
    ] {
        let text = study(
            &format!("columns = 6, rows = 5, {states}"),
            troubles,
            "{ kind = 'least-squares' }",
        );
        let results = run(&text.replace("snr_db = 30", "snr_db = 80"));
        assert!(means(&results, Efficiency)[0] > 0.9999, "{states}");
        assert_eq!(means(&results, Pilots), [pilots]);
    }
}

#[test]
fn omp_adds_up_echoes_and_a_direct_path() {
    let room = "scenario.room = { x_m = [-2, 2], y_m = [0, 4], z_m = [-1, 1.5], reflections = 1 }
        impairments.direct_path_db = -6";
    let schemes = "{ kind = 'omp', budget = 96, paths = [1, 16] }";
    let text = study("columns = 16, rows = 16", room, schemes);
    let efficiencies = means(&run(&text.replace("scenario.channel", "# ")), Efficiency);
    assert!(efficiencies[1] > efficiencies[0] + 0.05 && efficiencies[1] > 0.85, "{efficiencies:?}");
}

#[test]
fn all_but_least_squares_work_from_powers() {
    let surface = "columns = 32, rows = 4";
    let meter = "scenario.readings = 'power'";
    let schemes = "{ kind = ['omp', 'dft-range', 'multi-resolution'] }";
    let efficiencies = means(&run(&study(surface, meter, schemes)), Efficiency);
    assert!(efficiencies.iter().all(|&efficiency| efficiency > 0.8), "{efficiencies:?}");
    let error = refusal(&study(surface, meter, "{ kind = 'least-squares' }"));
    assert!(error.contains("needs each reading's phase"), "{error}");
}

#[test]
fn least_squares_solves_each_tone_of_a_band() {
    let band = "scenario.bandwidth_ghz = 4\nscenario.tones = 8";
    let results = run(&study("columns = 48, rows = 1", band, "{ kind = 'least-squares' }"));
    assert!(means(&results, Efficiency)[0] > 0.97);
}

#[test]
fn omp_shares_its_paths_between_the_tones_of_a_band() {
    // Three equal paths, whose beams split by up to two widths, and whose sum the mean power hides.
    let band = "scenario.bandwidth_ghz = 2\nscenario.tones = 16";
    let text = study("columns = 64, rows = 1", band, "{ kind = 'omp', budget = 16 }")
        .replace("paths = 1, fading = 'none'", "paths = 3, weak_path_power = 1")
        .replace("base_station_m = [1, 3, 1]", "transmitter = 'array'")
        .replace("snr_db = 30", "snr_db = 10");
    let on_tones = means(&run(&text), Efficiency)[0];
    let from_powers = means(&run(&format!("scenario.readings = 'power'\n{text}")), Efficiency)[0];
    assert!(on_tones > 0.9 && on_tones > from_powers + 0.05, "{on_tones}, {from_powers}");
    let drifting =
        means(&run(&format!("impairments.phase_drift_deg = 180\n{text}")), Efficiency)[0];
    assert!(drifting > from_powers - 0.15, "{drifting}, {from_powers}");
}

#[test]
fn those_that_estimate_a_range_say_where_the_user_is() {
    let schemes = "{ kind = ['omp', 'dft-range', 'parametric-ml', 'multi-resolution'] }";
    let text = study("columns = 64, rows = 1", "", schemes).replace("[-0.5, 0.5]", "0");
    let errors_m = means(&run(&text), PositionErrorM);
    assert!(errors_m.iter().all(|&error_m| error_m < 0.15), "{errors_m:?}");
}

#[test]
fn rounding_does_not_choose_the_place_that_dft_range_finds() {
    // Two rows hear each elevation as its mirror image, and another unit changes only the last bits.
    let units = "impairments.reading_scale = [1, 0.3, 7, 1e-3]";
    let text = study("columns = 24, rows = 2", units, "{ kind = 'dft-range' }");
    let efficiencies = means(&run(&text.replace("snr_db = 30", "snr_db = 0")), Efficiency);
    assert!(
        efficiencies.iter().all(|own| (own - efficiencies[0]).abs() < 1e-3),
        "{efficiencies:?}"
    );
}

#[test]
fn multi_resolution_spends_spare_pilots_on_focused_beams() {
    let scheme = "{ kind = 'multi-resolution', budget = 128 }";
    let results = run(&study("columns = 16, rows = 16", "", scheme));
    assert!(means(&results, Efficiency)[0] > 0.99, "{:?}", means(&results, Efficiency));
    assert_eq!(means(&results, Pilots), [128.0]);
}

#[test]
fn oversampling_lifts_the_polar_codebooks_ceiling() {
    let schemes = "{ kind = ['polar-sweep', 'two-phase'], oversampling = [1, 3] }";
    let efficiencies = means(&run(&study("columns = 64, rows = 1", "", schemes)), Efficiency);
    for pair in efficiencies.chunks(2) {
        assert!(pair[0] < 0.85 && pair[1] > 0.9, "{efficiencies:?}");
    }
}

#[test]
fn impossible_keys_are_refused_by_name() {
    for (scheme, message) in [
        (
            "kind = 'least-squares', budget = 32",
            "`budget` is 32: least squares on this surface takes 33",
        ),
        ("kind = 'multi-resolution', budget = 1", "`budget` is 1"),
        ("kind = 'hierarchical', overlap = true, budget = 20", "does not go with `overlap`"),
        ("kind = 'omp', paths = 0", "`paths` is 0"),
        ("kind = 'dft-range', oversampling = 0", "`oversampling` is 0"),
        ("kind = 'two-phase', min_range_m = -1", "`min_range_m` is -1"),
        ("kind = 'polar-sweep', coverage = 'all'", "half-plane"),
    ] {
        let error = refusal(&format!("scheme = [{{ {scheme} }}]\n{SMALL}"));
        assert!(error.contains(message), "{error}");
    }
    let error = refusal(&study("columns = 256, rows = 256", "", "{ kind = 'omp' }"));
    assert!(error.contains("gives a dictionary of"), "{error}");
}

#[test]
fn parametric_ml_stays_on_the_grid_in_a_study_of_format_1() {
    let gain = |format: u32| {
        let head =
            "evaluation = { snr_db = 30, trials = 40 }\nscheme = [{ kind = 'parametric-ml' }]";
        means(&run(&format!("format = {format}\n{head}\n{SMALL}")), Gain)[0]
    };
    assert!(gain(1) < 1.0001 && gain(2) > 1.05);
}

#[test]
fn an_snr_after_the_gain_is_that_of_a_focused_beam() {
    let text = study("columns = 8, rows = 4", "", "{ kind = 'perfect' }");
    let rate = means(&run(&text.replace("trials", "snr_after_gain = true, trials")), Rate)[0];
    assert!((rate - 1001f64.log2()).abs() < 1e-3, "{rate}");
}

#[test]
fn omp_under_a_wandering_phase_is_about_as_good_as_from_powers() {
    let efficiencies = |more: &str| {
        let text = study("columns = 32, rows = 4", more, "{ kind = 'omp' }");
        means(
            &run(&text.replace("snr_db = 30, trials = 24", "snr_db = 10, trials = 100")),
            Efficiency,
        )
    };
    let from_powers = efficiencies("scenario.readings = 'power'")[0];
    let drifting = efficiencies("impairments.phase_drift_deg = [0, 30, 180]");
    assert!(from_powers > 0.8 && drifting[0] > from_powers, "{from_powers}, {drifting:?}");
    assert!(drifting.iter().all(|&own| own > from_powers - 0.05), "{from_powers}, {drifting:?}");
}

#[test]
fn long_rounds_count_once_and_users_share_the_fixed_ones() {
    let text = study("columns = 8, rows = 5", "", "{ kind = ['least-squares', 'csm'] }");
    let results = run(&text.replace("trials = 24", "trials = 2, user_count = 3"));
    assert_eq!(means(&results, Rounds), [1.0, 3.0]);
    assert_eq!(means(&results, Pilots), [41.0, 3.0 * 160.0]);
}
