//! Compressed sensing: random probes, and the few paths that explain their readings.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::unit_phasor;
use xlris_base::{Invalid, Matrix, add_scaled, argmax, dot, inner, power, within};
use xlris_codebook::{Beam, PolarPoint, best_beam};
use xlris_link::{Link, Probe, ReadingKind, Result, Scheme, SchemeMemory};

use super::pattern::{amplitude_match, coherent_match, scaled};
use crate::search::Polar;

const MAX_BUDGET: usize = 4096;
const MAX_PATHS: usize = 64;
/// The most atoms × elements. Each is multiplied by every probe once, when the scheme is built.
const MAX_WEIGHTS: f64 = (1u64 << 33) as f64;
/// Atoms that are held at a time while that is done.
const ATOMS_A_BLOCK: usize = 128;
/// Random patterns are nearly orthogonal, so that Gauss–Seidel sweeps soon reach least squares.
const SWEEPS: usize = 16;
/// The chance that noise passes for a path, as far as the atoms alone go.
const FALSE_ALARM: f32 = 0.2;
/// The prior odds that a receiver which reports a phase holds it through a round.
const STABLE_ODDS: f32 = 20.0;

/// How [`Omp`] works.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OmpConfig {
    /// The probes, which are sent in one round.
    pub budget: usize,
    /// The most paths. It stops sooner where the next is no better than one that noise would give.
    pub paths: usize,
    /// Move each path off the codebook's grid.
    pub off_grid: bool,
}

impl Default for OmpConfig {
    fn default() -> Self {
        Self { budget: 64, paths: 16, off_grid: true }
    }
}

impl OmpConfig {
    /// Refuses impossible values, and a codebook that would take too long to prepare.
    pub fn check(&self, polar: &Polar) -> std::result::Result<(), Invalid> {
        within("budget", self.budget, 1..=MAX_BUDGET)?;
        within("paths", self.paths, 1..=MAX_PATHS)?;
        let weights = Omp::atoms(polar) as f64 * polar.site.elements() as f64;
        if weights > MAX_WEIGHTS {
            let problem = format!(
                "gives a dictionary of {weights:.1e} weights, and the limit is {MAX_WEIGHTS:.1e}: \
                 lower `oversampling`, raise `beta` or `min_range_m`, or narrow the `coverage`"
            );
            return Err(Invalid::new("oversampling", problem));
        }
        Ok(())
    }
}

/// Orthogonal matching pursuit over the polar codebook: Cui and Dai, arXiv 2108.07581.
///
/// With the probes as rows of Φ, it fits y = d + Σₗ αₗ·Φ·(f ⊙ a(pₗ)) by adding the path that explains
/// most of what is left. Readings without a phase do not add up, and give a single path. So do
/// those whose phase wanders from pilot to pilot, which it tells by the two models' likelihoods.
#[derive(Clone, Debug)]
pub struct Omp {
    polar: Polar,
    config: OmpConfig,
    probes: Vec<Probe>,
    /// Φ.
    coefficients: Matrix,
    illumination: Vec<Complex32>,
    atoms: Vec<PolarPoint>,
    /// The first so many atoms are the users' own. The first path is sought among them alone, which
    /// gives noise fewer chances.
    own_atoms: usize,
    /// A row for each atom.
    patterns: Matrix,
}

/// One term of the fit. The direct path has no place, and every probe reads it alike.
struct Term {
    place: Option<PolarPoint>,
    pattern: Vec<Complex32>,
    gain: Complex32,
}

impl Omp {
    /// The size of its dictionary.
    pub fn atoms(polar: &Polar) -> usize {
        polar.beams() + polar.narrowed().map_or(0, |own| own.beams())
    }

