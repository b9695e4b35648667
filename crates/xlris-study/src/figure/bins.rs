//! One row's results in bins: by where the users really are, by the time, or by the tone.

use xlris_geometry::{Band, Point, Region, Span};

use super::view::span_of;
use crate::metric::Quantity;
use crate::record::TrialScores;
use crate::statistics::GroupedSums;
use crate::{Experiment, MeanEstimate};

/// The steps along each axis at which a region is searched for a coordinate's ends.
const REGION_STEPS: usize = 32;
/// Logarithmic bins start no lower than this share of their upper end, since a region may reach 0.
const LEAST_LOG_SHARE: f64 = 1e-3;
/// Ends that differ by less than this share are one value, such as a fixed range.
const LEAST_SPREAD: f64 = 1e-9;

/// One number that says where a user is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coordinate {
    /// √(x² + y²), like a sector's `range_m`.
    Range,
    /// √(x² + y² + z²).
    Distance,
    /// atan2(x, y), like a sector's `angle_deg`.
    Angle,
}

impl Coordinate {
    pub const ALL: [Self; 3] = [Self::Range, Self::Distance, Self::Angle];

    /// As a figure's `x`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "user_range_m",
            Self::Distance => "user_distance_m",
            Self::Angle => "user_angle_deg",
        }
    }

    fn of(self, user: Point) -> f64 {
        match self {
            Self::Range => user.x.hypot(user.y),
            Self::Distance => user.norm(),
            Self::Angle => user.x.atan2(user.y).to_degrees(),
        }
    }
}

/// What tells the bins apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Across {
    /// Ranges of a user's coordinate, which are equal in width or else in ratio.
    Users { coordinate: Coordinate, is_log: bool },
    /// Runs of steps, counted in seconds or in steps. With a `trial`, only that episode counts.
    Time { is_in_seconds: bool, trial: Option<usize> },
    /// A bin for each tone of the band.
    Tones,
}

/// What a figure asks for: one metric in each of at most `count` bins.
#[derive(Clone, Debug)]
pub(crate) struct Binning {
    pub across: Across,
    pub count: usize,
    pub quantity: Quantity,
}

/// A binning, laid over one case.
#[derive(Clone)]
pub(crate) struct Bins {
    binning: Binning,
    /// Of the users' coordinate.
    span: Span,
    band: Option<Band>,
    steps_a_bin: usize,
    /// In each bin, the sum of x, and the values with those of one trial as one group.
    sums: Vec<(f64, GroupedSums)>,
}

impl Bins {
    /// Users' bins span a file's test users, or else the region that users are drawn from.
    pub fn new(binning: &Binning, experiment: &Experiment, steps: usize) -> Self {
        let geometry = experiment.site().geometry();
        let mut span = Span::at(0.0);
        if let (Across::Users { coordinate, is_log }, Some(site)) = (binning.across, geometry) {
            let lattice = || lattice_over(site.layout().region());
            let users = experiment.listed_positions().unwrap_or_else(lattice);
            span = span_of(users.into_iter().map(|user| coordinate.of(user)));
            if is_log {
                span.low = span.low.max(LEAST_LOG_SHARE * span.high);
            }
        }
        Self {
            binning: binning.clone(),
            span,
            band: geometry.map(|site| site.band()),
            steps_a_bin: steps.div_ceil(binning.count),
            sums: Vec::new(),
        }
    }

    /// A trial's values in one bin are one group, since they share its fading and its pilots.
    pub fn add(&mut self, trial: &TrialScores) {
        let mut values = self.placed(trial);
        values.sort_by_key(|(bin, ..)| *bin);
        for group in values.chunk_by(|a, b| a.0 == b.0) {
            let (bin, ..) = group[0];
            self.sums.resize(self.sums.len().max(bin + 1), Default::default());
            self.sums[bin].0 += group.iter().map(|(_, x, (_, weight))| x * weight).sum::<f64>();
            self.sums[bin].1.add_group(group.iter().map(|(.., term)| *term));
        }
    }

    /// The mean x and the mean metric of each bin that has values.
    pub fn points(&self) -> Vec<(f64, MeanEstimate)> {
        let point = |(x, sums): &(f64, GroupedSums)| {
            Some((x / sums.count(), self.binning.quantity.shown(sums.estimate()?)))
        };
        self.sums.iter().filter_map(point).collect()
    }

    /// Each of a trial's [terms](crate::Record::term), after its bin and its x.
    fn placed(&self, trial: &TrialScores) -> Vec<(usize, f64, (f64, f64))> {
        let TrialScores { records, tones } = trial;
        let quantity = &self.binning.quantity;
        let mut values = Vec::new();
        let mut add = |bin, x, term: Option<_>| values.extend(term.map(|own| (bin, x, own)));
        match self.binning.across {
            Across::Users { coordinate, is_log } => {
                for record in records {
                    let Some(x) = record.position.map(|user| coordinate.of(user)) else { continue };
                    add(self.bin_of(x, is_log), x, record.term(quantity));
                }
            }
            Across::Time { is_in_seconds, trial } => {
                for record in records.iter().filter(|own| trial.is_none_or(|it| it == own.trial)) {
                    let x = match record.time_s {
                        Some(time_s) if is_in_seconds => time_s,
                        _ => record.step as f64,
                    };
                    add(record.step / self.steps_a_bin, x, record.term(quantity));
                }
            }
            Across::Tones if tones.is_empty() => {}
            Across::Tones => {
                for (tone, hz) in self.band.into_iter().flat_map(Band::frequencies_hz).enumerate() {
                    let terms: Vec<Option<(f64, f64)>> = match *quantity {
                        Quantity::Metric(metric) if !tones[0][tone][metric].is_nan() => {
                            tones.iter().map(|user| Some((user[tone][metric], 1.0))).collect()
                        }
                        // A position, or a scheme's own metric, is the same on all tones.
                        _ => records.iter().map(|record| record.term(quantity)).collect(),
                    };
                    terms.into_iter().for_each(|term| add(tone, hz / 1e9, term));
                }
            }
        }
        values
    }

    /// A user beyond the span, as under `height_error_m`, counts in the bin at that end.
    fn bin_of(&self, place: f64, is_log: bool) -> usize {
        let Span { low, high } = self.span;
        if self.span.length() <= LEAST_SPREAD * high.abs() {
            return 0;
        }
        let share = if is_log {
            (place / low).ln() / (high / low).ln()
        } else {
            (place - low) / (high - low)
        };
        ((share * self.binning.count as f64) as usize).min(self.binning.count - 1)
    }
}

/// Points throughout a region, its corners and edges among them.
fn lattice_over(region: &Region) -> Vec<Point> {
    let shares = (0..=REGION_STEPS).map(|step| step as f64 / REGION_STEPS as f64);
    let lattice = itertools::iproduct!(shares.clone(), shares.clone(), shares);
    lattice.map(|shares| region.uniform_point(shares.into())).collect()
}
