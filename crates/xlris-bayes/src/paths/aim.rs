//! What one user wants of the next probe: to find a path, to refine the known ones, or to survey what
//! is no path.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::complex_normal;
use xlris_base::simd::phasor;
use xlris_base::{add_scaled, power};

use super::fit::PathFit;
use super::noise::Phases;
use super::place_scan::PlaceDraw;
use super::state::{KnownPaths, PathState};
use super::uncertainty::Uncertainty;
use crate::source::Source;
use crate::tuning;

/// The cells that a probe for a first path is designed for, and for a later one.
const DRAWS: usize = 72;
const ECHO_DRAWS: usize = 40;
/// Fewer are drawn where their waves would hold more values than this.
pub(crate) const MOST_WAVE_VALUES: usize = 1 << 21;

/// One of the channels that a probe should tell apart.
pub(crate) struct ProbeTarget {
    pub source: Source,
    /// The targets' weights sum to 1.
    pub weight: f32,
    /// α, the variance that is worth learning of it, d and σ².
    pub gain: Complex32,
    pub gain_variance: f32,
    pub direct: Complex32,
    pub noise: f32,
    /// Its response in each part of the band.
    pub waves: Vec<Vec<Complex32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AimKind {
    /// The probe should tell the targets apart.
    Find,
    /// The same, where they are places of a path that is known.
    Locate,
    /// It should match the only target, which is an error of the known paths.
    Refine,
    /// It should match the only target, which is random.
    Survey,
}

pub(crate) struct Aim<'a> {
    pub kind: AimKind,
    /// The share of the user's power that is at stake.
    pub need: f32,
    pub targets: Vec<ProbeTarget>,
    pub is_coherent: bool,
    /// The paths that a target beats with, where only the amplitude of the sum is read.
    pub beside: Option<&'a PathFit>,
}