    /// Draws the probes that every user gets.
    pub fn new(
        polar: Polar,
        config: OmpConfig,
        rng: &mut ChaCha8Rng,
    ) -> std::result::Result<Self, Invalid> {
        config.check(&polar)?;
        let site = &polar.site;
        let mut beams = Vec::with_capacity(config.budget);
        for _ in 0..config.budget {
            let phases = (0..site.elements()).map(|_| unit_phasor(rng)).collect();
            beams.push(site.alphabet().round(&Beam::phase_of(phases)));
        }
        let coefficients = Matrix::from_rows(site.elements(), beams.iter().map(Beam::coefficients));
        let illumination = site.optics().illumination(site.layout());
        let narrowed = polar.narrowed();
        let own_atoms = narrowed.as_ref().unwrap_or(&polar).beams();
        let atoms: Vec<PolarPoint> =
            narrowed.iter().chain([&polar]).flat_map(Polar::places).collect();
        let mut patterns = Vec::with_capacity(atoms.len() * config.budget);
        for block in atoms.chunks(ATOMS_A_BLOCK) {
            let channels = block.iter().map(|atom| atom.channel(site.layout(), &illumination));
            let channels = Matrix::from_rows(site.elements(), channels);
            patterns.extend_from_slice(channels.times_transposed(&coefficients).values());
        }
        let patterns = Matrix::new(config.budget, patterns);
        let probes = beams.into_iter().map(Probe::Beam).collect();
        Ok(Self { polar, config, probes, coefficients, illumination, atoms, own_atoms, patterns })
    }

    fn channel(&self, place: PolarPoint) -> Vec<Complex32> {
        place.channel(self.polar.site.layout(), &self.illumination)
    }

    fn pattern(&self, place: PolarPoint) -> Vec<Complex32> {
        let channel = self.channel(place);
        self.coefficients.rows().map(|probe| dot(probe, &channel)).collect()
    }

    fn refined(&self, place: PolarPoint, matching: impl Fn(&[Complex32]) -> f32) -> PolarPoint {
        if !self.config.off_grid {
            return place;
        }
        let spans = self.polar.directions.spans;
        place.refined(self.polar.site.layout(), spans, |place| matching(&self.pattern(place)))
    }

    fn best_place(&self, is_first: bool, matching: impl Fn(&[Complex32]) -> f32) -> PolarPoint {
        let count = if is_first { self.own_atoms } else { self.atoms.len() };
        self.refined(self.atoms[argmax(self.patterns.rows().take(count).map(&matching))], matching)
    }

    /// The terms that explain the readings, and what they leave. At least one has a place.
    fn pursue(&self, mut residual: Vec<Complex32>) -> (Vec<Term>, Vec<Complex32>) {
        let mut terms: Vec<Term> = Vec::new();
        let constant = vec![Complex32::ONE; residual.len()];
        let mut paths = 0;
        while paths < self.config.paths {
            let place = self.best_place(paths == 0, |pattern| coherent_match(pattern, &residual));
            let mut term =
                Term { place: Some(place), pattern: self.pattern(place), gain: Complex32::ZERO };
            if paths == terms.len()
                && coherent_match(&constant, &residual) > coherent_match(&term.pattern, &residual)
            {
                term = Term { place: None, pattern: constant.clone(), ..term };
            }
            if paths > 0 && !self.is_significant(&term, &residual, terms.len()) {
                break;
            }
            paths += usize::from(term.place.is_some());
            terms.push(term);
            fit_gains(&mut terms, &mut residual);
        }
        // Each path was placed while the later ones still disturbed it.
        for term in &mut terms {
            let Some(place) = term.place else { continue };
            add_scaled(&mut residual, term.gain, &term.pattern);
            let place = self.refined(place, |pattern| coherent_match(pattern, &residual));
            *term =
                Term { place: Some(place), pattern: self.pattern(place), gain: Complex32::ZERO };
            fit_gains(std::slice::from_mut(term), &mut residual);
        }
        fit_gains(&mut terms, &mut residual);
        (terms, residual)
    }

