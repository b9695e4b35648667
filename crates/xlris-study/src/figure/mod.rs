//! A `[[figure]]`: which rows become which curves.

mod axes;
mod bins;
mod config;
mod distribution;
mod filter;
mod gather;
mod map;
mod view;

use std::collections::HashMap;

use xlris_base::{Invalid, within};

use self::axes::Axes;
use self::bins::{Across, Binning, Bins};
pub use self::config::{FigureConfig, LegendConfig};
use self::distribution::MOST_POINTS;
use self::filter::RowFilter;
pub(crate) use self::gather::{Gathered, Gatherer};
use self::map::TrackMap;
pub(crate) use self::map::{MAX_PANELS, MapFigure, MapSubject};
pub use self::view::{MapView, PanelValues};
use crate::metric::Quantity;
use crate::parameters::{KeyNames, SNR_DB, last_part};
use crate::{Case, Experiment, MeanEstimate, Metric, Record, Results, Row, SchemeStyle};

/// A track keeps no more of its steps than this.
const MOST_WAYPOINTS: usize = 1000;
/// The keys that set a scheme's pilots, along which its curve runs against a metric.
const COST_KEYS: [&str; 2] = ["scheme.budget", "scheme.every"];
/// The keys that take the SNR's place as the default axis, the likeliest first.
const LEVEL_KEYS: [&str; 4] = [
    "scenario.link.tx_power_dbm",
    "scenario.link.noise_dbm",
    "scenario.link.tx_gain_dbi",
    "scenario.link.rx_gain_dbi",
];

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
}

/// One plot of a study's results.
#[derive(Clone, Debug)]
pub struct Figure {
    /// A numeric key, a metric, a user's coordinate or `epoch`, as the study names it. For a
    /// map it is the axis across.
    pub x: String,
    /// A metric, `cdf`, a column of the training table against `epoch`, or a map's axis up.
    pub y: String,
    /// Its keys, which have been checked.
    pub config: FigureConfig,
    /// Among the study's figures, from 0.
    pub(crate) number: usize,
    pub(crate) filter: RowFilter,
    axes: Axes,
}

impl Figure {
    /// The efficiency against the SNR or a link budget's list, or else against the pilots.
    pub(crate) fn of_efficiency(first_case: &Case) -> Self {
        let y = Quantity::Metric(Metric::Efficiency);
        let is_varied = |key: &&str| first_case.parameters.varied.iter().any(|path| path == key);
        let has_snrs = first_case.conditions.snrs().len() > 1;
        let (x, axes) = match has_snrs.then_some(SNR_DB).or(LEVEL_KEYS.into_iter().find(is_varied))
        {
            Some(path) => (last_part(path), Axes::Key { path: path.to_owned(), y }),
            None => {
                (Metric::Pilots.name(), Axes::Metric { x: Quantity::Metric(Metric::Pilots), y })
            }
        };
        Self {
            x: x.to_owned(),
            y: Metric::Efficiency.name().to_owned(),
            config: FigureConfig::default(),
            number: 0,
            filter: RowFilter::default(),
            axes,
        }
    }

    /// Checks a `config`, in which the file has `given` these keys.
    pub(crate) fn new(
        number: usize,
        config: FigureConfig,
        given: &[&str],
        cases: &[Case],
        names: &KeyNames,
    ) -> Result<Self, Invalid> {
        config.check_sort(given)?;
        let filter = RowFilter::new(&config.filter, cases, names)?;
        let mut rows = Vec::new();
        for case in cases {
            let left = case.rows().filter(|(_, row)| filter.admits(row));
            rows.extend(left.map(|(variant, _)| (case, variant)));
        }
        let axes = match config.map.as_deref() {
            None => Axes::new(&config, cases, names)?,
            Some("track") => Axes::Track(TrackMap::new(&config, cases, &rows)?),
            Some(name) => {
                config.check_look(false)?;
                Axes::Map(MapFigure::new(name, &config, &rows)?)
            }
        };
        let [x, y] = match &axes {
            Axes::Map(map) => map.view.names().map(str::to_owned),
            Axes::Track(_) => ["x_m", "y_m"].map(str::to_owned),
            _ => [config.x.clone(), config.y.clone()],
        };
        if let Some(percent) = config.percentile {
            within("percentile", percent, 0.0..=100.0)?;
            if matches!(axes, Axes::Binned(_) | Axes::Epoch { .. }) {
                let problem = format!(
                    "cannot be drawn against {x:?}, only against a metric or a key such as \
                     \"snr_db\": remove it"
                );
                return Err(Invalid::new("percentile", problem));
            }
            if !matches!(axes, Axes::Key { .. } | Axes::Metric { .. }) {
                let problem = "needs a metric for `y`, and a key or a metric for `x`: remove it";
                return Err(Invalid::new("percentile", problem));
            }
        }
        let figure = Self { x, y, config, number, axes, filter };
        figure.config.check_look(figure.is_log_x())?;

        let mut rows = cases.iter().flat_map(Case::rows).map(|(_, row)| row);
        if let Axes::Key { path, .. } = &figure.axes
            && figure.is_log_x()
            && rows.any(|row| {
                figure.filter.admits(&row) && row.number_at(path).is_some_and(|x| x <= 0.0)
            })
        {
            let problem = format!(
                "cannot show `{}` at 0 or below: remove it, or those values with `where`",
                figure.x
            );
            return Err(Invalid::new("log_x", problem));
        }
        Ok(figure)
    }

