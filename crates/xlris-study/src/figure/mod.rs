//! A `[[figure]]`: which rows become which curves.

mod axes;
mod config;
mod curves;
mod filter;
mod map;
mod motion;

use xlris_base::{Invalid, within};

use self::axes::Axes;
pub use self::config::{FigureConfig, LegendConfig};
pub use self::curves::Curve;
use self::curves::{CurvePoint, Curves};
use self::filter::RowFilter;
pub(crate) use self::map::{MAX_PANELS, MapFigure, MapSubject};
use self::motion::{TRACK, track_map};
use crate::bins::{Across, Binning, Bins};
use crate::case::Case;
use crate::distribution::MOST_POINTS;
use crate::experiment::Experiment;
use crate::gather::{Gathered, Gatherer};
use crate::metric::{Metric, Quantity};
use crate::parameters::{KeyNames, SNR_DB, last_part};
use crate::results::{Results, Row, RowKeys};
use crate::statistics::MeanEstimate;
use crate::track::{MOST_WAYPOINTS, TrackLog, Waypoint};
use crate::view::{MapView, PanelValues};

/// The keys that set a scheme's pilots, along which its curve runs against a metric.
const COST_KEYS: [&str; 2] = ["scheme.budget", "scheme.every"];
/// The keys that take the SNR's place as the default axis, the likeliest first.
const LEVEL_KEYS: [&str; 4] = [
    "scenario.link.tx_power_dbm",
    "scenario.link.noise_dbm",
    "scenario.link.tx_gain_dbi",
    "scenario.link.rx_gain_dbi",
];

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
    number: usize,
    axes: Axes,
    filter: RowFilter,
}

impl Figure {
    /// The efficiency against the SNR or a link budget's list, or else against the pilots.
    pub(crate) fn of_efficiency(first_case: &Case) -> Self {
        let y = Quantity::Metric(Metric::Efficiency);
        let is_varied = |key: &&str| first_case.parameters.varied.iter().any(|path| path == key);
        let (x, axes) = if first_case.conditions.snrs().len() > 1 {
            (last_part(SNR_DB), Axes::Key { path: SNR_DB.to_owned(), y })
        } else if let Some(path) = LEVEL_KEYS.into_iter().find(is_varied) {
            (last_part(path), Axes::Key { path: path.to_owned(), y })
        } else {
            (Metric::Pilots.name(), Axes::Metric { x: Quantity::Metric(Metric::Pilots), y })
        };
        Self {
            x: x.to_owned(),
            y: Metric::Efficiency.name().to_owned(),
            config: FigureConfig::default(),
            number: 0,
            axes,
            filter: RowFilter::default(),
        }
    }

    pub(crate) fn new(
        number: usize,
        config: FigureConfig,
        cases: &[Case],
        names: &KeyNames,
    ) -> Result<Self, Invalid> {
        config.check_sort()?;
        let filter = RowFilter::new(&config.filter, cases, names)?;
        let mut x = config.x.clone();
        let mut y = config.y.clone();
        let axes = match &config.map {
            None => Axes::new(&config, cases, names)?,
            Some(name) if name == TRACK => {
                let left = |case: &Case| case.rows().filter(|(_, row)| filter.admits(row)).count();
                let rows: Vec<usize> = cases.iter().map(left).collect();
                [x, y] = ["x_m", "y_m"].map(str::to_owned);
                Axes::Track(track_map(&config, cases, &rows)?)
            }
            Some(name) => {
                let mut rows = Vec::new();
                for case in cases {
                    let left = case.rows().filter(|(_, row)| filter.admits(row));
                    rows.extend(left.map(|(variant, _)| (case, variant)));
                }
                config.check_look(false)?;
                let map = MapFigure::new(name, &config, &rows)?;
                [x, y] = map.view.names().map(str::to_owned);
                Axes::Map(map)
            }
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

        if let Axes::Key { path, .. } = &figure.axes
            && figure.is_log_x()
            && figure.rows(cases).any(|row| row.number_at(path).is_some_and(|x| x <= 0.0))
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

    pub(crate) fn number(&self) -> usize {
        self.number
    }

    /// Whether it needs more of a row than its means.
    pub(crate) fn needs_records(&self) -> bool {
        self.keeps_values() || matches!(self.axes, Axes::Map(_) | Axes::Binned(_) | Axes::Track(_))
    }

    /// Whether it needs each tone's scores.
    pub(crate) fn needs_tones(&self) -> bool {
        matches!(self.axes, Axes::Binned(Binning { across: Across::Tones, .. }))
    }

    /// Whether `where` leaves a row.
    pub(crate) fn shows(&self, row: &RowKeys) -> bool {
        self.filter.admits(row)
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

    /// A track's waypoints under each row that is left, with that row and its label.
    pub fn tracks<'a>(&self, results: &'a Results) -> Vec<(&'a Row, String, &'a [Waypoint])> {
        let mut tracks = Vec::new();
        for row in &results.rows {
            if let Some(Gathered::Track(waypoints)) = self.gathered(row) {
                let label = self.filter.label(&row.scheme, &row.keys, None, &results.names);
                tracks.push((row, label, &waypoints[..]));
            }
        }
        tracks
    }

    /// Whether it holds a value of each record while a case is scored.
    pub(crate) fn keeps_values(&self) -> bool {
        self.is_cdf() || self.config.percentile.is_some()
    }

    /// What takes in the records of a row of `case`, if it draws them.
    pub(crate) fn gatherer(&self, case: &Case, experiment: &Experiment) -> Option<Gatherer> {
        let steps = case.conditions.steps();
        let records = case.records_a_row();
        match &self.axes {
            Axes::Cdf(x) => Some(Gatherer::of_values(x, None, records)),
            Axes::Key { y, .. } | Axes::Metric { y, .. } => {
                Some(Gatherer::of_values(y, Some(self.config.percentile?), records))
            }
            Axes::Map(MapFigure { subject: MapSubject::Metric(quantity), view, .. }) => {
                Some(Gatherer::of_cells(quantity, *view))
            }
            Axes::Binned(binning) => Some(Gatherer::Bins(Bins::new(binning, experiment, steps))),
            Axes::Track(track) => Some(Gatherer::Track(TrackLog::new(track.trial, steps))),
            _ => None,
        }
    }

    fn gathered<'a>(&self, row: &'a Row) -> Option<&'a Gathered> {
        row.gathered.iter().find(|(number, _)| *number == self.number).map(|(_, own)| own)
    }

