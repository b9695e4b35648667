//! What the report says under a figure.

use xlris_study::{Curve, Figure, Results};

/// A curve's point: its label, its x unless it is a level, and its y.
type Mark<'a> = (&'a str, Option<f64>, f64);

/// The figure's `title`, the rows that it shows, and a sentence on what it finds.
pub(super) fn caption(number: usize, title: &str, figure: &Figure, results: &Results) -> String {
    let mut caption = format!("Figure {number}. {}.", title.trim_end_matches('.'));
    let fixed = figure.config.filter.iter().filter(|(key, _)| *key != "scheme");
    let fixed: Vec<String> = fixed.map(|(key, value)| format!("{key} = {value}")).collect();
    if !fixed.is_empty() {
        caption += &format!(" It is drawn for {}.", fixed.join(" and "));
    }
    let mut curves = figure.curves(results);
    let bounds = results.bounds();
    let is_scheme = |curve: &Curve| !bounds.contains(curve.scheme.as_str());
    if curves.iter().any(is_scheme) {
        curves.retain(is_scheme);
    }
    match finding(figure, &curves) {
        Some(finding) => format!("{caption} {finding}"),
        None => caption,
    }
}

/// The highest and the lowest curve at the middle x that all share, or else at their ends.
fn finding(figure: &Figure, curves: &[Curve]) -> Option<String> {
    let x = &figure.x;
    let y = match figure.config.percentile {
        Some(percent) => format!("percentile {percent} of {}", figure.y),
        None => figure.y.clone(),
    };
    let all_x = curves.iter().flat_map(|curve| &curve.points).filter_map(|point| point.0);
    let mut shared: Vec<f64> = all_x.collect();
    shared.sort_by(f64::total_cmp);
    shared.dedup();
    let (start, marks): (String, Vec<Mark>) = if figure.is_cdf() {
        (format!("The median {x}"), curves.iter().filter_map(median).collect())
    } else {
        shared.retain(|&own| curves.iter().all(|curve| level_at(curve, own).is_some()));
        match shared.get(shared.len() / 2) {
            Some(&middle) => (
                format!("At {x} = {}, {y}", rounded(middle)),
                curves.iter().filter_map(|curve| level_at(curve, middle)).collect(),
            ),
            None => (format!("At the curves' ends, {y}"), curves.iter().filter_map(end).collect()),
        }
    };
    let said = |&(label, at, value): &Mark| match at {
        Some(at) => format!("{} for {label} at {x} = {}", rounded(value), rounded(at)),
        None => format!("{} for {label}", rounded(value)),
    };
    let lowest = said(marks.iter().min_by(|a, b| a.2.total_cmp(&b.2))?);
    let highest = said(marks.iter().max_by(|a, b| a.2.total_cmp(&b.2))?);
    Some(match marks.len() {
        1 => format!("{start} is {highest}."),
        _ => format!("{start} ranges from {lowest} to {highest}."),
    })
}

fn level_at(curve: &Curve, x: f64) -> Option<Mark<'_>> {
    let (_, y) = curve.points.iter().find(|(own, _)| own.is_none_or(|own| own == x))?;
    Some((&curve.label, None, y.mean))
}

fn end(curve: &Curve) -> Option<Mark<'_>> {
    curve.points.last().map(|(x, y)| (curve.label.as_str(), *x, y.mean))
}

fn median(cdf: &Curve) -> Option<Mark<'_>> {
    let (x, _) = cdf.points.iter().find(|(_, share)| share.mean >= 0.5)?;
    Some((&cdf.label, None, (*x)?))
}

/// Three digits, and all those before the point.
fn rounded(value: f64) -> f64 {
    if value.abs() >= 100.0 {
        value.round()
    } else {
        format!("{value:.2e}").parse().unwrap_or(value)
    }
}
