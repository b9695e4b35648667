//! A study's figures, drawn.

use std::collections::HashSet;

use xlris_geometry::Span;
use xlris_report::{Chart, LegendPlace, Series};
use xlris_study::{Curve, Figure, FocusGain, LegendConfig, Metric, Results, Value};

use super::drawing::{Drawing, print_size};
use super::labels::{label_in, legend_labels, percentile_label};
use super::maps;
use super::styles::styles;
use crate::error::Result;

const SNR_NOTE: &str = "SNR is 1/σ², before the surface's gain: a focused beam at unit \
    path gain sees 10·log₁₀ N dB more.";
const FOCUSED_SNR_NOTE: &str = "SNR is N/σ², that of a focused beam at unit path gain.";
const ELEMENT_SNR_NOTE: &str = "SNR is that of one element: a focused beam at unit path gain sees \
    20·log₁₀ N dB more.";
pub(crate) const BARS_NOTE: &str = "Bars are 95% confidence intervals.";
const FAR_SWEEP_NOTE: &str = "Users at the surface's height fall midway between two far beams, \
    which costs far-sweep up to 3.7 dB that has nothing to do with the near field.";

/// One figure of a study, in files of this `name`.
pub(crate) fn draw(name: String, figure: &Figure, results: &Results) -> Result<Drawing> {
    if let Some(map) = figure.map() {
        return maps::draw(name, figure, map, results);
    }
    let config = &figure.config;
    let curves = figure.curves(results);
    let points = || curves.iter().flat_map(|curve| &curve.points);
    // Schemes that spend no pilots have no place on a logarithmic axis by themselves.
    let is_all_at_zero = points().all(|(x, _)| *x == Some(0.0));
    let spans_decades = figure.y == Metric::Pilots.name()
        && points().all(|(_, y)| y.mean > 0.0)
        && config.y_limits.is_none_or(|limits| limits.low > 0.0);
    let log_y = config.log_y.unwrap_or(spans_decades);
    let whole_share = if figure.is_cdf() && !log_y { Some((0.0, 1.0)) } else { None };
    let ends = |span: Span| (span.low, span.high);
    let mut chart = Chart {
        x_label: label_in(config, &config.x_label, &figure.x),
        y_label: label_in(config, &config.y_label, &figure.y),
        log_x: figure.is_log_x() && !is_all_at_zero,
        log_y,
        x_limits: config.x_limits.map(ends),
        y_limits: config.y_limits.map(ends).or(whole_share),
        y_bounds: Metric::named(&figure.y).map(Metric::bounds),
        is_stepped: figure.is_cdf(),
        legend: config.legend.map_or(LegendPlace::Auto, legend_place),
        print: print_size(config),
        series: series(&curves, results),
    };
    if figure.x.ends_with("snr_db") && config.x_label.is_none() {
        match focus_gain(results) {
            FocusGain::One => chart.x_label = "SNR of a focused beam (dB)".to_owned(),
            FocusGain::N => {}
            FocusGain::NSquared => chart.x_label = "SNR of one element (dB)".to_owned(),
        }
    }
    if let (Some(percent), None) = (figure.config.percentile, &config.y_label) {
        chart.y_label = percentile_label(percent, &chart.y_label);
    }
    // The table keeps the intervals, and the plain labels that programs look for.
    let csv = chart.table(&figure.x, &figure.y).csv()?;
    for (series, label) in chart.series.iter_mut().zip(legend_labels(figure, &curves)) {
        series.label = label;
        if config.intervals == Some(false) {
            series.points.iter_mut().for_each(|(.., interval)| *interval = None);
        }
    }
    Ok(Drawing {
        name,
        caption: caption(figure, &curves, results),
        svg: chart.svg(),
        csv,
        is_for_print: chart.print.is_some(),
    })
}

/// What the results' SNR means.
pub(crate) fn snr_note(results: &Results) -> &'static str {
    match focus_gain(results) {
        FocusGain::One => FOCUSED_SNR_NOTE,
        FocusGain::N => SNR_NOTE,
        FocusGain::NSquared => ELEMENT_SNR_NOTE,
    }
}

/// The one that all rows share, or else the default.
fn focus_gain(results: &Results) -> FocusGain {
    let all_have =
        |key, value: Value| results.rows.iter().all(|row| row.get(key).as_ref() == Some(&value));
    if all_have("snr_after_gain", true.into()) || all_have("focus_gain", "1".into()) {
        FocusGain::One
    } else if all_have("focus_gain", "N^2".into()) {
        FocusGain::NSquared
    } else {
        FocusGain::N
    }
}

fn legend_place(legend: LegendConfig) -> LegendPlace {
    match legend {
        LegendConfig::Outside => LegendPlace::Outside,
        LegendConfig::Inside => LegendPlace::Inside,
        LegendConfig::TopLeft => LegendPlace::At(0.0, 0.0),
        LegendConfig::TopRight => LegendPlace::At(1.0, 0.0),
        LegendConfig::BottomLeft => LegendPlace::At(0.0, 1.0),
        LegendConfig::BottomRight => LegendPlace::At(1.0, 1.0),
        LegendConfig::None => LegendPlace::Hidden,
    }
}

fn series(curves: &[Curve], results: &Results) -> Vec<Series> {
    let points = curves.iter().flat_map(|curve| &curve.points);
    let mut all_x: Vec<f64> = points.filter_map(|(x, _)| *x).collect();
    all_x.sort_by(f64::total_cmp);
    all_x.dedup();

    let mut series = Vec::new();
    let schemes: Vec<_> = curves.iter().map(|curve| (&*curve.scheme, curve.style)).collect();
    for (curve, style) in curves.iter().zip(styles(results, &schemes)) {
        let mut points = Vec::new();
        for (x, y) in &curve.points {
            match x {
                Some(x) => points.push((*x, y.mean, y.ci95)),
                // A scheme that does not depend on x is a level.
                None => points.extend(all_x.iter().map(|&x| (x, y.mean, y.ci95))),
            }
        }
        series.push(Series { label: curve.label.clone(), style, points });
    }
    series
}

fn caption(figure: &Figure, curves: &[Curve], results: &Results) -> String {
    let title = match &figure.config.title {
        Some(title) => title.clone(),
        None if figure.is_cdf() => format!("The distribution of {} over the users.", figure.x),
        None => format!("The curves show {} against {}.", figure.y, figure.x),
    };
    let drawn: HashSet<&String> = curves.iter().map(|curve| &curve.scheme).collect();
    let far_sweep = Some("far-sweep".into());
    if results.rows.iter().any(|row| drawn.contains(&row.scheme) && row.get("kind") == far_sweep) {
        return format!("{title} {FAR_SWEEP_NOTE}");
    }
    title
}
