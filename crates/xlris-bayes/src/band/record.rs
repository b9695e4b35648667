//! One user's probes, and their readings on every tone.

use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::{multiply, widen};
use xlris_link::{ReadingKind, Readings};

use super::hypotheses::{BandHypotheses, sum};
use crate::record::{MOST_RESPONSES, keep_latest};
use crate::table::CellResponses;

/// A pilot is kept within this factor of the first, so that its fourth powers fit `f32`.
const WIDEST_RATIO: f64 = 1e6;

/// The most probes that keep their rows, where one has so many `responses`.
pub(crate) fn most_rows(responses: usize) -> usize {
    const FEWEST: usize = 8;
    (MOST_RESPONSES / responses).max(FEWEST)
}

/// A probe that has been sent. It is cheap to clone, so that users can share it.
#[derive(Clone)]
pub(super) struct BandProbe {
    /// p, at the carrier.
    pub excitation: Arc<[Complex32]>,
    /// What the base station's hop and the elements' delays add to each path, in wavelengths.
    pub lags: Arc<[f32]>,
    /// The delay that all elements have beyond their lags, in taps.
    common_delay: f64,
    /// A probe that reaches beyond the window has none.
    pub row: Option<CellResponses>,
}

impl BandProbe {
    /// `delays` are those of the elements that it excites, in wavelengths.
    pub fn new(hypotheses: &BandHypotheses, excitation: Vec<Complex32>, delays: &[f32]) -> Self {
        let common = delays.iter().sum::<f32>() / delays.len() as f32;
        let centred: Vec<f32> = delays.iter().map(|delay| delay - common).collect();
        Self {
            excitation: excitation.into(),
            lags: sum(&centred, &hypotheses.incoming).into(),
            common_delay: f64::from(common) * hypotheses.tones.all.taps_a_wavelength,
            row: None,
        }
    }

    /// The same probe under other hypotheses of its site, without a row.
    pub fn moved(&self, from: &BandHypotheses, to: &BandHypotheses) -> Self {
        let changes = to.incoming.iter().zip(&from.incoming).map(|(to, from)| to - from);
        let lags = self.lags.iter().zip(changes).map(|(lag, change)| lag + change).collect();
        Self { lags, row: None, ..self.clone() }
    }

    /// Gives a round's last probes their rows, as far as those may be kept.
    pub fn add_rows(round: &mut [Self], hypotheses: &BandHypotheses) {
        let window = hypotheses.aperture().window;
        let within = round.iter_mut().rev().filter(|probe| probe.excitation.len() == window);
        for probe in within.take(Self::most_rows(hypotheses)) {
            probe.row = Some(hypotheses.row(&probe.excitation, &probe.lags));
        }
    }

    fn most_rows(hypotheses: &BandHypotheses) -> usize {
        most_rows(hypotheses.carrier.len() * hypotheses.tones.nodes.count)
    }
}

/// Everything that one user has heard.
#[derive(Default)]
pub(super) struct BandRecord {
    pub probes: Vec<BandProbe>,
    /// y, or |y| from a power meter, pilot by pilot. Its unit is the rms of the first that was not zero.
    pub readings: Vec<Complex32>,
    pub has_phase: bool,
    pub unit: f64,
}

impl BandRecord {
    /// K, the pilots.
    pub fn len(&self) -> usize {
        self.probes.len()
    }

    /// Takes in one round.
    pub fn add(
        &mut self,
        hypotheses: &BandHypotheses,
        probes: &[BandProbe],
        readings: &[Readings],
    ) {
        for (probe, pilot) in probes.iter().zip(readings) {
            self.has_phase = pilot.kind() == ReadingKind::Complex;
            let values = || (0..pilot.len()).map(|tone| widen(pilot.amplitude(tone)));
            let rms = (values().map(|y| y.norm_sqr()).sum::<f64>() / pilot.len() as f64).sqrt();
            if self.unit == 0.0 {
                self.unit = rms;
            }
            let unit = self.unit.max(rms / WIDEST_RATIO).max(f64::MIN_POSITIVE);
            let mut scaled: Vec<Complex32> = values()
                .map(|y| Complex32::new((y.re / unit) as f32, (y.im / unit) as f32))
                .collect();
            if self.has_phase {
                multiply(&mut scaled, &hypotheses.tones.all.ramp(-probe.common_delay), 1.0);
            }
            self.readings.extend(scaled);
            self.probes.push(probe.clone());
        }
        let rows = self.probes.iter_mut().map(|probe| &mut probe.row);
        keep_latest(rows, BandProbe::most_rows(hypotheses));
    }

    /// Whether the readings differ at all. If not, they tell nothing.
    pub fn varies(&self) -> bool {
        self.readings.iter().any(|reading| *reading != self.readings[0])
    }

    /// The most elements that a probe has excited.
    pub fn reach(&self) -> usize {
        self.probes.iter().map(|probe| probe.excitation.len()).max().unwrap_or(0)
    }
}
