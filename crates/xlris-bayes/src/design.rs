//! The next probes: beams that measure what costs the users most.
//!
//! To find a path, a probe starts as a random mixture of likely cells' beams, and climbs
//! Σ p·log(1 + e²), where e is how far a cell's reading would lie from the mean one, against the noise.
//! So it is wide while the posterior is wide and the signal strong, and narrow where only a focused
//! beam is heard. To refine the paths that have been found, it matches their costliest error.
//! What is left after a long search is no path, and random probes measure it best.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::phasor;
use xlris_base::{add_scaled, argmax, dot, power};

use crate::aperture::{Aperture, ApertureSetting};
use crate::fit::PathFit;
use crate::scan::CellDraw;
use crate::search::PathSearch;
use crate::tuning::TUNING;
use crate::uncertainty::Uncertainty;

/// The cells that a probe is designed for, and the steps that it climbs.
const DRAWS: usize = 72;
const ECHO_DRAWS: usize = 48;
const STEPS: usize = 2;
/// How much of an error is mixed into the channel's own beam: that puts the user on its flank.
const FLANK: f32 = 0.7;
/// A probe steers clear of what this many before it in its round will tell.
const REMEMBERED_PROBES: usize = 7;

/// `count` probes that serve all of `searches`.
pub(crate) fn next_round(
    aperture: &Aperture,
    searches: &[&PathSearch],
    count: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<ApertureSetting> {
    if searches.iter().all(|search| search.is_left_with_diffuse_rest()) {
        return (0..count).map(|_| surveying(aperture, rng)).collect();
    }
    let mut uncertainties: Vec<Option<Uncertainty>> = Vec::new();
    for search in searches {
        uncertainties.push(search.known.as_ref().map(|known| known.uncertainty.clone()));
    }
    let mut settings: Vec<ApertureSetting> = Vec::with_capacity(count);
    for _ in 0..count {
        let earlier = &settings[settings.len().saturating_sub(REMEMBERED_PROBES)..];
        let mut aims = Vec::with_capacity(searches.len());
        for (search, uncertainty) in searches.iter().zip(&mut uncertainties) {
            aims.push(Aim::new(search, uncertainty.as_mut(), earlier, rng));
        }
        // On a large surface a probe has one reach, and the neediest user's decides.
        let reach = aims[argmax(aims.iter().map(|aim| aim.need))].reach();
        aims.retain(|aim| aim.reach() == reach);
        settings.push(serving(aperture, &aims, rng));
    }
    settings
}

/// Random phases, which measure every element alike.
fn surveying(aperture: &Aperture, rng: &mut ChaCha8Rng) -> ApertureSetting {
    let response: Vec<Complex32> =
        (0..aperture.len()).map(|_| phasor(rng.random::<f32>() - 0.5)).collect();
    let mut setting = aperture.matched(&response);
    setting.is_exploring = true;
    setting
}

fn serving(aperture: &Aperture, aims: &[Aim], rng: &mut ChaCha8Rng) -> ApertureSetting {
    if let [Aim { fit: None, is_refining: true, responses, .. }] = aims {
        return aperture.matched(&responses[0]);
    }
    let mut mixture = vec![Complex32::ZERO; aims[0].reach()];
    for aim in aims {
        for (draw, response) in aim.draws.iter().zip(&aim.responses) {
            let amplitude = (aim.need * draw.weight).sqrt();
            add_scaled(&mut mixture, phasor(rng.random::<f32>() - 0.5) * amplitude, response);
        }
    }
    let mut setting = aperture.matched(&mixture);
    for _ in 0..STEPS {
        mixture.fill(Complex32::ZERO);
        for aim in aims {
            aim.add_slope(&mut mixture, &setting.excitation);
        }
        setting = aperture.matched(&mixture);
    }
    setting.is_exploring = !aims.iter().any(|aim| aim.is_refining);
    setting
}

/// What one user wants of a probe.
struct Aim<'a> {
    /// The share of its power that is at stake.
    need: f32,
    is_refining: bool,
    is_coherent: bool,
    /// The paths whose signal a new one beats with, where only the amplitude of the sum is read.
    fit: Option<&'a PathFit>,
    draws: Vec<CellDraw>,
    responses: Vec<Vec<Complex32>>,
    /// Each draw's e² from the round's earlier probes.
    told: Vec<f32>,
}

/// What a probe would read under one draw.
struct PredictedReading {
    response: Complex32,
    /// The derivative of the reading by the signal.
    turn: Complex32,
    /// The reading less the mean of all draws'.
    offset: Complex32,
    squared_distance: f32,
}

