//! The templates of figures, on fewer users, and the report that shows them.

use std::collections::BTreeMap;

use xlris_report::{Chart, LegendPlace, Series, Style};
use xlris_study::SchemeStyle;

use crate::Desk;

/// Runs a template, and gives each curve's x and y.
fn curves(template: &str, x: &str, y: &str) -> BTreeMap<String, Vec<(f64, f64)>> {
    let desk = Desk::new();
    let study = desk.ok(&format!("init {template}"));
    assert!(study.lines().count() < 20);
    let trials = study.lines().find(|line| line.starts_with("trials")).unwrap();
    desk.write("study.toml", study.replace(trials, "trials = 15"));
    desk.ok("run study.toml --out out");
    assert!(desk.read("out/figure1.svg").contains("width=\"89.00mm\""));
    assert!(desk.contents("out")["figure1.pdf"].starts_with(b"%PDF-"));

    let mut curves: BTreeMap<String, Vec<(f64, f64)>> = BTreeMap::new();
    for point in desk.table("out/figure1.csv") {
        let place = (point[x].parse().unwrap(), point[y].parse().unwrap());
        curves.entry(point["curve"].clone()).or_default().push(place);
    }
    curves
}

#[test]
fn no_schemes_rate_cdf_lies_to_the_right_of_the_best_beams() {
    let curves = curves("cdf", "rate", "cdf");
    assert_eq!(curves.len(), 6);
    for steps in curves.values() {
        assert_eq!(steps[14].1, 1.0);
        assert!(steps.iter().zip(&curves["perfect"]).all(|(own, best)| own.0 <= best.0));
    }
}

#[test]
fn the_rate_rises_with_the_power_and_stays_under_its_bound() {
    let curves = curves("power", "tx_power_dbm", "rate");
    let bound = &curves["perfect CSI"];
    // At a high SNR, 10 dB bring log₂ 10 bits.
    assert!((bound[4].1 - bound[3].1 - 3.32).abs() < 0.05);
    for rates in curves.values() {
        assert!(rates[4].1 > rates[0].1 + 3.0);
        assert!(rates.iter().zip(bound).all(|(own, best)| own.1 <= best.1));
    }
}

#[test]
fn the_position_error_falls_with_the_snr() {
    let curves = curves("position", "snr_db", "position_error_m");
    let errors = &curves["bayes"];
    assert!(errors[6].1 < 0.3 && errors[0].1 > 3.0 * errors[6].1, "{errors:?}");
}

#[test]
fn maps_are_drawn_with_their_numbers() {
    let desk = Desk::new();
    let study = desk.ok("init maps").replace("trials = 1000", "trials = 20");
    desk.write("study.toml", study.replace("[[figure]]", "[[figure]]\nbins = 6"));
    desk.ok("run study.toml --out out");
    for (figure, column, panels) in
        [(1, "efficiency", 2), (2, "focus_db", 2), (3, "posterior_db", 12)]
    {
        let cells = desk.table(&format!("out/figure{figure}.csv"));
        assert_eq!(cells.chunk_by(|a, b| a["panel"] == b["panel"]).count(), panels);
        assert!(cells.iter().any(|cell| !cell[column].is_empty()));
    }
}

#[test]
fn a_figure_that_no_scheme_can_fill_is_named() {
    let desk = Desk::new();
    let site = "scenario = { preset = 'paper-spacings', surface = { columns = 4, rows = 2 } }
        evaluation = { snr_db = 10, trials = 3 }
        scheme = [{ kind = 'perfect' }]
        figure = [{ map = 'position_error_m' }, { map = 'rate' }, { x = 'position_error_m', y = 'cdf' }]";
    desk.write("study.toml", site);
    let said = desk.ok("run study.toml");
    let is_named = |number| said.contains(&format!("figure{number} is empty"));
    assert_eq!([1, 2, 3].map(is_named), [true, false, true]);
}

#[test]
fn a_moving_user_is_drawn_against_time_and_on_the_plan() {
    let desk = Desk::new();
    let study = desk.ok("init motion").replace("steps = 150", "steps = 12");
    let study = study.replace("trials = 8", "trials = 2").replace("step_m = 0.5", "step_m = 5");
    desk.write("study.toml", &study);
    assert!(!desk.ok("run study.toml --out out").contains("is empty"));

    let points = desk.table("out/figure1.csv");
    assert_eq!(points.len(), 3 * 12);
    assert_eq!(points[11]["time_s"], "0.22");
    let over_time: f64 = desk.numbers("out/figure1.csv", "efficiency")[..12].iter().sum();
    assert!((over_time / 12.0 - desk.numbers("out/results.csv", "efficiency")[3]).abs() < 1e-5);

    let bearings = |name: &str| -> Vec<f64> {
        let [x, y] =
            ["x", "y"].map(|axis| desk.numbers("out/figure2.csv", &format!("{name}_{axis}_m")));
        x.into_iter().zip(y).map(|(x, y)| x.atan2(y)).collect()
    };
    assert_eq!(bearings("user").len(), 12);
    assert!((bearings("user")[11] - bearings("estimate")[11]).abs() < 0.05);

    desk.write("study.toml", study.replace("speed_mps = 15, scheme", "scheme"));
    desk.assert_refused("run study.toml", "pick them with `where`");
}

