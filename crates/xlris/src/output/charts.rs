//! A study's figures, drawn.

use anyhow::Result;
use xlris_report::{Block, Chart, Series, Style, Table, png};
use xlris_study::{Curve, Figure, Results};

pub(crate) const SNR_NOTE: &str = "SNR is 1/σ², before the surface's gain: a focused beam at unit path gain sees 10·log₁₀ N dB more. Bars are 95% confidence intervals.";
const FAR_SWEEP_NOTE: &str = "Users at the surface's height fall midway between two far beams, which costs far-sweep up to 3.7 dB that has nothing to do with the near field.";

/// Each of these has the style of its position, in every figure.
const STYLED: [&str; 18] = [
    "sweep",
    "fbt",
    "pnbt",
    "improved-pnbt",
    "hierarchical",
    "fc [23]",
    "conv1d [20]",
    "joint",
    "bayes",
    "blind",
    "oracle",
    "random-probes",
    "far-sweep",
    "parametric-ml",
    "polar-sweep",
    "subset",
    "two-phase",
    "gaussian",
];

/// A figure with the table behind it.
pub(crate) struct Drawing {
    /// Its files' name, without an extension.
    pub name: String,
    pub caption: String,
    pub svg: String,
    pub table: Table,
}

impl Drawing {
    pub fn of(name: String, figure: &Figure, results: &Results) -> Self {
        let curves = figure.curves(results);
        let mut xs: Vec<f64> =
            curves.iter().flat_map(|curve| &curve.points).filter_map(|point| point.0).collect();
        xs.sort_by(f64::total_cmp);
        xs.dedup();
        let series = |(curve, style): (&Curve, Style)| {
            // A scheme that does not depend on x is a level.
            let spread = |&(x, y): &(Option<f64>, xlris_study::Estimate)| {
                x.map_or(xs.clone(), |x| vec![x]).into_iter().map(move |x| (x, y.mean, y.ci95))
            };
            Series {
                label: curve.label.clone(),
                style,
                points: curve.points.iter().flat_map(spread).collect(),
            }
        };
        let chart = Chart {
            x_label: axis_label(&figure.x),
            y_label: axis_label(&figure.y),
            log_x: figure.is_log_x(),
            log_y: figure.y == "pilots"
                && curves.iter().flat_map(|curve| &curve.points).all(|point| point.1.mean > 0.0),
            series: curves.iter().zip(styles(&curves)).map(series).collect(),
        };
        let mut caption =
            figure.title.clone().unwrap_or_else(|| format!("{} against {}.", figure.y, figure.x));
        let is_far_sweep = |curve: &Curve| {
            results.rows.iter().any(|row| {
                row.scheme == curve.scheme && row.get("kind") == Some("far-sweep".into())
            })
        };
        if curves.iter().any(is_far_sweep) {
            caption = format!("{caption} {FAR_SWEEP_NOTE}");
        }
        Self { name, caption, svg: chart.svg(), table: chart.table(&figure.x, &figure.y) }
    }

    pub fn file_names(name: &str) -> [String; 3] {
        ["svg", "png", "csv"].map(|extension| format!("{name}.{extension}"))
    }

    pub fn files(&self) -> Result<impl Iterator<Item = (String, Vec<u8>)> + use<>> {
        Ok(Self::file_names(&self.name).into_iter().zip([
            self.svg.clone().into_bytes(),
            png(&self.svg)?,
            self.table.csv()?,
        ]))
    }

    pub fn block(&self) -> Block {
        Block::figure(&self.svg, &self.caption)
    }
}

/// A scheme's first curve has the scheme's own style. Its others keep the colour, unless it is alone.
fn styles(curves: &[Curve]) -> Vec<Style> {
    let fixed = |scheme: &str| STYLED.iter().position(|name| *name == scheme);
    let taken: Vec<usize> = curves.iter().filter_map(|curve| fixed(&curve.scheme)).collect();
    let mut free = (1..).filter(|number| !taken.contains(number));
    let mut known: Vec<(&str, usize)> = Vec::new();
    let is_alone = curves.iter().all(|curve| curve.scheme == curves[0].scheme);
    let mut styles = Vec::new();
    for curve in curves {
        let own =
            known.iter().find(|(scheme, _)| *scheme == curve.scheme).map(|(_, number)| *number);
        let number =
            fixed(&curve.scheme).filter(|_| own.is_none()).or_else(|| free.next()).unwrap_or(0);
        styles.push(Style::nth(own.filter(|_| !is_alone).unwrap_or(number)).with_shape(number));
        known.push((&curve.scheme, number));
    }
    styles
}

/// A column's name as an axis says it.
pub(crate) fn axis_label(column: &str) -> String {
    let label = match column {
        "snr_db" => "SNR = 1/σ², before the surface's gain (dB)",
        "gain" => "gain (share of the best codeword's power)",
        "focus" => "focus (share of a perfect focus)",
        "within_1db" => "share of users within 1 dB of the best",
        "rate" => "rate (bit/s/Hz)",
        "effective_rate" => "effective rate (bit/s/Hz)",
        "loss_db" => "loss against the best codeword (dB)",
        "loss" => "training loss (cross-entropy, log₁₀)",
        "validation_loss" => "validation loss (cross-entropy, log₁₀)",
        "every" => "sampling interval D (codewords)",
        "top_x" => "K (columns on the shortlist)",
        "top_y" => "L (rows on the shortlist)",
        "budget" => "budget (pilots)",
        "user_count" => "users who share the surface",
        "feedback_slots" => "feedback after each round (slots)",
        _ => {
            let units = [("_db", "dB"), ("_deg", "degrees"), ("_m", "m"), ("_ghz", "GHz")];
            let with_unit = units.iter().find_map(|(ending, unit)| {
                Some(format!("{} ({unit})", column.strip_suffix(ending)?))
            });
            return with_unit.unwrap_or(column.to_owned()).replace('_', " ");
        }
    };
    label.to_owned()
}
