//! One user's probes and readings.

use std::sync::{Arc, OnceLock};

use num_complex::Complex32;
use xlris_base::{energy, narrow, widen};
use xlris_codebook::Beam;
use xlris_link::{ReadingKind, Readings};

use super::model::PathModel;
use crate::table::CellResponses;

/// Readings are kept within this factor of the first, so that their fourth powers fit `f32`.
const WIDEST_RATIO: f64 = 1e6;

/// A probe as the search sees it. It is cheap to clone, so that users can share it.
#[derive(Clone)]
pub(crate) struct SentProbe {
    pub beam: Beam,
    /// p = (Γ − parked Γ) ⊙ f at the carrier, as far as the probe reaches.
    pub excitation: Arc<[Complex32]>,
    /// ‖p‖².
    pub power: f64,
    /// Over a band, each element's true time delay less their mean, in wavelengths.
    pub delays: Arc<[f32]>,
    /// That mean, in taps.
    pub common_delay: f64,
    /// Whether it looks for a new path, so that its reading is mostly what a fit leaves.
    pub is_exploring: bool,
    /// The number of the model that all this is under.
    model: usize,
    /// Each cell's response in each part of the band, once a user has asked for it.
    rows: OnceLock<Vec<CellResponses>>,
}

impl SentProbe {
    pub fn new(model: &PathModel, beam: Beam, is_exploring: bool) -> Self {
        let aperture = model.aperture();
        let excitation = aperture.excitation_of(&beam);
        let mut delays = Vec::new();
        let mut common = 0.0;
        if model.tones.len() > 1 {
            delays = vec![0.0; excitation.len()];
        }
        if let Some(delays_s) = beam.delays_s() {
            let carrier_hz = model.tones.band.carrier_hz();
            common = carrier_hz * delays_s.iter().sum::<f64>() / delays_s.len() as f64;
            for (delay, delay_s) in delays.iter_mut().zip(aperture.in_own_order(delays_s)) {
                *delay = (carrier_hz * delay_s - common) as f32;
            }
        }
        Self {
            beam,
            power: xlris_base::power(&excitation).into(),
            excitation: excitation.into(),
            delays: delays.into(),
            common_delay: common * model.tones.all.taps_a_wavelength,
            is_exploring,
            model: model.number,
            rows: OnceLock::new(),
        }
    }

    /// Each cell's response in each part of the band. A probe that reaches beyond the window has none.
    pub fn rows(&self, model: &PathModel) -> &[CellResponses] {
        if self.excitation.len() > model.aperture().window {
            return &[];
        }
        self.rows.get_or_init(|| model.rows(&self.excitation, &self.delays))
    }
}

/// Everything that one user has heard while it stood still.
#[derive(Clone, Default)]
pub(crate) struct Observations {
    pub probes: Vec<SentProbe>,
    /// y, or |y| from a power meter, with each pilot's tones side by side and without its probe's
    /// common delay.
    pub readings: Vec<Complex32>,
    pub has_phase: bool,
    /// The first pilot that a scan may use. Earlier ones would take too much memory.
    pub first_scanned: usize,
    /// The numbers of two pilots with the same probe.
    pub repeats: Vec<[usize; 2]>,
    /// The rms of the first pilot that was not zero, which is 1 among the `readings`.
    pub unit: f64,
}

impl Observations {
    /// K, the pilots.
    pub fn len(&self) -> usize {
        self.probes.len()
    }

    /// An empty record in the same unit.
    pub fn emptied(&self) -> Self {
        Self { has_phase: self.has_phase, unit: self.unit, ..Self::default() }
    }

    /// Takes in one round. Where its probes `are_scanned`, their rows are worked out at once, so that
    /// all users who hear them share those.
    pub fn add(
        &mut self,
        model: &PathModel,
        probes: &[SentProbe],
        readings: &[Readings],
        are_scanned: bool,
    ) {
        self.first_scanned = (self.len() + probes.len()).saturating_sub(model.most_rows());
        for (probe, pilot) in probes.iter().zip(readings) {
            self.has_phase = pilot.kind() == ReadingKind::Complex;
            let mut values: Vec<_> = (0..pilot.len()).map(|tone| pilot.amplitude(tone)).collect();
            let rms = (energy(&values) / values.len() as f64).sqrt();
            if self.unit == 0.0 {
                self.unit = rms;
            }
            let unit = self.unit.max(rms / WIDEST_RATIO).max(f64::MIN_POSITIVE);
            for value in &mut values {
                *value = narrow(widen(*value) / unit);
            }
            if self.has_phase {
                model.tones.delay(&mut values, -probe.common_delay);
            }
            self.readings.extend(values);

            if probe.model != model.number {
                self.push(SentProbe::new(model, probe.beam.clone(), probe.is_exploring));
                continue;
            }
            if are_scanned && self.len() >= self.first_scanned {
                probe.rows(model);
            }
            self.push(probe.clone());
        }
        for probe in &mut self.probes[..self.first_scanned] {
            probe.rows.take();
        }
    }

    fn push(&mut self, probe: SentProbe) {
        if let Some(same) = self.probes.iter().rposition(|earlier| earlier.beam == probe.beam) {
            self.repeats.push([same, self.len()]);
        }
        self.probes.push(probe);
    }

    /// The same readings under another model of the site.
    pub fn under(&self, model: &PathModel) -> Self {
        let seen =
            |probe: &SentProbe| SentProbe::new(model, probe.beam.clone(), probe.is_exploring);
        Self { probes: self.probes.iter().map(seen).collect(), ..self.clone() }
    }

    /// Whether the readings differ at all. If not, they tell nothing.
    pub fn varies(&self) -> bool {
        self.readings.iter().any(|reading| *reading != self.readings[0])
    }
}
