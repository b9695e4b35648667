//! The next probe: one beam that serves all users' aims.
//!
//! It starts as a random mixture of the targets' beams, and climbs Σ p·log(σ² + e²), where e is how far a
//! target's readings would lie from the mean ones. So it is wide while the posterior is wide and the
//! signal strong, and narrow where only a focused beam is heard.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::phasor;
use xlris_base::{add_scaled, argmax, dot, multiply};

use super::aim::{Aim, AimKind};
use super::model::PathModel;
use super::record::SentProbe;
use crate::aperture::ApertureSetting;

/// The steps of the climb.
const STEPS: usize = 2;
/// A probe steers clear of what this many before it in its round will tell.
const REMEMBERED_PROBES: usize = 7;

/// The probe for some `aims`, after the `earlier` probes of its round.
pub(crate) fn serving(
    model: &PathModel,
    mut aims: Vec<Aim>,
    earlier: &[SentProbe],
    rng: &mut ChaCha8Rng,
) -> SentProbe {
    let aperture = model.aperture();
    // A probe has one reach and one set of delays, and the neediest user's decide.
    let neediest = &aims[argmax(aims.iter().map(|aim| aim.need))];
    let reach = neediest.reach();
    let delays = delays(model, neediest, rng);
    aims.retain(|aim| aim.reach() == reach);
    if let Some(delays) = &delays {
        let mean = delays.iter().sum::<f32>() / reach as f32;
        let centred = || delays.iter().map(|delay| delay - mean).collect();
        let turns = model.tones.parts.disperse(vec![Complex32::ONE; reach], centred);
        for aim in aims.iter_mut().filter(|aim| aim.has_rivals()) {
            for target in &mut aim.targets {
                for (wave, turns) in target.waves.iter_mut().zip(&turns) {
                    multiply(wave, turns, 1.0);
                }
            }
        }
    }

    let mut setting = match &aims[..] {
        [aim] if !aim.has_rivals() => aperture.matched(&aim.targets[0].waves[0]),
        _ => {
            climbed(model, &aims, &earlier[earlier.len().saturating_sub(REMEMBERED_PROBES)..], rng)
        }
    };
    if let ([aim], [], None) = (&aims[..], earlier, &delays)
        && aim.kind == AimKind::Locate
    {
        setting = most_telling(model, aim, setting, rng);
    }
    let mut beam = aperture.beam(&setting);
    if let (Some(delays), Some(longest_s)) = (delays, aperture.alphabet.max_delay_s()) {
        let carrier_hz = model.tones.band.carrier_hz();
        let in_seconds = |&delay: &f32| (f64::from(delay) / carrier_hz).min(longest_s);
        beam = beam.with_delays(aperture.in_site_order(&delays).iter().map(in_seconds).collect());
    }
    SentProbe::new(
        model,
        beam,
        aims.iter().all(|aim| matches!(aim.kind, AimKind::Find | AimKind::Survey)),
    )
}

fn climbed(
    model: &PathModel,
    aims: &[Aim],
    earlier: &[SentProbe],
    rng: &mut ChaCha8Rng,
) -> ApertureSetting {
    let mut mixture = vec![Complex32::ZERO; aims[0].reach()];
    let mut all_told = Vec::with_capacity(aims.len());
    for aim in aims {
        for target in &aim.targets {
            let wave = &target.waves[rng.random_range(0..target.waves.len())];
            let amplitude = (aim.need * target.weight).sqrt();
            add_scaled(&mut mixture, phasor(rng.random::<f32>() - 0.5) * amplitude, wave);
        }
        let mut told = vec![0.0; aim.targets.len()];
        for probe in earlier.iter().filter(|probe| probe.excitation.len() == aim.reach()) {
            let forecasts = aim.forecasts(&probe.excitation);
            for (told, own) in told.iter_mut().zip(forecasts.chunks(aim.parts())) {
                *told += own.iter().map(|part| part.squared_distance).sum::<f32>();
            }
        }
        all_told.push(told);
    }
    let mut setting = model.aperture().matched(&mixture);
    for _ in 0..if model.tones.parts.count > 1 { 2 * STEPS } else { STEPS } {
        mixture.fill(Complex32::ZERO);
        for (aim, told) in aims.iter().zip(&all_told) {
            aim.add_slope(&mut mixture, &setting.excitation, told);
        }
        setting = model.aperture().matched(&mixture);
    }
    setting
}

