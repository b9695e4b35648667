//! Figures and pages from fixed tables.

use xlris_report::{
    Block, Cell, Chart, LegendPlace, Map, MapPanel, Page, PrintSize, Series, Style, Table, pdf,
    png, png_at,
};

const HOSTILE: &str = "=1+1 <script>alert(\"$x^2$\")</script> & co";

fn chart(label: &str, points: Vec<(f64, f64, Option<f64>)>) -> Chart {
    let series = vec![Series { label: label.to_owned(), style: Style::nth(1), points }];
    Chart { x_label: "pilots".to_owned(), y_label: "gain".to_owned(), series, ..Chart::default() }
}

#[test]
fn a_chart_of_a_fixed_table_is_always_the_same() {
    insta::assert_snapshot!(
        chart("bayes", vec![(8.0, 0.8, Some(0.02)), (16.0, 0.95, Some(0.01))])
            .svg()
            .replace("><", ">\n<")
    );
}

#[test]
fn users_words_stay_words() {
    let svg = chart(HOSTILE, vec![(1.0, 1.0, None)]).svg();
    assert!(!svg.contains("<script") && svg.contains("$x^2$"));
    png(&svg).unwrap();
    pdf(&svg).unwrap();

    let table = Table::new(&[HOSTILE, "n"], [vec![Cell::text(HOSTILE), Cell::number(-5.0)]]);
    let blocks = vec![
        Block::Text(HOSTILE.into()),
        Block::Code(HOSTILE.into()),
        Block::Table(table.clone()),
        Block::figure(&svg, HOSTILE),
    ];
    let html = Page { title: HOSTILE.into(), blocks }.html().unwrap();
    assert!(!html.contains("<script") && !html.contains("alert(\"") && html.contains("&lt;script"));
    let csv = String::from_utf8(table.csv().unwrap()).unwrap();
    assert!(csv.lines().all(|line| line.starts_with("\"'=1+1")) && csv.ends_with(",-5\n"));
}

#[test]
fn odd_points_never_reach_the_picture() {
    let odd = [
        vec![],
        vec![(0.0, 0.0, None)],
        vec![(0.0, 0.5, None), (4.0, f64::NAN, None), (8.0, 1e-9, Some(1.0))],
        vec![(3.0, 1.0, Some(0.0)); 2],
    ];
    for points in odd {
        for [is_log, is_stepped] in [[false, false], [false, true], [true, false], [true, true]] {
            let plain = chart("a", points.clone());
            let svg = Chart { log_x: is_log, log_y: is_log, is_stepped, ..plain }.svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
            pdf(&svg).unwrap();
        }
    }
}

const COLUMN: Option<PrintSize> =
    Some(PrintSize { width_mm: 89.0, height_mm: Some(60.0), font_pt: 8.0 });

/// The number in the first attribute `name` after `start`.
fn attribute(svg: &str, start: &str, name: &str) -> f64 {
    let (_, rest) = svg.split_once(start).unwrap();
    let (_, value) = rest.split_once(&format!(" {name}=\"")).unwrap();
    value[..value.find(['"', 'm']).unwrap()].parse().unwrap()
}

#[test]
fn a_figure_for_print_has_its_size_and_its_font_in_the_pdf() {
    let svg = Chart { print: COLUMN, ..chart("bayes", vec![(1.0, 1.0, None)]) }.svg();
    let bytes = pdf(&svg).unwrap();
    assert_eq!(bytes, pdf(&svg).unwrap());
    let text = String::from_utf8_lossy(&bytes);
    let (_, page) = text.split_once("/MediaBox [0 0 ").unwrap();
    for (points, mm) in page.split([' ', ']']).zip([89.0, 60.0]) {
        assert!((points.parse::<f64>().unwrap() * 25.4 / 72.0 - mm).abs() < 0.01, "{points}");
    }
    assert!(text.contains("/FontFile2") && text.contains("+DejaVuSans"));
    // The letter b can be copied, and only the letters that are used are there.
    assert!(text.contains("<0062>") && !text.contains("<0071>") && bytes.len() < 40_000);
}

#[test]
fn a_legend_inside_keeps_off_the_curves_and_one_too_large_goes_below() {
    let legend_top = |points| {
        let svg = Chart { print: COLUMN, legend: LegendPlace::Inside, ..chart("a", points) }.svg();
        attribute(&svg[svg.rfind("<rect").unwrap()..], "<rect", "y")
    };
    let rising = legend_top(vec![(0.0, 0.0, None), (1.0, 1.0, None)]);
    let falling = legend_top(vec![(0.0, 1.0, None), (1.0, 0.0, None)]);
    assert!(rising > 150.0 && falling < 30.0, "{rising} {falling}");

    let mut crowded = Chart { print: COLUMN, legend: LegendPlace::Inside, ..chart("a", vec![]) };
    crowded.series = vec![crowded.series[0].clone(); 30];
    assert_eq!(attribute(&crowded.svg(), "<svg", "width"), 89.0);
    assert!(attribute(&crowded.svg(), "<svg", "height") > 65.0);
}

#[test]
fn a_bound_is_a_level_without_markers_or_bars() {
    let mut figure = chart("bayes", vec![(8.0, 0.8, None), (16.0, 0.9, None)]);
    let paths = |figure: &Chart| figure.svg().matches("<path").count();
    let lines = |figure: &Chart| figure.svg().matches("stroke=\"#555555\"").count();
    let before = paths(&figure);
    let points = vec![(0.0, 1.0, Some(0.1))];
    figure.series.push(Series { label: "perfect".into(), style: Style::bound(0), points });
    // One line in the plot, and one in the legend.
    assert_eq!([paths(&figure), lines(&figure)], [before + 1, 2]);
    assert!(!figure.svg().contains(">0</text>"), "its x = 0 stretches the axis");
}

#[test]
fn a_maps_colours_follow_its_limits_and_an_empty_cell_has_none() {
    let first_colours = |other: f64| {
        let panels = vec![MapPanel { values: vec![vec![0.0, other]], ..MapPanel::default() }];
        let ends = (0.0, 2.0);
        let map = Map {
            x_range: ends,
            y_range: ends,
            value_limits: Some((-1.0, 1.0)),
            panels,
            ..Map::default()
        };
        let svg = map.svg();
        pdf(&svg).unwrap();
        let cells = &svg[..svg.find("<line").unwrap()];
        cells
            .split("<path")
            .skip(1)
            .map(|path| path.split_once("fill=").unwrap().1[1..8].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(first_colours(0.4)[0], first_colours(0.6)[0]);
    assert_ne!(first_colours(0.4)[1], first_colours(0.6)[1]);
    assert_eq!(first_colours(f64::NAN).len(), 1);
}

#[test]
fn a_png_states_the_resolution_that_gives_it_the_figures_width() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="89mm" height="60mm"/>"#;
    // The second is past the limit on pixels.
    for dpi in [600.0, 6000.0] {
        let bytes = std::io::Cursor::new(png_at(svg, dpi).unwrap());
        let reader = ::png::Decoder::new(bytes).read_info().unwrap();
        let per_metre = reader.info().pixel_dims.unwrap().xppu;
        let width_mm = 1000.0 * f64::from(reader.info().width) / f64::from(per_metre);
        assert!((width_mm - 89.0).abs() < 0.1, "{width_mm} mm at {dpi} dpi");
    }
}
