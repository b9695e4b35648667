//! The beam that a posterior calls for, and what is expected of it.

use num_complex::Complex32;
use xlris_base::{Matrix, add_scaled, argmax, dot, inner, power, widen};
use xlris_codebook::{best_beam, best_power};
use xlris_geometry::Point;
use xlris_link::{Belief, Estimate, Probe};

use crate::candidate::heaviest;
use crate::diffuse;
use crate::scan::CellDraw;
use crate::search::{KnownPaths, PathSearch};
use crate::unexplained::Unexplained;

/// The draws behind an answer, unless they would hold more than so many values.
const DRAWS: usize = 96;
const MOST_VALUES: usize = 1 << 20;
/// The codewords that are compared in full.
pub(crate) const SHORTLIST: usize = 8;
/// A share of the power that is not worth working out.
const NEGLIGIBLE: f64 = 0.001;
/// The model fits readings that it makes e to this power likelier than noise about a constant does.
pub(crate) const CONVINCING: f64 = 5.0;

/// The channel as far as it is known.
pub(crate) struct ChannelEstimate {
    /// The response that the beam should match, and the direct path beside it.
    response: Vec<Complex32>,
    direct: Complex32,
    /// Responses that stand for the posterior, with their weights.
    samples: Vec<(f32, Vec<Complex32>)>,
    /// The share of the best beam's power that it should get.
    pub efficiency: f64,
}

impl ChannelEstimate {
    pub fn new(search: &PathSearch) -> Self {
        let aperture = &search.hypotheses.aperture;
        let mut estimate = match &search.known {
            Some(known) => Self::of_paths(search, known),
            None => Self::of_cells(search),
        };
        estimate.direct -= aperture.parked_signal(&estimate.response);
        estimate
    }

    /// The posterior mean: the paths that have been found, and what is expected of one more.
    fn of_paths(search: &PathSearch, known: &KnownPaths) -> Self {
        let aperture = &search.hypotheses.aperture;
        let fit = &known.fit;
        let mut response = known.uncertainty.mean(fit, aperture.len());
        for (number, path) in fit.paths.iter().enumerate() {
            if path.reach() < aperture.len() {
                let gain = path.centred_gain()
                    * (-search.phase_variance(fit, number) / 2.0).exp().max(0.01);
                let whole = aperture.elements.response(&path.source(), aperture.len());
                let gain = Complex32::new(gain.re as f32, gain.im as f32);
                add_scaled(&mut response[path.reach()..], gain, &whole[path.reach()..]);
            }
        }
        let probability = search.next_path_probability();
        for draw in &search.draws {
            let source = &search.hypotheses.cell(draw.cell).source;
            let gain = draw.gain * draw.weight * probability;
            add_scaled(
                &mut response[..aperture.window],
                gain,
                &aperture.elements.response(source, aperture.window),
            );
        }
        if known.unexplained.loss * search.pilots() as f64 > NEGLIGIBLE * aperture.len() as f64 {
            let diffuse =
                diffuse::response(fit, &search.record, &known.unexplained, aperture.len());
            add_scaled(&mut response, Complex32::ONE, &diffuse);
        }
        Self {
            samples: vec![(1.0, response.clone())],
            response,
            direct: Complex32::new(fit.direct.re as f32, fit.direct.im as f32),
            efficiency: expected_of_paths(
                search,
                known,
                missing(search, known, known.unexplained.loss),
            ),
        }
    }

