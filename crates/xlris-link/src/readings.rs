//! What a receiver answers.

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::{argmax, strongest};

/// What a receiver reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReadingKind {
    /// Amplitude and phase.
    #[default]
    Complex,
    /// Power alone.
    Power,
}

/// Readings of probes × tones, in an unknown linear unit. Each probe's tones lie side by side, and
/// a narrow band has one.
#[derive(Clone, Debug, PartialEq)]
pub enum Readings {
    /// y.
    Complex(Vec<Complex32>),
    /// |y|².
    Power(Vec<f32>),
}

impl Readings {
    /// What a receiver of this kind reports of the signals y.
    pub fn of(kind: ReadingKind, signals: Vec<Complex32>) -> Self {
        match kind {
            ReadingKind::Complex => Self::Complex(signals),
            ReadingKind::Power => Self::Power(signals.iter().map(Complex32::norm_sqr).collect()),
        }
    }

    /// One reading for each of so many `probes`: that of its only tone, or the mean power of several.
    pub fn over_band(self, probes: usize) -> Self {
        let tones = self.len() / probes.max(1);
        if tones <= 1 {
            return self;
        }
        let mean = |probe: usize| {
            let powers = (probe * tones..(probe + 1) * tones).map(|position| self.power(position));
            powers.sum::<f32>() / tones as f32
        };
        Self::Power((0..probes).map(mean).collect())
    }

    /// Adds later readings. If either has no phase, the whole has none.
    pub fn append(&mut self, later: &Self) {
        let powers =
            |of: &Self| (0..of.len()).map(|position| of.power(position)).collect::<Vec<_>>();
        match (&mut *self, later) {
            (Self::Complex(values), Self::Complex(more)) => values.extend(more),
            (Self::Power(values), _) => values.extend(powers(later)),
            (Self::Complex(_), Self::Power(more)) => {
                *self = Self::Power([&powers(self)[..], more].concat());
            }
        }
    }

    /// Cuts readings with each probe's `tones` side by side into those of each probe.
    pub fn by_probe(&self, tones: usize) -> Vec<Self> {
        match self {
            Self::Complex(values) => {
                values.chunks(tones).map(|probe| Self::Complex(probe.to_vec())).collect()
            }
            Self::Power(values) => {
                values.chunks(tones).map(|probe| Self::Power(probe.to_vec())).collect()
            }
        }
    }

    /// The number of readings.
    pub fn len(&self) -> usize {
        match self {
            Self::Complex(values) => values.len(),
            Self::Power(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether they have a phase.
    pub fn kind(&self) -> ReadingKind {
        match self {
            Self::Complex(_) => ReadingKind::Complex,
            Self::Power(_) => ReadingKind::Power,
        }
    }

    /// |y|² of one reading.
    pub fn power(&self, position: usize) -> f32 {
        match self {
            Self::Complex(values) => values[position].norm_sqr(),
            Self::Power(values) => values[position],
        }
    }

    /// y of one reading, or |y| where the phase is unknown.
    pub fn amplitude(&self, position: usize) -> Complex32 {
        match self {
            Self::Complex(values) => values[position],
            Self::Power(values) => values[position].sqrt().into(),
        }
    }

    /// The position of the first reading that no receiver can give: a negative power, or one that is
    /// not finite.
    pub fn first_impossible(&self) -> Option<usize> {
        // Whole rounds are tested without a branch first, since sweeps are long and nearly all pass.
        let is_power = |power: f32| (0.0..=f32::MAX).contains(&power);
        let all_possible = match self {
            Self::Complex(values) => {
                values.iter().fold(true, |all, y| all & is_power(y.norm_sqr()))
            }
            Self::Power(values) => values.iter().fold(true, |all, &power| all & is_power(power)),
        };
        if all_possible {
            return None;
        }
        (0..self.len()).find(|&position| !is_power(self.power(position)))
    }

    /// The position of the strongest reading.
    pub fn strongest(&self) -> usize {
        match self {
            Self::Complex(values) => strongest(values),
            Self::Power(values) => argmax(values.iter().copied()),
        }
    }
}
