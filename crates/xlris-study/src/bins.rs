//! Results by where the users really are, which no scheme is told, or by the tone.

use xlris_geometry::{Band, Layout, Point, Region, Span};
use xlris_sim::{Simulator, Users};

use crate::metric::{Metric, Metrics, Quantity};
use crate::record::Record;
use crate::statistics::{Estimate, GroupedSums};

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

    fn span_over(self, users: impl Iterator<Item = Point>) -> Span {
        let mut span = Span::between(f64::INFINITY, f64::NEG_INFINITY);
        for user in users {
            span = Span::between(span.low.min(self.of(user)), span.high.max(self.of(user)));
        }
        span
    }
}

/// What tells the bins apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Across {
    /// Equal ranges of a user's coordinate.
    Users(Coordinate),
    /// A bin for each tone of the band.
    Tones,
}

/// What a figure asks for: one metric in each of some bins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binning {
    pub across: Across,
    pub count: usize,
    /// Whether the bins are equal in ratio, and not in width.
    pub is_log: bool,
    pub quantity: Quantity,
}

/// A binning, laid over the users of one case.
pub(crate) struct Bins {
    pub binning: Binning,
    span: Span,
    band: Band,
}

impl Bins {
    /// The bins span a file's test users, or else the region that users are drawn from.
    pub fn new(binning: Binning, simulator: &Simulator, layout: &Layout) -> Self {
        let band = layout.surface().band();
        let Across::Users(coordinate) = binning.across else {
            return Self { binning, span: Span::at(0.0), band };
        };
        let mut span = match simulator.counts() {
            Some(counts) => {
                let users = (0..counts.test).filter_map(|row| simulator.test_position(row));
                coordinate.span_over(users)
            }
            None => coordinate.span_over(lattice_over(layout.region())),
        };
        if binning.is_log {
            span.low = span.low.max(LEAST_LOG_SHARE * span.high);
        }
        Self { binning, span, band }
    }

    pub fn empty_sums(&self) -> Vec<BinSums> {
        vec![BinSums::default(); self.binning.count]
    }

    /// Adds the users of one trial to their bins' `sums`. Those of one bin are one group.
    pub fn add_trial(&self, sums: &mut [BinSums], records: &[Record]) {
        let Across::Users(coordinate) = self.binning.across else { return };
        let mut placed = Vec::with_capacity(records.len());
        for record in records {
            let Some(position) = record.position else { continue };
            let value = record.value(&self.binning.quantity);
            if value.is_nan() {
                continue;
            }
            let place = coordinate.of(position);
            let bin = self.bin_of(place);
            sums[bin].places += place;
            placed.push((bin, value));
        }
        placed.sort_by_key(|(bin, _)| *bin);
        for group in placed.chunk_by(|a, b| a.0 == b.0) {
            let sum = group.iter().map(|(_, value)| value).sum();
            sums[group[0].0].values.add_group(sum, group.len());
        }
    }

    pub fn is_across_tones(&self) -> bool {
        self.binning.across == Across::Tones
    }

    /// Adds the metrics on each tone of one trial's users, who are one group. `steps` has each
    /// user's at each step, over the whole band.
    pub fn add_tones(&self, sums: &mut [BinSums], users: &[Vec<Metrics<f64>>], steps: &[Record]) {
        if !self.is_across_tones() {
            return;
        }
        let quantity = &self.binning.quantity;
        for (tone, (sums, frequency_hz)) in
            sums.iter_mut().zip(self.band.frequencies_hz()).enumerate()
        {
            let count = match *quantity {
                // These are the same on all tones, and some steps may have none.
                Quantity::Metric(Metric::PositionErrorM) | Quantity::Own(_) => {
                    sums.values.add_known(steps.iter().map(|own| own.value(quantity)))
                }
                Quantity::Metric(metric) => {
                    sums.values.add_known(users.iter().map(|tones| tones[tone][metric]))
                }
            };
            sums.places += count as f64 * frequency_hz / 1e9;
        }
    }

    /// A user beyond the span, as under `height_error_m`, counts in the bin at that end.
    fn bin_of(&self, place: f64) -> usize {
        let Span { low, high } = self.span;
        if self.span.length() <= LEAST_SPREAD * high.abs() {
            return 0;
        }
        let share = if self.binning.is_log {
            (place / low).ln() / (high / low).ln()
        } else {
            (place - low) / (high - low)
        };
        ((share * self.binning.count as f64) as usize).min(self.binning.count - 1)
    }
}

/// Points throughout a region, its corners and edges among them.
fn lattice_over(region: &Region) -> impl Iterator<Item = Point> {
    let side = REGION_STEPS + 1;
    (0..side.pow(3)).map(move |index| {
        let steps = [index % side, index / side % side, index / side / side];
        region.uniform_point(steps.map(|step| step as f64 / REGION_STEPS as f64))
    })
}

/// What one bin has gathered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BinSums {
    places: f64,
    values: GroupedSums,
}

impl BinSums {
    pub fn merge(&mut self, other: &Self) {
        self.places += other.places;
        self.values.merge(&other.values);
    }

    /// The mean coordinate of its users and their mean metric, unless it has none.
    pub fn point(&self) -> Option<(f64, Estimate)> {
        let estimate = self.values.estimate()?;
        Some((self.places / self.values.count(), estimate))
    }
}