/// The climb parts the targets in two, where a strong reading on a beam's flank would rank them all. So
/// its result is set against some beams that lie beside a few targets, each as wide as those are apart.
fn most_telling(
    model: &PathModel,
    aim: &Aim,
    climbed: ApertureSetting,
    rng: &mut ChaCha8Rng,
) -> ApertureSetting {
    const CANDIDATES: usize = 8;
    /// A beam is pushed aside by up to this rms phase, which is nearly to its first null.
    const LONGEST_PUSH: f64 = 1.5;
    let aperture = model.aperture();
    let mut best = (aim.confusion(&climbed.excitation), climbed);
    for _ in 0..CANDIDATES {
        let [mut source, other] =
            [0; 2].map(|_| aim.targets[rng.random_range(0..aim.targets.len())].source);
        let away = source.offset_from(&other);
        let scales = aperture.resolution.scales(&source);
        let apart = source.squared_phase_to(&other, scales).sqrt().max(1e-3);
        let push = rng.random_range(0.0..LONGEST_PUSH) / apart;
        for (coordinate, away) in source.coordinates.iter_mut().zip(away) {
            *coordinate += push * away;
        }
        // Out of focus, a beam is wider.
        source.coordinates[2] +=
            rng.random_range(0.0..LONGEST_PUSH) * (apart - 1.0).max(0.0) / scales[2];
        let setting = aperture.matched(&aperture.elements.response(&source, aim.reach()));
        let confusion = aim.confusion(&setting.excitation);
        if confusion < best.0 {
            best = (confusion, setting);
        }
    }
    best.1
}

/// Each element's true time delay in wavelengths, where the hardware has them. While the path may be
/// anywhere they fan the tones out, so that one pilot tells more. Later they gather the tones on it.
fn delays(model: &PathModel, aim: &Aim, rng: &mut ChaCha8Rng) -> Option<Vec<f32>> {
    let aperture = model.aperture();
    let longest = (aperture.alphabet.max_delay_s()? * model.tones.band.carrier_hz()) as f32;
    if aperture.window < aperture.len() || model.tones.len() == 1 {
        return None;
    }
    let heaviest = &aim.targets[argmax(aim.targets.iter().map(|target| target.weight))];
    let lengths = model.lengths(&heaviest.source, aim.reach());
    let mut delays: Vec<f32> = lengths.iter().map(|length| -length).collect();
    let [a, b] = [0; 2].map(|_| &aim.targets[rng.random_range(0..aim.targets.len())].source);
    if heaviest.weight < 0.1 {
        let [across, up, _] = a.offset_from(b).map(|offset| offset as f32);
        let places = aperture.elements.x.iter().zip(&aperture.elements.z);
        let along: Vec<f32> = places.map(|(x, z)| x * (across + 1e-6) + z * up).collect();
        let half = along.iter().fold(f32::MIN_POSITIVE, |half, along| half.max(along.abs()));
        let fan = (model.fan / model.tones.all.taps_a_wavelength) as f32;
        delays = along.iter().map(|along| 0.5 * fan * (along / half)).collect();
    }
    let least = delays.iter().copied().fold(f32::MAX, f32::min);
    let most = delays.iter().copied().fold(f32::MIN, f32::max);
    let scale = if most - least > longest { longest / (most - least) } else { 1.0 };
    Some(delays.iter().map(|delay| (delay - least) * scale).collect())
}

