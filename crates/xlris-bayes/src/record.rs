//! One user's probes and readings.

use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use xlris_base::widen;
use xlris_link::{ReadingKind, Readings};

use crate::hypotheses::Hypotheses;
use crate::table::CellResponses;

/// The most responses of cells that a user keeps, at 8 bytes each. Older probes still count in the fit.
pub(crate) const MOST_RESPONSES: usize = 1 << 25;
/// Readings are kept within this factor of the first, so that their fourth powers fit `f32`.
const WIDEST_RATIO: f64 = 1e7;

/// A probe counts as repeated if it is one of the last so many.
const RECENT_PROBES: usize = 16;

/// A probe that has been sent. It is cheap to clone, so that users can share it.
#[derive(Clone)]
pub(crate) struct SentProbe {
    pub excitation: Arc<[Complex32]>,
    /// A probe that reaches beyond the window has none.
    pub row: Option<CellResponses>,
}

impl SentProbe {
    pub fn new(hypotheses: &Hypotheses, excitation: Vec<Complex32>) -> Self {
        let mut row = None;
        if excitation.len() == hypotheses.aperture.window {
            row = Some(hypotheses.row(&excitation));
        }
        Self { excitation: excitation.into(), row }
    }

    /// Adds a probe to a round, with a row unless the round has as many as may be kept.
    pub fn push(round: &mut Vec<Self>, hypotheses: &Hypotheses, excitation: Vec<Complex32>) {
        if round.len() < Self::most_rows(hypotheses) {
            round.push(Self::new(hypotheses, excitation));
        } else {
            round.push(Self { excitation: excitation.into(), row: None });
        }
    }

    /// The most probes that keep their rows.
    fn most_rows(hypotheses: &Hypotheses) -> usize {
        MOST_RESPONSES / hypotheses.len()
    }
}

/// Everything that one user has heard.
#[derive(Default)]
pub(crate) struct Observations {
    pub probes: Vec<SentProbe>,
    /// y, or |y| from a power meter, in units of the first that was not zero.
    pub readings: Vec<Complex32>,
    pub has_phase: bool,
    /// The numbers of two readings of the same probe.
    pub repeats: Vec<[usize; 2]>,
    unit: f64,
}

impl Observations {
    pub fn unit(&self) -> f64 {
        self.unit
    }

    pub fn len(&self) -> usize {
        self.readings.len()
    }

    /// Takes in one round.
    pub fn add(&mut self, hypotheses: &Hypotheses, probes: &[SentProbe], readings: &Readings) {
        self.has_phase = readings.kind() == ReadingKind::Complex;
        for position in 0..readings.len() {
            let reading = widen(readings.amplitude(position));
            if self.unit == 0.0 {
                self.unit = reading.norm();
            }
            let Complex64 { re, im } =
                reading / self.unit.max(reading.norm() / WIDEST_RATIO).max(1e-300);
            self.readings.push(Complex32::new(re as f32, im as f32));
        }
        for probe in probes {
            let count = self.probes.len();
            let mut recent = (count.saturating_sub(RECENT_PROBES)..count).rev();
            if let Some(same) = recent.find(|&k| self.probes[k].excitation == probe.excitation) {
                self.repeats.push([same, count]);
            }
            self.probes.push(probe.clone());
        }
        let rows = self.probes.iter_mut().map(|probe| &mut probe.row);
        keep_latest(rows, SentProbe::most_rows(hypotheses));
    }

    /// Whether the readings differ at all. If not, they tell nothing.
    pub fn varies(&self) -> bool {
        self.readings.iter().any(|reading| *reading != self.readings[0])
    }
}

/// Forgets all but the last `most` of some probes' rows.
pub(crate) fn keep_latest<'a>(
    rows: impl DoubleEndedIterator<Item = &'a mut Option<CellResponses>>,
    most: usize,
) {
    for row in rows.rev().filter(|row| row.is_some()).skip(most) {
        *row = None;
    }
}