    /// Whether the x axis is logarithmic. It is for `pilots` unless the study says otherwise.
    pub fn is_log_x(&self) -> bool {
        let is_of_pilots =
            matches!(self.axes, Axes::Metric { x: Quantity::Metric(Metric::Pilots), .. });
        self.config.log_x.unwrap_or(is_of_pilots)
    }

    /// Whether its curves are distribution functions.
    pub fn is_cdf(&self) -> bool {
        matches!(self.axes, Axes::Cdf(_))
    }

    /// If it is a map: the part of the site that it shows, and the name of its values. Those are a
    /// metric, `focus_db` for a beam, or `posterior_db` for a belief.
    pub fn map(&self) -> Option<(MapView, &str)> {
        self.map_config().map(|map| (map.view, map.quantity()))
    }

    pub(crate) fn map_config(&self) -> Option<&MapFigure> {
        if let Axes::Map(map) = &self.axes { Some(map) } else { None }
    }

    /// Whether it needs more of a row than its means.
    pub(crate) fn needs_records(&self) -> bool {
        self.keeps_values() || matches!(self.axes, Axes::Map(_) | Axes::Binned(_) | Axes::Track(_))
    }

    /// Whether it needs each tone's scores.
    pub(crate) fn needs_tones(&self) -> bool {
        matches!(self.axes, Axes::Binned(Binning { across: Across::Tones, .. }))
    }

    /// The most points that it keeps of one row.
    pub(crate) fn points_a_row(&self, case: &Case) -> usize {
        match &self.axes {
            Axes::Binned(Binning { across: Across::Time { .. }, count, .. }) => {
                case.conditions.steps().min(*count)
            }
            Axes::Binned(binning) => binning.count,
            Axes::Cdf(_) => case.records_a_row().min(MOST_POINTS),
            Axes::Track(_) => case.conditions.steps().min(MOST_WAYPOINTS),
            _ => 1,
        }
    }

    /// If it is a track: the number of the study's case on whose site it lies.
    pub fn tracked_case(&self) -> Option<usize> {
        if let Axes::Track(track) = self.axes { Some(track.case) } else { None }
    }

