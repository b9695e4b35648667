//! What an axis calls a metric or a key, and a legend a curve.

use std::collections::HashSet;

use xlris_study::{Curve, Figure, FigureConfig, Metric};

/// The endings of keys that carry a unit, and how an axis says it.
const UNITS: [(&str, &str); 9] = [
    ("_db", "dB"),
    ("_dbi", "dBi"),
    ("_dbm", "dBm"),
    ("_deg", "degrees"),
    ("_m", "m"),
    ("_ghz", "GHz"),
    ("_mps", "m/s"),
    ("_s", "s"),
    ("_ns", "ns"),
];

/// The label that a figure has `given`, or else that of `column`. In print it explains less.
pub(super) fn label_in(config: &FigureConfig, given: &Option<String>, column: &str) -> String {
    if let Some(given) = given {
        return given.clone();
    }
    let label = axis_label(column);
    if config.width_mm.is_none() {
        return label;
    }
    if label.starts_with("SNR") {
        return "SNR (dB)".to_owned();
    }
    label.split(" (share of").next().unwrap_or_default().to_owned()
}

pub(super) fn percentile_label(percent: f64, label: &str) -> String {
    if percent == 50.0 {
        format!("median {label}")
    } else {
        format!("{label}, percentile {percent}")
    }
}

/// A column's name, or a key's dotted path, as an axis says it.
pub(crate) fn axis_label(column: &str) -> String {
    if let Some(metric) = Metric::named(column) {
        return metric.label().to_owned();
    }
    let key = column.rsplit_once('.').map_or(column, |(_, key)| key);
    let label = match key {
        "snr_db" => "SNR = 1/σ², before the surface's gain (dB)",
        "cdf" => "CDF",
        "focus_db" => "focus (dB)",
        "posterior_db" => "posterior (dB from its peak)",
        "outage_below" => "rate below which a user is in outage (bit/s/Hz)",
        "loss" => "training loss (cross-entropy, log₁₀)",
        "validation_loss" => "validation loss (cross-entropy, log₁₀)",
        "every" => "sampling interval D (codewords)",
        "top_x" => "K (columns on the shortlist)",
        "top_y" => "L (rows on the shortlist)",
        "budget" => "budget (pilots)",
        "user_count" => "users who share the surface",
        "feedback_slots" => "feedback after each round (slots)",
        "tx_power_dbm" => "transmit power (dBm)",
        "tx_gain_dbi" => "gain of the base station's antenna (dBi)",
        "rx_gain_dbi" => "gain of the receiver's antenna (dBi)",
        "noise_dbm" => "noise power (dBm)",
        "k_factor_db" => "Rician factor K (dB)",
        "frequency_ghz" => "frequency (GHz)",
        "user_range_m" => "user's horizontal range from the surface (m)",
        "user_distance_m" => "user's distance from the surface (m)",
        "user_angle_deg" => "user's angle from the surface's normal (degrees)",
        _ => return with_unit(column).replace('_', " "),
    };
    label.to_owned()
}

fn with_unit(key: &str) -> String {
    for (ending, unit) in UNITS {
        if let Some(quantity) = key.strip_suffix(ending) {
            return format!("{quantity} ({unit})");
        }
    }
    key.to_owned()
}

/// Each curve's label, with its pilots where they differ, so that none seems to win on equal terms.
pub(super) fn legend_labels(figure: &Figure, curves: &[Curve]) -> Vec<String> {
    let counts: Vec<Option<String>> = curves.iter().map(pilot_count).collect();
    let differ = counts.iter().flatten().collect::<HashSet<_>>().len() > 1;
    let has_axis = figure.metrics().contains(&Metric::Pilots.name());
    let is_shown = figure.config.legend_pilots.unwrap_or(differ && !has_axis);
    let mut labels = Vec::new();
    for (curve, count) in curves.iter().zip(counts) {
        let label = &curve.label;
        let is_along_x =
            curve.points.iter().all(|(x, _)| x.is_some_and(|x| curve.pilots.contains(&x)));
        let is_said = |count: &str| {
            let ends = [',', ')'].map(|end| format!("budget = {count}{end}"));
            label.contains("pilot") || ends.iter().any(|budget| label.contains(budget))
        };
        labels.push(match count {
            Some(count) if is_shown && !is_along_x && !is_said(&count) => {
                format!("{label}, {count} pilot{}", if count == "1" { "" } else { "s" })
            }
            _ => label.clone(),
        });
    }
    labels
}

/// The least and the most mean pilots along a curve that spends any, such as `32` or `9.5–40`.
fn pilot_count(curve: &Curve) -> Option<String> {
    let least = curve.pilots.iter().copied().reduce(f64::min)?;
    let most = curve.pilots.iter().copied().fold(least, f64::max);
    let [from, to] =
        [least, most].map(|own| if own < 10.0 { (10.0 * own).round() / 10.0 } else { own.round() });
    (most > 0.0).then(|| if from == to { from.to_string() } else { format!("{from}–{to}") })
}
