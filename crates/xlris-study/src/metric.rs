//! What is measured in each trial. A new metric is an entry of the list, and a line of `of_user`.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use xlris_geometry::Point;
use xlris_schemes::Cost;
use xlris_sim::Score;

use crate::{Conditions, MeanEstimate};

/// The share at which a loss in dB stops, so that one null does not make a mean infinite.
const LEAST_SHARE: f64 = 1e-10;
/// Single precision can tell no smaller error.
const LEAST_NMSE: f64 = 1e-15;
/// The best beam itself may read this far below the best, in single precision.
const ROUNDING_DB: f64 = 1e-4;

/// What a case must have for a metric to mean something.
enum Needs {
    Readings,
    Codebook,
    Channel,
    Positions,
    LinkBudget,
}

/// Makes [`Metric`] from one list: variant, column, need and axis label.
macro_rules! metrics {
    ($($(#[$doc:meta])* $variant:ident, $column:ident, $needs:expr, $label:literal;)*) => {
        /// What is measured in each trial.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* $variant,)*
        }

        impl Metric {
            /// In the order of the columns.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its column.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($column),)*
                }
            }

            /// What an axis calls it, with its unit.
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)*
                }
            }

            fn needs(self) -> Needs {
                match self {
                    $(Self::$variant => $needs,)*
                }
            }
        }
    };
}

metrics! {
    /// |y|² without noise, over the most that any beam of this hardware gives.
    Efficiency, efficiency, Needs::Readings, "efficiency (share of the best beam's power)";
    /// −10·log₁₀(efficiency), at most 100 dB.
    GapDb, gap_db, Needs::Readings, "gap to the best beam (dB)";
    /// |φᵀc|² / |w*ᵀc|², the paper's (43).
    Gain, gain, Needs::Codebook, "gain (share of the best codeword's power)";
    /// |φᵀc|² / N.
    Focus, focus, Needs::Channel, "focus (share of a perfect focus)";
    /// The share of users with a gain of at least −1 dB.
    Within1Db, within_1db, Needs::Codebook, "share of users within 1 dB of the best";
    /// log₂(1 + |y|²/σ²) in bit/s/Hz, or with |φᵀc|² for |y|² the paper's (42). With a precoder, log₂(1 + SINR).
    Rate, rate, Needs::Channel, "rate (bit/s/Hz)";
    /// max(0, 1 − (pilots + rounds · feedback slots) / T) · rate in bit/s/Hz, the paper's (44). Users
    /// who take turns each get their share of that.
    EffectiveRate, effective_rate, Needs::Channel, "effective rate (bit/s/Hz)";
    /// The effective rates of a trial's users together, in bit/s/Hz.
    SumRate, sum_rate, Needs::Channel, "sum rate (bit/s/Hz)";
    /// 10·log₁₀ |y|² without noise, in dBm.
    ReceivedDbm, received_dbm, Needs::LinkBudget, "received power (dBm)";
    /// Probes made.
    Pilots, pilots, Needs::Readings, "pilots";
    /// Batches of probes.
    Rounds, rounds, Needs::Readings, "rounds";
    /// −10·log₁₀(gain), at most 100 dB.
    LossDb, loss_db, Needs::Codebook, "loss against the best codeword (dB)";
    /// How far the user is from where the scheme believes, in metres. Only some schemes say.
    PositionErrorM, position_error_m, Needs::Positions, "position error (m)";
    /// The share of users whose rate is below `outage_below`.
    Outage, outage, Needs::Channel, "outage probability";
    /// The share of users within `success_gap_db` of the best beam, or else within `success_loss_db`
    /// of the best codeword.
    SuccessRate, success_rate, Needs::Readings, "success rate";
    /// 10·log₁₀(2^rate − 1), at least −100 dB. Users who take turns have no interference.
    SinrDb, sinr_db, Needs::Channel, "SINR (dB)";
    /// 10·log₁₀ of Σ‖ĥ − h‖² / Σ‖h‖² over the users. Only some schemes give an estimate.
    NmseDb, nmse_db, Needs::Channel, "NMSE (dB)";
    /// The Cramér–Rao bound on the position for the probes of a scheme that gives one, in metres.
    PositionBoundM, position_bound_m, Needs::Positions, "Cramér–Rao bound on the position (m)";
}

/// One `T` for each metric.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metrics<T>([T; Metric::ALL.len()]);

impl<T> Index<Metric> for Metrics<T> {
    type Output = T;

    fn index(&self, metric: Metric) -> &T {
        &self.0[metric as usize]
    }
}

impl<T> IndexMut<Metric> for Metrics<T> {
    fn index_mut(&mut self, metric: Metric) -> &mut T {
        &mut self.0[metric as usize]
    }
}

impl Metric {
    /// Those that some users or steps may lack. Their means are over all who have them.
    pub(crate) const POOLED: [Self; 3] = [Self::PositionErrorM, Self::NmseDb, Self::PositionBoundM];