    /// A track's steps under each row that is left, with that row and its label.
    pub fn tracks<'a>(&self, results: &'a Results) -> Vec<(&'a Row, String, &'a [Record])> {
        let mut tracks = Vec::new();
        for row in &results.rows {
            if let Some(Gathered::Track(records)) = row.gathered.get(&self.number) {
                tracks.push((row, self.filter.label(row, None, &results.names), &records[..]));
            }
        }
        tracks
    }

    /// Whether it holds a value of each record while a case is scored.
    pub(crate) fn keeps_values(&self) -> bool {
        self.is_cdf() || self.config.percentile.is_some()
    }

    /// What takes in the records of a row of `case`, if it draws them.
    pub(crate) fn gatherer(&self, case: &Case, experiment: &Experiment) -> Option<Gatherer<'_>> {
        let steps = case.conditions.steps();
        Some(match &self.axes {
            Axes::Cdf(quantity)
            | Axes::Key { y: quantity, .. }
            | Axes::Metric { y: quantity, .. }
                if self.keeps_values() =>
            {
                let percentile = self.config.percentile;
                Gatherer::Values {
                    quantity,
                    percentile,
                    count: case.records_a_row(),
                    values: Vec::new(),
                }
            }
            Axes::Map(MapFigure { subject: MapSubject::Metric(quantity), view, .. }) => {
                Gatherer::Cells { quantity, view: *view, sums: vec![(0.0, 0.0); view.cells()] }
            }
            Axes::Binned(binning) => Gatherer::Bins(Bins::new(binning, experiment, steps)),
            Axes::Track(track) => {
                let stride = steps.div_ceil(MOST_WAYPOINTS);
                Gatherer::Track { trial: track.trial, stride, records: Vec::new() }
            }
            _ => return None,
        })
    }

    /// The percentile of y that it draws for a row, if it draws one.
    pub fn percentile_of(&self, row: &Row) -> Option<f64> {
        if let Gathered::Value(value) = row.gathered.get(&self.number)? {
            Some(*value)
        } else {
            None
        }
    }

    /// A map's pictures: one for each row that is left and has its metric, or those of one belief.
    pub fn panels(&self, results: &Results) -> Vec<PanelValues> {
        let mut all = Vec::new();
        for row in &results.rows {
            let Some(Gathered::Panels(panels)) = row.gathered.get(&self.number) else { continue };
            for mut panel in panels.iter().cloned() {
                if panel.title.is_empty() {
                    panel.title = self.filter.label(row, None, &results.names);
                }
                all.push(panel);
            }
        }
        all
    }

    /// One curve for each scheme variant that is left, in the study's order.
    pub fn curves(&self, results: &Results) -> Vec<Curve> {
        let mut parts = Vec::new();
        for row in &results.rows {
            let along = match &self.axes {
                Axes::Key { path, .. } => Some(path),
                Axes::Metric { .. } => cost_key(row),
                _ => None,
            };
            parts.push((row, self.filter.label(row, along, &results.names), self.points(row)));
        }
        if let Axes::Epoch { y } = self.axes {
            for own in &results.training {
                let scheme = self.filter.label(&own.row, None, &results.names);
                let point = (Some(own.number as f64), MeanEstimate::exact(y(&own.epoch)));
                parts.push((&own.row, format!("{scheme}, {} network", own.output), vec![point]));
            }
        }
        parts.retain(|(row, _, points)| self.filter.admits(row) && !points.is_empty());

        let mut curves: Vec<Curve> = Vec::new();
        let mut numbers = HashMap::new();
        for (row, label, points) in parts {
            let pilots = row.outcome.estimate(Metric::Pilots).map(|pilots| pilots.mean);
            let number = *numbers.entry(label.clone()).or_insert(curves.len());
            if let Some(curve) = curves.get_mut(number) {
                curve.points.extend(points);
                curve.pilots.extend(pilots);
            } else {
                let scheme = row.scheme.clone();
                let pilots = Vec::from_iter(pilots);
                curves.push(Curve { scheme, label, points, pilots, style: row.style });
            }
        }
        for curve in &mut curves {
            curve.points.sort_by(|a, b| a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0)));
        }
        curves
    }

    /// What one row adds to its curve.
    fn points(&self, row: &Row) -> Vec<(Option<f64>, MeanEstimate)> {
        let y_of = |y: &Quantity| match self.config.percentile {
            None => row.outcome.named(y.name()),
            Some(_) => self.percentile_of(row).map(MeanEstimate::exact),
        };
        match (&self.axes, row.gathered.get(&self.number)) {
            (Axes::Key { path, y }, _) => Vec::from_iter(y_of(y).map(|y| (row.number_at(path), y))),
            (Axes::Metric { x, y }, _) => {
                let point = row.outcome.named(x.name()).zip(y_of(y));
                Vec::from_iter(point.map(|(x, y)| (Some(x.mean), y)))
            }
            (_, Some(Gathered::Points(points))) => {
                points.iter().map(|&(x, y)| (Some(x), y)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The names of the metrics that it draws, the schemes' own among them.
    pub fn metrics(&self) -> Vec<&str> {
        match &self.axes {
            Axes::Metric { x, y } => vec![x.name(), y.name()],
            Axes::Key { y: quantity, .. }
            | Axes::Cdf(quantity)
            | Axes::Binned(Binning { quantity, .. })
            | Axes::Map(MapFigure { subject: MapSubject::Metric(quantity), .. }) => {
                vec![quantity.name()]
            }
            Axes::Map(_) | Axes::Track(_) | Axes::Epoch { .. } => Vec::new(),
        }
    }
}

/// The scheme's key that runs along a curve over a metric: its budget, or else its first list.
fn cost_key(row: &Row) -> Option<&String> {
    let varied = &row.variant.varied;
    varied.iter().find(|path| COST_KEYS.contains(&path.as_str())).or(varied.first())
}