impl PathState<'_> {
    /// The share of the power that finding one more path would win.
    pub fn finding_need(&self, known: &KnownPaths) -> f64 {
        self.next_path_share(known).max(tuning::LEADING_ECHO * self.missing.share())
    }

    /// Whichever aim is worth most. The round's earlier probes have left so much `uncertainty`.
    pub fn aim(&self, uncertainty: Option<&mut Uncertainty>, rng: &mut ChaCha8Rng) -> Aim<'_> {
        let (Some(known), Some(uncertainty)) = (&self.known, uncertainty) else {
            // A coarse meter reads all beams near a known user alike, and only another shows its scale.
            if self.record.len() > 1 && !self.record.varies() {
                return self.surveying(1.0, rng);
            }
            return self.finding(1.0, DRAWS, rng);
        };
        let fit = &known.fit;
        let aperture = self.model.aperture();
        let need = self.finding_need(known);
        // A path that has yet to reach the whole surface gains from any refinement.
        let is_growing = fit.paths[fit.strongest()].reach() < aperture.len();
        let least = if is_growing { 0.0 } else { tuning::REFINING_WORTH * need };
        if let Some(aim) = self.refining(fit, uncertainty, fit.phases.is_coherent(), least, rng) {
            return aim;
        }
        if need < tuning::SETTLED && rng.random() {
            return estimating(fit, need, rng);
        }
        // After K pilots, one more finds about 1/K of the leading echo. A random one measures 1/N of all
        // that is missing, as far as it hears that.
        let surveyed = self.missing.heard() / aperture.len() as f64;
        if fit.phases.is_coherent()
            && aperture.window == aperture.len()
            && surveyed * self.record.len() as f64 > tuning::LEADING_ECHO
        {
            return self.surveying(need, rng);
        }
        self.finding(need, ECHO_DRAWS, rng)
    }

    /// Random phases over the window, which measure all directions and all elements alike.
    pub fn surveying(&self, need: f64, rng: &mut ChaCha8Rng) -> Aim<'static> {
        let wave =
            (0..self.model.aperture().window).map(|_| phasor(rng.random::<f32>() - 0.5)).collect();
        Aim::at(AimKind::Survey, need, Source::default(), wave)
    }

    /// The aim at so many `draws` of the scan.
    pub fn finding(&self, need: f64, draws: usize, rng: &mut ChaCha8Rng) -> Aim<'_> {
        let model = self.model;
        let window = model.aperture().window;
        let most = MOST_WAVE_VALUES / (window * model.tones.parts.count);
        let draws = draws.min(most.max(8));
        let need = need.clamp(1e-6, 1.0) as f32;
        let mut targets = Vec::new();
        // A place of the map stands for a whole channel, so the probe parts places by their echoes too.
        if let Some(places) = &self.places {
            let count = (places.share * draws as f32).round() as usize;
            let place_draws = places.draws(&self.scan, count, rng);
            let waves = PlaceDraw::waves(&place_draws, model, window, tuning::GAIN_INTEREST);
            for (draw, waves) in place_draws.iter().zip(waves) {
                targets.push(ProbeTarget {
                    source: draw.strongest(model),
                    weight: (draws as f32).recip(),
                    gain: Complex32::ONE,
                    gain_variance: 0.0,
                    direct: Complex32::ZERO,
                    noise: draw.noise,
                    waves,
                });
            }
        }
        let cells = (draws - targets.len()).max(1);
        for draw in self.scan.draws(cells, rng.random()) {
            let source = model.hypotheses.cell(draw.cell).source;
            targets.push(ProbeTarget {
                source,
                weight: draw.weight * cells as f32 / draws as f32,
                gain: draw.gain,
                gain_variance: tuning::GAIN_INTEREST * draw.gain_variance,
                direct: draw.direct,
                noise: draw.noise,
                waves: model.waves(&source, window, &model.tones.parts),
            });
        }
        let is_coherent = self.scan.is_coherent();
        let fit = self.known.as_ref().map(|known| &known.fit);
        let beside = if is_coherent { None } else { fit };
        Aim { kind: AimKind::Find, need, targets, is_coherent, beside }
    }

    /// The aim at the costliest error, if its probe would remove more than the `least` loss.
    ///
    /// A reading whose phase is open shows an error only in its beat with a known signal. The probe
    /// then matches the channel too, in phase with the direct path, which puts the user on its flank.
    pub fn refining(
        &self,
        fit: &PathFit,
        uncertainty: &mut Uncertainty,
        has_phase: bool,
        least: f64,
        rng: &mut ChaCha8Rng,
    ) -> Option<Aim<'static>> {
        let loss = uncertainty.loss();
        if loss < least {
            return None;
        }
        let error = uncertainty.largest(has_phase, rng);
        // A probe that matches an error of the share L of ‖h‖² reads it at L times the focused SNR. On
        // the flank it reads one real value, with a part of its power and beside the signal's own error.
        let focused = uncertainty.power * self.model.aperture().focused_amplitude.powi(2);
        let noise = fit.noise.taps[0] / self.model.tones.len() as f64;
        let flank = f64::from(tuning::FLANK).powi(2);
        let snr = match (has_phase, fit.phases) {
            (true, _) => error.loss * focused / noise,
            (false, Phases::Absent) => {
                error.loss * flank * focused / (noise + fit.noise.relative * focused)
            }
            (false, _) => error.loss * flank * focused / noise,
        };
        let share = snr / (1.0 + snr);
        if share * error.loss < least {
            return None;
        }
        let reach = fit.paths.iter().map(|path| path.reach()).max()?;
        let mut wave = uncertainty.shape(&error, fit, reach);
        if !has_phase {
            let side = if rng.random() { tuning::FLANK } else { -tuning::FLANK };
            let turn = Complex32::cis(-uncertainty.direct.value.arg() as f32);
            let shape = std::mem::replace(&mut wave, vec![Complex32::ZERO; reach]);
            add_scaled(&mut wave, turn, &uncertainty.mean(fit, reach));
            add_scaled(&mut wave, turn * side, &shape);
        }
        uncertainty.anticipate(&error, share);
        let mut aim = Aim::at(AimKind::Refine, loss, fit.paths[fit.strongest()].source, wave);
        aim.targets[0].gain_variance = (loss * uncertainty.power / noise) as f32;
        Some(aim)
    }
}

/// The aim at the gain and the source of any one path. It serves the estimate of the channel, which
/// also needs the paths that add nothing to the beam.
fn estimating(fit: &PathFit, need: f64, rng: &mut ChaCha8Rng) -> Aim<'static> {
    let path = &fit.paths[rng.random_range(0..fit.paths.len())];
    let mut wave = vec![Complex32::ZERO; path.reach()];
    for vector in path.basis.vectors.rows() {
        let norm = power(vector).sqrt().max(f32::EPSILON);
        add_scaled(&mut wave, complex_normal(rng) / norm, vector);
    }
    Aim::at(AimKind::Refine, need, path.source, wave)
}

impl Aim<'_> {
    /// The aim at one `wave`, which is scaled like a path's.
    fn at(kind: AimKind, need: f64, source: Source, mut wave: Vec<Complex32>) -> Self {
        let scale = (wave.len() as f32 / power(&wave).max(f32::MIN_POSITIVE)).sqrt().min(1e18);
        for value in &mut wave {
            *value *= scale;
        }
        let target = ProbeTarget {
            source,
            weight: 1.0,
            gain: Complex32::ZERO,
            gain_variance: 1.0,
            direct: Complex32::ZERO,
            noise: 1.0,
            waves: vec![wave],
        };
        let need = need.clamp(1e-6, 1.0) as f32;
        Self { kind, need, targets: vec![target], is_coherent: true, beside: None }
    }

    /// The elements that its probe should excite.
    pub fn reach(&self) -> usize {
        self.targets[0].waves[0].len()
    }
}