const WALK: &str = "scenario = { preset = 'paper-spacings', surface = { columns = 8, rows = 2 } }
    evaluation = { snr_db = 10, trials = 1 }
    motion = { steps = 20 }
";

#[test]
fn markers_stand_on_a_curves_points() {
    let mut points: Vec<_> = (0..20).map(|step| (f64::from(step), 0.0, None)).collect();
    points[0].1 = 1.0;
    // Its marker is a square, whose first corner has the same offset at every place.
    let series = vec![Series { label: "a".to_owned(), style: Style::nth(1), points }];
    let svg = Chart { series, legend: LegendPlace::Hidden, ..Chart::default() }.svg();
    let paths = svg.split(" d=\"").filter_map(|rest| Some(rest.split_once('"')?.0));
    let markers = paths.max_by_key(|path| path.matches('Z').count()).unwrap();
    let mut heights: Vec<&str> =
        markers.split('M').filter_map(|marker| marker.split([' ', 'L']).nth(1)).collect();
    assert!(heights.len() > 4, "{markers}");
    heights.dedup();
    assert!(heights.len() <= 2, "{heights:?}");
}

#[test]
fn a_refusal_names_the_axis_or_the_kind_that_causes_it() {
    let desk = Desk::new();
    let figure = "figure = [{ x = 'time_s', y = 'rate', percentile = 5 }]";
    desk.write("study.toml", format!("{WALK}scheme = [{{ kind = 'perfect' }}]\n{figure}"));
    desk.assert_refused("run study.toml", "`percentile` cannot be drawn against \"time_s\"");
    let schemes = "scheme = [{ kind = ['bayes', 'sweep'], budget = 8 }]";
    desk.write("study.toml", format!("{WALK}{schemes}"));
    desk.assert_refused("run study.toml", "with kind = \"sweep\", `budget` is not a key");
}

/// Runs a small site without a preset under these schemes and figures, and gives what it said.
fn run_small(desk: &Desk, tables: &str) -> String {
    let site = "[scenario]
        carrier_ghz = 28
        transmitter = 'array'
        surface = { columns = 16, rows = 1 }
        users = { angle_deg = [-40, 40], range_m = [1, 3] }
        [evaluation]
        snr_db = [-10, 10]
        trials = 4";
    desk.write("study.toml", format!("{tables}\n{site}"));
    desk.ok("run study.toml --out out")
}

/// The colour and the dash of the line before a legend's `label`, and the corners of its marker.
fn legend_entry(svg: &str, label: &str) -> (String, usize) {
    let (before, _) = svg.split_once(&format!(">{label}")).expect(label);
    let (line, marker) = before.rsplit_once("<line").unwrap().1.split_once('>').unwrap();
    (line.split_once("stroke=").unwrap().1.to_owned(), marker.matches('L').count())
}

#[test]
fn a_scheme_keeps_its_style_through_a_run_and_keys_set_it() {
    let desk = Desk::new();
    let tables = "scheme = [{ kind = ['bayes', 'omp'], budget = 4 }, { kind = 'sweep' },
            { kind = 'two-phase', colour = 'red', marker = 'triangle', dash = 'dotted' }]
        figure = [{ x = 'snr_db', y = 'rate' }, { x = 'snr_db', y = 'position_error_m' }]";
    run_small(&desk, tables);
    let [rates, errors] = [1, 2].map(|number| desk.read(&format!("out/figure{number}.svg")));
    assert!(!errors.contains(">sweep"));
    assert_eq!(legend_entry(&rates, "omp"), legend_entry(&errors, "omp"));
    assert_ne!(legend_entry(&rates, "omp"), legend_entry(&rates, "sweep"));
    let (line, sides) = legend_entry(&rates, "two-phase");
    assert!(line.contains("#ff0000") && line.contains("\"2 3\"") && sides == 2, "{line}");

    for (key, refusal) in
        [("colour = 'rot'", "`colour` is \"rot\""), ("dash = ['solid']", "one value")]
    {
        desk.write("study.toml", format!("{WALK}scheme = [{{ kind = 'sweep', {key} }}]"));
        desk.assert_refused("run study.toml", refusal);
    }
}

#[test]
fn every_marker_and_dash_that_a_study_takes_is_drawn_differently() {
    let plain = Style::nth(0);
    let markers: Vec<Style> =
        SchemeStyle::MARKERS.iter().map(|own| plain.with_marker(own)).collect();
    let dashes: Vec<Style> = SchemeStyle::DASHES.iter().map(|own| plain.with_dash(own)).collect();
    for styles in [markers, dashes] {
        assert!((1..styles.len()).all(|number| !styles[..number].contains(&styles[number])));
    }
}