    /// Of G atoms, one explains the share ρ of m readings of noise with the chance G·(1 − ρ)^(m − 1).
    /// Each earlier term has used up about two readings.
    fn is_significant(&self, term: &Term, residual: &[Complex32], earlier: usize) -> bool {
        let freedom = residual.len().saturating_sub(2 * earlier + 1) as f32;
        let share = coherent_match(&term.pattern, residual) / power(residual);
        self.atoms.len() as f32 * (1.0 - share).powf(freedom) < FALSE_ALARM
    }

    /// Whether one path's amplitudes are much better evidence against mere noise than the coherent fit.
    ///
    /// A fit that leaves the share q of m real values gains −(m/2)·ln q in log likelihood. Each of the
    /// coherent `terms` after the first is charged what the best of G atoms gains by chance, ln(G/α).
    fn is_phase_unstable(&self, amplitudes: &[f32], terms: usize, residual: &[Complex32]) -> bool {
        let count = amplitudes.len() as f32;
        let squares: f32 = amplitudes.iter().map(|amplitude| amplitude * amplitude).sum();
        let chance_gain = (self.atoms.len() as f32 / FALSE_ALARM).ln();
        let coherent_gain =
            -count * (power(residual) / squares).ln() - (terms - 1) as f32 * chance_gain;

        let mean = amplitudes.iter().sum::<f32>() / count;
        let variation: f32 = amplitudes.iter().map(|amplitude| (amplitude - mean).powi(2)).sum();
        let own = self.patterns.rows().take(self.own_atoms);
        let explained = own.map(|pattern| amplitude_match(pattern, amplitudes)).fold(0.0, f32::max);
        let amplitude_gain = -count / 2.0 * (1.0 - explained / variation).ln();
        amplitude_gain > coherent_gain + STABLE_ODDS.ln()
    }

    fn answer_from_amplitudes(&self, amplitudes: &[f32], link: &mut Link) -> Probe {
        let site = &self.polar.site;
        let place = self.best_place(true, |pattern| amplitude_match(pattern, amplitudes));
        link.locate(place.point(site.layout()));
        site.best_probe(place, &self.illumination)
    }

    /// Its memory: each probe's commands, coefficients and row of Φ, and each atom's place and responses.
    pub fn memory(polar: &Polar, config: OmpConfig) -> SchemeMemory {
        let mut memory = SchemeMemory::of_beams(3 * config.budget, polar.site.elements());
        let atom_bytes = size_of::<PolarPoint>() + config.budget * size_of::<Complex32>();
        memory.bytes += Self::atoms(polar) as f64 * atom_bytes as f64;
        memory
    }
}

impl Scheme for Omp {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let site = &self.polar.site;
        let readings = link.sound(&self.probes)?;
        let values = scaled(&readings);
        let amplitudes: Vec<f32> = values.iter().map(|value| value.norm()).collect();
        if readings.kind() == ReadingKind::Power {
            return Ok(self.answer_from_amplitudes(&amplitudes, link));
        }
        let (terms, residual) = self.pursue(values);
        if self.is_phase_unstable(&amplitudes, terms.len(), &residual) {
            return Ok(self.answer_from_amplitudes(&amplitudes, link));
        }

        let mut channel = vec![Complex32::ZERO; site.elements()];
        let mut direct = Complex32::ZERO;
        for term in &terms {
            match term.place {
                Some(place) => add_scaled(&mut channel, term.gain, &self.channel(place)),
                None => direct = term.gain,
            }
        }
        if let Some(first) = terms.iter().find_map(|term| term.place) {
            link.locate(first.point(site.layout()));
        }
        Ok(Probe::Beam(best_beam(site.alphabet(), &channel, direct)))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }
}

/// Moves the gains to those of least squares, and keeps the `residual` what they leave.
fn fit_gains(terms: &mut [Term], residual: &mut [Complex32]) {
    for _ in 0..SWEEPS {
        for Term { pattern, gain, .. } in terms.iter_mut() {
            let change = inner(pattern, residual) / power(pattern).max(f32::MIN_POSITIVE);
            *gain += change;
            add_scaled(residual, -change, pattern);
        }
    }
}