    /// A row's mean of `y`, or its percentile.
    fn y_of(&self, row: &Row, y: &Quantity) -> Option<MeanEstimate> {
        match self.config.percentile {
            None => row.outcome.of(y),
            Some(_) => Some(MeanEstimate { mean: self.percentile_of(row)?, ci95: None }),
        }
    }

    /// The percentile of y that it draws for a row, if it draws one.
    pub fn percentile_of(&self, row: &Row) -> Option<f64> {
        if let Some(&Gathered::Value(value)) = self.gathered(row) { Some(value) } else { None }
    }

    /// A map's pictures: one for each row that is left and has its metric, or those of one belief.
    pub fn panels(&self, results: &Results) -> Vec<PanelValues> {
        let mut all = Vec::new();
        for row in &results.rows {
            let Some(Gathered::Panels(panels)) = self.gathered(row) else { continue };
            for mut panel in panels.iter().cloned() {
                if panel.title.is_empty() {
                    panel.title = self.filter.label(&row.scheme, &row.keys, None, &results.names);
                }
                all.push(panel);
            }
        }
        all
    }

    /// The rows that `where` leaves.
    pub(crate) fn rows<'a>(&'a self, cases: &'a [Case]) -> impl Iterator<Item = RowKeys> + 'a {
        cases.iter().flat_map(Case::rows).map(|(_, row)| row).filter(|row| self.filter.admits(row))
    }

    /// One curve for each scheme variant that is left, in the study's order.
    pub fn curves(&self, results: &Results) -> Vec<Curve> {
        let mut curves = Curves::default();
        let label = |scheme, row, along| self.filter.label(scheme, row, along, &results.names);
        for row in results.rows.iter().filter(|row| self.filter.admits(&row.keys)) {
            let along = match &self.axes {
                Axes::Key { path, .. } => Some(path),
                Axes::Metric { .. } => cost_key(&row.keys),
                _ => None,
            };
            let label = label(&row.scheme, &row.keys, along);
            let pilots = row.outcome.estimate(Metric::Pilots).map(|pilots| pilots.mean);
            curves.add(&row.scheme, label, row.style(), pilots, self.points(row));
        }
        if let Axes::Epoch { y } = self.axes {
            for row in results.training.iter().filter(|row| self.filter.admits(&row.keys)) {
                let label =
                    format!("{}, {} network", label(&row.scheme, &row.keys, None), row.output);
                let point =
                    (Some(row.number as f64), MeanEstimate { mean: y(&row.epoch), ci95: None });
                curves.add(&row.scheme, label, row.keys.style, None, vec![point]);
            }
        }
        curves.finish(results)
    }

    /// What one row adds to its curve.
    fn points(&self, row: &Row) -> Vec<CurvePoint> {
        match (&self.axes, self.gathered(row)) {
            (Axes::Key { path, y }, _) => {
                Vec::from_iter(self.y_of(row, y).map(|y| (row.keys.number_at(path), y)))
            }
            (Axes::Metric { x, y }, _) => {
                let point = row.outcome.of(x).zip(self.y_of(row, y));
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
fn cost_key(row: &RowKeys) -> Option<&String> {
    let varied = &row.variant.varied;
    varied.iter().find(|path| COST_KEYS.contains(&path.as_str())).or(varied.first())
}