    /// Before any path is sure its phase is not, so the answer is the leading eigenvector of E[a·aᴴ].
    fn of_cells(search: &PathSearch) -> Self {
        let aperture = &search.hypotheses.aperture;
        let draws = search.scan.draws(DRAWS.min(MOST_VALUES / aperture.len()), 0.5);
        let sample = |draw: &CellDraw| {
            let source = &search.hypotheses.cell(draw.cell).source;
            (draw.weight, aperture.elements.response(source, aperture.len()))
        };
        let samples: Vec<_> = draws.iter().map(sample).collect();
        let (mut response, share) = principal(&samples);

        // The direct path is given the phase that it has, on average, against that response.
        let mut beat = Complex32::ZERO;
        let mut direct = 0.0;
        let mut gain = 0.0;
        for (draw, (_, sample)) in draws.iter().zip(&samples) {
            beat += draw.direct * (draw.gain * inner(&response, sample)).conj() * draw.weight;
            direct += draw.weight * draw.direct.norm();
            gain += draw.weight * draw.power().sqrt();
        }
        // Readings that hardly differ look like a direct path, which then says nothing of the phase.
        if search.scan.log_odds < 1.0 {
            direct = 0.0;
        }
        let scale = gain * (aperture.len() as f32).sqrt();
        for value in &mut response {
            *value *= scale;
        }
        let covered = aperture.window as f64 / aperture.len() as f64;
        let efficiency = f64::from(share) * covered * covered;
        Self { response, direct: Complex32::from_polar(direct, beat.arg()), samples, efficiency }
    }

    /// The best beam that the hardware has for it.
    pub fn beam(&self, search: &PathSearch) -> Probe {
        let aperture = &search.hypotheses.aperture;
        Probe::Beam(best_beam(&aperture.alphabet, &aperture.channel(&self.response), self.direct))
    }

    /// The channel in the readings' unit. Before any path is sure, its phase is open.
    pub fn reported(&self, search: &PathSearch) -> Estimate {
        let unit = search.record.unit() as f32;
        let channel: Vec<Complex32> =
            search.hypotheses.aperture.channel(&self.response).iter().map(|h| h * unit).collect();
        let has_phase = search.known.as_ref().is_some_and(|known| known.fit.is_coherent);
        Estimate::new(Matrix::new(channel.len(), channel), has_phase)
            .with_direct(vec![self.direct * unit])
    }

    /// The near codewords of the highest expected power, the best first.
    pub fn codewords(&self, search: &PathSearch) -> Vec<u32> {
        let hypotheses = search.hypotheses;
        let site = &hypotheses.site;
        let aperture = &hypotheses.aperture;
        // A focused codeword is chosen for its focus, as `gain` measures it.
        let counts_direct = site.has_own_codebook() && search.known.is_some();
        let direct = if counts_direct { self.direct } else { Complex32::ZERO };
        let channel = aperture.channel(&self.response);
        let shortlist = hypotheses.codewords().best(site, &channel, direct, SHORTLIST);
        let mut powers = Vec::with_capacity(shortlist.len());
        for &index in &shortlist {
            let excitation = aperture.lit(&site.beam(&Probe::near(index)));
            let power = |(weight, sample): &(f32, Vec<Complex32>)| {
                weight * (direct + dot(sample, &excitation)).norm_sqr()
            };
            powers.push(self.samples.iter().map(power).sum());
        }
        xlris_base::ranked(&powers, SHORTLIST).into_iter().map(|slot| shortlist[slot]).collect()
    }

