//! A figure's points, gathered into curves.

use std::collections::{HashMap, HashSet};

use crate::results::{Results, Row};
use crate::statistics::MeanEstimate;
use crate::style::SchemeStyle;

/// The kinds that bound the others, and spend no pilots.
const BOUND_KINDS: [&str; 5] = ["perfect", "oracle", "blind", "no-surface", "random-phases"];

pub(super) type CurvePoint = (Option<f64>, MeanEstimate);

/// The rows of one scheme variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// The scheme's name.
    pub scheme: String,
    /// The name, with the keys that tell this curve from the scheme's others.
    pub label: String,
    /// x and y, by rising x. A scheme that does not depend on x has none.
    pub points: Vec<(Option<f64>, MeanEstimate)>,
    /// The mean pilots of each of its rows.
    pub pilots: Vec<f64>,
    /// How its scheme asks to be drawn.
    pub style: SchemeStyle,
    /// Whether its scheme is a bound that spends no pilots, such as `perfect`.
    pub is_bound: bool,
}

/// Points, gathered by their label.
#[derive(Default)]
pub(super) struct Curves {
    curves: Vec<Curve>,
    positions: HashMap<String, usize>,
}

impl Curves {
    /// Adds the `points` of a row, whose users spent a mean of `pilots`.
    pub fn add(
        &mut self,
        scheme: &str,
        label: String,
        style: SchemeStyle,
        pilots: Option<f64>,
        points: Vec<CurvePoint>,
    ) {
        if points.is_empty() {
            return;
        }
        let position = *self.positions.entry(label.clone()).or_insert(self.curves.len());
        if position == self.curves.len() {
            let scheme = scheme.to_owned();
            self.curves.push(Curve {
                scheme,
                label,
                points: Vec::new(),
                pilots: Vec::new(),
                style,
                is_bound: false,
            });
        }
        self.curves[position].points.extend(points);
        self.curves[position].pilots.extend(pilots);
    }

    /// Each by rising x.
    pub fn finish(mut self, results: &Results) -> Vec<Curve> {
        let bounds = results.bounds();
        for curve in &mut self.curves {
            curve.is_bound = bounds.contains(curve.scheme.as_str());
            curve.points.sort_by(|a, b| a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0)));
        }
        self.curves
    }
}

impl Results {
    /// The names of the schemes that bound the others. A name that another kind shares is none.
    pub fn bounds(&self) -> HashSet<&str> {
        let is_bound =
            |row: &&Row| BOUND_KINDS.iter().any(|&own| row.get("scheme.kind") == Some(own.into()));
        let mut names: HashSet<&str> = self.rows.iter().map(|row| row.scheme.as_str()).collect();
        for row in self.rows.iter().filter(|row| !is_bound(row)) {
            names.remove(row.scheme.as_str());
        }
        names
    }
}