impl<'a> Aim<'a> {
    fn new(
        search: &'a PathSearch,
        uncertainty: Option<&mut Uncertainty>,
        earlier: &[ApertureSetting],
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let aperture = &search.hypotheses.aperture;
        let mut need = 1.0;
        if let (Some(known), Some(uncertainty)) = (&search.known, uncertainty) {
            need = (search.missing_share(known) as f32)
                .max((TUNING.leading_echo * known.unexplained.loss) as f32);
            let least =
                if search.is_growing(&known.fit) { 0.0 } else { TUNING.refining_worth * need };
            if let Some(aim) = Self::refining(aperture, &known.fit, uncertainty, least, rng) {
                return aim;
            }
        }
        let count = match &search.known {
            None => DRAWS,
            Some(_) if search.is_quiet() => ECHO_DRAWS / 2,
            Some(_) => ECHO_DRAWS,
        };
        let draws = search.scan.draws(count, rng.random());
        let response = |draw: &CellDraw| {
            aperture.elements.response(&search.hypotheses.cell(draw.cell).source, aperture.window)
        };
        let fit = search.known.as_ref().map(|known| &known.fit);
        let mut aim = Self {
            need: need.clamp(1e-6, 1.0),
            is_refining: false,
            is_coherent: search.scan.is_coherent(),
            fit: fit.filter(|fit| !fit.is_coherent),
            responses: draws.iter().map(response).collect(),
            told: vec![0.0; draws.len()],
            draws,
        };
        for setting in earlier.iter().filter(|setting| setting.excitation.len() == aperture.window)
        {
            let forecasts = aim.forecasts(&setting.excitation);
            for (told, forecast) in aim.told.iter_mut().zip(forecasts) {
                *told += forecast.squared_distance;
            }
        }
        aim
    }

    /// The aim at the costliest error, if its probe would remove more than the `least` loss.
    ///
    /// An amplitude shows an error only in its beat with a known signal, so the probe then matches
    /// the channel too, in phase with the direct path.
    fn refining(
        aperture: &Aperture,
        fit: &PathFit,
        uncertainty: &mut Uncertainty,
        least: f32,
        rng: &mut ChaCha8Rng,
    ) -> Option<Self> {
        let loss = uncertainty.loss() as f32;
        if loss < least {
            return None;
        }
        let reach = fit.paths.iter().map(|path| path.reach()).max()?;
        let mut target = uncertainty.largest(fit, reach, rng);
        if !fit.is_coherent {
            let side = if rng.random() { FLANK } else { -FLANK };
            let turn = Complex32::cis(-fit.direct.arg() as f32);
            let error = std::mem::replace(&mut target, vec![Complex32::ZERO; reach]);
            add_scaled(&mut target, turn, &uncertainty.mean(fit, reach));
            add_scaled(&mut target, turn * side, &error);
        }
        let sensitivities = fit.sensitivities(&aperture.matched(&target).excitation);
        if (uncertainty.value_of(&sensitivities) as f32) < least {
            return None;
        }
        uncertainty.anticipate(&sensitivities);

        let scale = (reach as f32 / power(&target).max(f32::MIN_POSITIVE)).sqrt();
        for value in &mut target {
            *value *= scale;
        }
        let draw = CellDraw {
            cell: 0,
            weight: 1.0,
            gain: Complex32::ZERO,
            gain_variance: loss * (fit.power() / fit.noise()) as f32 / TUNING.gain_interest,
            direct: Complex32::ZERO,
            noise: 1.0,
        };
        Some(Self {
            need: loss.clamp(1e-6, 1.0),
            is_refining: true,
            is_coherent: true,
            fit: None,
            draws: vec![draw],
            responses: vec![target],
            told: vec![0.0],
        })
    }

    fn reach(&self) -> usize {
        self.responses[0].len()
    }

    fn forecasts(&self, excitation: &[Complex32]) -> Vec<PredictedReading> {
        let known = self.fit.map_or(Complex32::ZERO, |fit| fit.signal(excitation));
        let mut forecasts = Vec::with_capacity(self.draws.len());
        let mut mean = Complex32::ZERO;
        for (draw, response) in self.draws.iter().zip(&self.responses) {
            let response = dot(response, excitation);
            let mut reading = known + draw.direct + draw.gain * response;
            let mut turn = Complex32::ONE;
            if !self.is_coherent {
                turn = reading.conj() / reading.norm_sqr().sqrt().max(1e-20);
                reading *= turn;
            }
            mean += reading * draw.weight;
            let squared_distance = TUNING.gain_interest * draw.gain_variance * response.norm_sqr();
            forecasts.push(PredictedReading { response, turn, offset: reading, squared_distance });
        }
        for forecast in &mut forecasts {
            forecast.offset -= mean;
            forecast.squared_distance += forecast.offset.norm_sqr();
        }
        forecasts
    }

    /// Adds the response whose matched beam points up the slope.
    fn add_slope(&self, slope: &mut [Complex32], excitation: &[Complex32]) {
        let forecasts = self.forecasts(excitation);
        let mut pulls = Vec::with_capacity(forecasts.len());
        // Moving one cell's reading moves the mean too.
        let mut drift = Complex32::ZERO;
        for ((draw, forecast), told) in self.draws.iter().zip(&forecasts).zip(&self.told) {
            let spread = draw.noise + told + forecast.squared_distance;
            let pull = draw.weight / spread;
            drift += forecast.offset * pull;
            pulls.push(pull);
        }
        for (number, (forecast, pull)) in forecasts.iter().zip(pulls).enumerate() {
            let draw = &self.draws[number];
            let apart = (forecast.offset * pull - drift * draw.weight).conj() * draw.gain;
            let unsure =
                forecast.response.conj() * TUNING.gain_interest * draw.gain_variance * pull;
            add_scaled(
                slope,
                (apart * forecast.turn + unsure) * self.need,
                &self.responses[number],
            );
        }
    }
}