/// What a probe would read of one target, in one part of the band.
struct PredictedReading {
    response: Complex32,
    /// The derivative of the reading by the signal.
    turn: Complex32,
    /// The reading less the mean of all targets'.
    offset: Complex32,
    squared_distance: f32,
}

impl Aim<'_> {
    fn has_rivals(&self) -> bool {
        matches!(self.kind, AimKind::Find | AimKind::Locate)
    }

    fn parts(&self) -> usize {
        self.targets[0].waves.len()
    }

    /// Target by target.
    fn forecasts(&self, excitation: &[Complex32]) -> Vec<PredictedReading> {
        let known = self.beside.map_or(Complex32::ZERO, |fit| fit.signal(excitation));
        let mut forecasts = Vec::with_capacity(self.targets.len() * self.parts());
        let mut means = vec![Complex32::ZERO; self.parts()];
        for target in &self.targets {
            for (wave, mean) in target.waves.iter().zip(&mut means) {
                let response = dot(wave, excitation);
                let mut offset = known + target.direct + target.gain * response;
                let mut turn = Complex32::ONE;
                if !self.is_coherent {
                    turn = offset.conj() / offset.norm_sqr().sqrt().max(1e-20);
                    offset *= turn;
                }
                *mean += offset * target.weight;
                let squared_distance = target.gain_variance * response.norm_sqr();
                forecasts.push(PredictedReading { response, turn, offset, squared_distance });
            }
        }
        for (forecast, mean) in forecasts.iter_mut().zip(means.iter().cycle()) {
            forecast.offset -= mean;
            forecast.squared_distance += forecast.offset.norm_sqr();
        }
        forecasts
    }

    /// Σᵢ pᵢ·ln Σⱼ pⱼ·k(dᵢⱼ²), where d is the distance between two targets' readings over their noise, and
    /// k(d²) ≈ exp(−d²/2). Its negative is about the information in a probe.
    fn confusion(&self, excitation: &[Complex32]) -> f32 {
        let forecasts = self.forecasts(excitation);
        let each = || self.targets.iter().zip(forecasts.chunks(self.parts()));
        let mut sum = 0.0;
        for (target, own) in each() {
            let mut confused = 0.0;
            for (rival, others) in each() {
                let mut distance = 0.0;
                for (a, b) in own.iter().zip(others) {
                    let unsure = target.gain_variance
                        * (a.response.norm_sqr() + b.response.norm_sqr())
                        / 2.0;
                    distance += (a.offset - b.offset).norm_sqr()
                        / (target.noise + unsure).max(f32::MIN_POSITIVE);
                }
                confused += rival.weight / (1.0 + distance / 4.0).powi(2);
            }
            sum += target.weight * confused.ln();
        }
        sum
    }

    /// Adds the response whose matched beam points up the slope. Each target has been `told` an e².
    fn add_slope(&self, slope: &mut [Complex32], excitation: &[Complex32], told: &[f32]) {
        let forecasts = self.forecasts(excitation);
        let each = || self.targets.iter().zip(forecasts.chunks(self.parts()));
        let mut pulls = Vec::with_capacity(self.targets.len());
        // Moving one target's reading moves the mean too.
        let mut drifts = vec![Complex32::ZERO; self.parts()];
        for ((target, own), told) in each().zip(told) {
            let distance: f32 = own.iter().map(|part| part.squared_distance).sum();
            let pull = target.weight / (target.noise + told + distance).max(f32::MIN_POSITIVE);
            for (drift, part) in drifts.iter_mut().zip(own) {
                *drift += part.offset * pull;
            }
            pulls.push(pull);
        }
        for ((target, own), pull) in each().zip(pulls) {
            for ((wave, part), drift) in target.waves.iter().zip(own).zip(&drifts) {
                let apart = (part.offset * pull - drift * target.weight).conj() * target.gain;
                let unsure = part.response.conj() * target.gain_variance * pull;
                add_scaled(slope, (apart * part.turn + unsure) * self.need, wave);
            }
        }
    }
}