#[test]
fn a_legend_gives_the_pilots_where_they_differ_and_no_axis_does() {
    let desk = Desk::new();
    let tables =
        "scheme = [{ kind = ['subset', 'omp'], budget = 4 }, { kind = ['far-sweep', 'perfect'] }]
        figure = [{ x = 'snr_db', y = 'rate' }, { x = 'pilots', y = 'rate' },
            { x = 'snr_db', y = 'rate', where = { scheme = ['subset', 'omp', 'perfect'] } },
            { x = 'snr_db', y = 'rate', legend_pilots = false }]";
    run_small(&desk, tables);
    let first = desk.read("out/figure1.svg");
    for label in [">omp, 4 pilots<", ">far-sweep, 16 pilots<", ">perfect<"] {
        assert!(first.contains(label), "{label}");
    }
    for number in 2..=4 {
        assert!(!desk.read(&format!("out/figure{number}.svg")).contains("4 pilots"), "{number}");
    }
    assert_eq!(desk.table("out/figure1.csv")[0]["curve"], "subset");
}

#[test]
fn intervals_end_at_a_metrics_bounds_and_can_be_turned_off() {
    let desk = Desk::new();
    let tables = "scheme = [{ kind = 'subset', budget = 2 }]
        figure = [{ x = 'snr_db', y = 'efficiency' }, { x = 'snr_db', y = 'efficiency', intervals = false }]";
    run_small(&desk, tables);
    let [means, reaches] =
        ["efficiency", "efficiency_ci95"].map(|own| desk.numbers("out/figure2.csv", own));
    assert!(
        means.iter().zip(&reaches).any(|(mean, reach)| mean - reach < -0.1),
        "{means:?} {reaches:?}"
    );
    let [with, without] = [1, 2].map(|number| desk.read(&format!("out/figure{number}.svg")));
    assert!(!with.contains(">−0."), "the axis makes room for a bar below 0");
    assert!(with.contains("<circle") && !without.contains("<circle"));
}

#[test]
fn a_larger_type_leaves_the_figure_its_width() {
    let desk = Desk::new();
    let figure = "x = 'snr_db', y = 'rate', width_mm = 90";
    run_small(
        &desk,
        &format!("scheme = [{{ kind = 'sweep' }}]\nfigure = [{{ {figure}, font_pt = 12 }}]"),
    );
    // Ticks have 12 of the SVG's pixels, so a pixel must be a point: 90 mm are 255.12 of them.
    let svg = desk.read("out/figure1.svg");
    assert!(svg.contains("width=\"90.00mm\"") && svg.contains("viewBox=\"0 0 255.12 "));
}

#[test]
fn a_report_has_what_is_drawn_and_its_sources_and_a_missing_letter_is_named() {
    let desk = Desk::new();
    let tables = "scheme = [{ kind = 'omp', budget = 4, name = 'γ 提案' }, { kind = 'sweep' }]
        figure = [{ x = 'rate', y = 'position_error_m', percentile = 50 }]";
    let said = run_small(&desk, tables);
    assert!(said.contains("figure1 cannot show \"提案\""), "{said}");
    let report = desk.read("out/report.html");
    for column in ["rate", "position_error_m", "position_error_m_p50"] {
        assert!(report.contains(&format!("<th>{column}</th>")), "{column}");
    }
    assert!(report.contains("γ 提案 (omp): Cui and Dai, arXiv 2108.07581"));
    assert!(!report.contains("<th>gain</th>") && !said.contains(" gain "));

    desk.write("study.toml", format!("{WALK}scheme = [{{ kind = 'perfect' }}]"));
    assert!(desk.ok("run study.toml --out paper").contains(" gain "));
}

#[test]
fn a_report_opens_with_its_figures_and_says_what_each_finds() {
    let desk = Desk::new();
    let tables = "scheme = [{ kind = 'subset', budget = 1 }, { kind = ['far-sweep', 'perfect'] }]
        figure = [{ x = 'snr_db', y = 'rate' }, { x = 'pilots', y = 'rate', where = { snr_db = 10 } },
            { x = 'pilots', y = 'cdf', where = { snr_db = 10 } }]";
    run_small(&desk, tables);
    let report = desk.read("out/report.html").replace("&#x27;", "'");
    assert!(report.contains("</h1>\n<figure>"));
    let rates = desk.numbers("out/results.csv", "rate");
    let [low, high]: [f64; 2] = [1, 3].map(|row| format!("{:.2e}", rates[row]).parse().unwrap());
    for finding in [
        format!("At snr_db = 10, rate ranges from {low} for subset to {high} for far-sweep."),
        format!(
            "snr_db = 10. At the curves' ends, rate ranges from {low} for subset at pilots = 1"
        ),
        "The median pilots ranges from 1 for subset to 16 for far-sweep.".to_owned(),
    ] {
        assert!(report.contains(&finding), "{finding}");
    }
}

#[test]
fn the_citation_is_of_this_version() {
    let citation = include_str!("../../../../CITATION.cff");
    assert!(citation.contains(concat!("\nversion: ", env!("CARGO_PKG_VERSION"), "\n")));
}