    /// The power that a beam brings of this channel, over the best beam's.
    fn share_of(&self, search: &PathSearch, answer: &Probe) -> f64 {
        let aperture = &search.hypotheses.aperture;
        let channel = aperture.channel(&self.response);
        let signal = self.direct + search.hypotheses.site.beam(answer).response(&channel);
        let best = best_power(&aperture.alphabet, &channel, self.direct);
        (widen(signal).norm_sqr() / best.max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// What the search believes, if it gives this answer.
    pub fn belief(&self, search: &PathSearch, answer: &Probe) -> Belief {
        let mut efficiency = self.efficiency;
        if let Probe::Word(..) = answer {
            efficiency *= self.share_of(search, answer);
        }
        let log_evidence = search.log_evidence();
        let fits_model = search.known.is_some() && log_evidence > CONVINCING;
        if search.known.is_some() && !fits_model {
            // The paths may be noise, so they count by their probability at even odds.
            efficiency /= 1.0 + (-log_evidence).exp();
        }
        let position = if search.record.varies() { Some(position(search)) } else { None };
        Belief::new(efficiency, fits_model, log_evidence).at(position)
    }
}

/// The expected share of the best beam's power, if the paths found lack the share `missing` of it.
/// Beside a direct path, only the surface's part suffers.
pub(crate) fn expected_of_paths(search: &PathSearch, known: &KnownPaths, missing: f64) -> f64 {
    let fit = &known.fit;
    let mut loss = known.uncertainty.loss();
    for (number, path) in fit.paths.iter().enumerate() {
        if path.reach() < search.hypotheses.aperture.len() {
            loss += search.phase_variance(fit, number) * path.gain().norm_sqr() / fit.power();
        }
    }
    let kept = (1.0 - missing) / (1.0 + loss);
    let focused = fit.power().sqrt() * search.hypotheses.aperture.focused_amplitude;
    let direct = fit.sure_direct();
    ((direct + focused * kept.sqrt()) / (direct + focused)).powi(2)
}

/// The share of the power that is missing: an `unexplained` one less what the diffuse response
/// recovers, or that of the next path if that is more.
pub(crate) fn missing(search: &PathSearch, known: &KnownPaths, unexplained: f64) -> f64 {
    let sought = search.missing_share(known);
    (unexplained * (1.0 - recovered(search, known))).max(sought / (1.0 + sought))
}

/// The share of the diffuse response that the readings have measured.
fn recovered(search: &PathSearch, known: &KnownPaths) -> f64 {
    const PILOTS_A_PATH: usize = 8;
    let Unexplained { noise, power, .. } = known.unexplained;
    let freedom = if known.fit.is_coherent { 1.0 } else { 0.5 };
    // Finding the paths has used up readings too.
    let spare = search.pilots().saturating_sub(PILOTS_A_PATH * known.fit.paths.len());
    let measured = freedom * spare as f64 * power / (power + noise).max(f64::MIN_POSITIVE);
    measured / (measured + search.hypotheses.aperture.len() as f64)
}

/// The strongest path from the region, or else the strongest of all.
pub(crate) fn users_path(known: &KnownPaths) -> usize {
    /// What a path from outside counts for: an echo may be the stronger, but seldom by 10 dB.
    const OUTSIDE: f64 = 0.1;
    argmax(known.fit.paths.iter().map(|path| {
        (path.gain().norm_sqr() / known.fit.power() * (OUTSIDE + path.anchor.region_share)) as f32
    }))
}

/// The source of the user's path, or else the likeliest cell.
fn position(search: &PathSearch) -> Point {
    let aperture = &search.hypotheses.aperture;
    let Some(known) = &search.known else {
        return aperture.position(&search.hypotheses.cell(heaviest(&search.draws).cell).source);
    };
    let path = &known.fit.paths[users_path(known)];
    let mut source = path.source();
    source.coordinates[2] = source.coordinates[2].max(path.anchor.mean[2] / 4.0);
    aperture.position(&source)
}

/// The response of norm 1 whose beam gains most on average, and that mean as a share of a perfect focus.
fn principal(samples: &[(f32, Vec<Complex32>)]) -> (Vec<Complex32>, f32) {
    const STARTS: usize = 8;
    const ITERATIONS: usize = 2;
    let overlap = |response: &[Complex32]| -> f32 {
        samples.iter().map(|(weight, sample)| weight * inner(sample, response).norm_sqr()).sum()
    };
    // Starts that are spread over the posterior, so that the heaviest of several modes wins.
    let mut starts: Vec<usize> =
        (0..samples.len()).step_by(samples.len().div_ceil(STARTS)).collect();
    starts.push(argmax(samples.iter().map(|(weight, _)| *weight)));
    let start = starts[argmax(starts.iter().map(|&start| overlap(&samples[start].1)))];
    let mut response = samples[start].1.clone();
    for _ in 0..ITERATIONS {
        let mut next = vec![Complex32::ZERO; response.len()];
        for (weight, sample) in samples {
            add_scaled(&mut next, inner(sample, &response) * weight, sample);
        }
        let norm = power(&next).sqrt().max(1e-20);
        response = next.iter().map(|value| value / norm).collect();
    }
    let whole: f32 = samples.iter().map(|(weight, sample)| weight * power(sample)).sum();
    let share = overlap(&response) / whole.max(1e-20);
    (response, share)
}