    /// The metric of a column.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|metric| metric.name() == name)
    }

    /// The least and the most that it can be.
    pub fn bounds(self) -> (f64, f64) {
        use Metric::*;
        match self {
            Efficiency | Focus | Within1Db | Outage | SuccessRate => (0.0, 1.0),
            GapDb | Gain | Rate | EffectiveRate | SumRate | Pilots | Rounds | PositionErrorM
            | PositionBoundM => (0.0, f64::INFINITY),
            ReceivedDbm | LossDb | SinrDb | NmseDb => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    pub(crate) fn is_measured_under(self, conditions: &Conditions) -> bool {
        self.lack(conditions).is_none()
    }

    /// Why it is not measured under these conditions, and what to do about it.
    pub(crate) fn lack(self, conditions: &Conditions) -> Option<&'static str> {
        match self.needs() {
            Needs::Codebook if !conditions.has_codebook() => Some(
                "its grid is past the limit, so there is no codebook. Take \"efficiency\", or a \
                 larger `step_m`",
            ),
            Needs::Channel | Needs::Positions | Needs::LinkBudget
                if conditions.recording().is_some() =>
            {
                Some("a recording holds no channel. Take \"efficiency\" or \"gap_db\"")
            }
            Needs::LinkBudget if conditions.link_budget().is_none() => {
                Some("it has no link budget. Add a [scenario.link]")
            }
            _ => None,
        }
    }
}

/// What a figure draws of each record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quantity {
    Metric(Metric),
    /// What schemes [record](xlris_schemes::Link::record) under this name.
    Own(String),
}

impl Quantity {
    /// What is shown of the mean of the records' terms. That of the NMSE is a ratio, and is shown in dB.
    pub fn shown(&self, MeanEstimate { mean, ci95 }: MeanEstimate) -> MeanEstimate {
        if *self != Self::Metric(Metric::NmseDb) || mean.is_nan() {
            return MeanEstimate { mean, ci95 };
        }
        let slope = 10.0 / std::f64::consts::LN_10 / mean.max(LEAST_NMSE);
        MeanEstimate { mean: nmse_db(mean), ci95: ci95.map(|ci95| slope * ci95) }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Metric(metric) => metric.name(),
            Self::Own(name) => name,
        }
    }
}

impl<T> Metrics<T> {
    pub fn of(value: impl Fn(Metric) -> T) -> Self {
        Self(std::array::from_fn(|index| value(Metric::ALL[index])))
    }
}

impl Metrics<f64> {
    /// The equations are those of [`Metric`], with the SNR 1/σ² and the `cost` of the user's trial.
    /// A user who is served beside others has `sinrs`, on the tones of its score.
    pub fn of_user(
        conditions: &Conditions,
        snr_db: f64,
        cost: Cost,
        score: &Score,
        sinrs: Option<&[f64]>,
    ) -> Self {
        use Metric::*;
        let evaluation = conditions.evaluation();
        let gain = score.gain.unwrap_or(0.0);
        let gap_db = -decibels(score.efficiency);
        let loss_db = -decibels(gain);
        let rate = match sinrs {
            Some(sinrs) => {
                sinrs.iter().map(|sinr| (1.0 + sinr).log2()).sum::<f64>() / sinrs.len() as f64
            }
            None => score.rate(snr_db).unwrap_or(0.0),
        };
        let turns = if sinrs.is_some() { 1.0 } else { evaluation.user_count as f64 };
        let training_slots = cost.pilots as f64 + cost.rounds as f64 * evaluation.feedback_slots;
        let useful_share = (1.0 - training_slots / evaluation.coherence_slots).max(0.0);
        let noise_dbm = conditions.link_budget().map_or(0.0, |budget| budget.noise_dbm);
        Self::of(|metric| match metric {
            // Means and figures pass over a NaN.
            _ if !metric.is_measured_under(conditions) => f64::NAN,
            Efficiency => score.efficiency,
            GapDb => gap_db,
            Gain => gain,
            Focus => score.focus.unwrap_or(0.0),
            Within1Db => f64::from(loss_db <= 1.0),
            Rate => rate,
            EffectiveRate => useful_share * rate / turns,
            // A null stops 100 dB below the best beam, however far below the noise that is.
            ReceivedDbm => {
                noise_dbm + 10.0 * score.best_power.max(f64::MIN_POSITIVE).log10() - gap_db
            }
            Pilots => cost.pilots as f64,
            Rounds => cost.rounds as f64,
            LossDb => loss_db,
            Outage => f64::from(rate < evaluation.outage_below),
            SuccessRate => f64::from(evaluation.success_margin_db(gap_db, loss_db) >= -ROUNDING_DB),
            SinrDb => decibels(rate.exp2() - 1.0),
            // These need more than a score, and the caller fills them in.
            SumRate | PositionErrorM | NmseDb | PositionBoundM => f64::NAN,
        })
    }
}

pub(crate) fn position_error_m(estimate: Option<Point>, position: Option<Point>) -> Option<f64> {
    Some((in_front(estimate?) - in_front(position?)).norm())
}

/// A flat surface cannot tell its front from its back, so the two sides count as one.
pub(crate) fn in_front(point: Point) -> Point {
    Point { y: point.y.abs(), ..point }
}

pub(crate) fn nmse_db(ratio: f64) -> f64 {
    10.0 * ratio.max(LEAST_NMSE).log10()
}

fn decibels(ratio: f64) -> f64 {
    10.0 * ratio.max(LEAST_SHARE).log10()
}
