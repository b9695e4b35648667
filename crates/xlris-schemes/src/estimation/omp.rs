//! Compressed sensing: random probes, and the few paths that explain their readings.
//!
//! Unlike its source, it is not told the number of paths, moves each path off the grid, and takes a
//! direct path as one more atom. At a low SNR or with few pilots it can miss that the receiver's
//! phase wanders, so a study that knows this should ask for power readings.
//!
//! The default dictionary is the half space, with two directions to a beam width. Past 2²⁹ atoms ×
//! elements × parts of the band it shrinks to the users' directions, and then to one direction to a
//! beam width.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::{Invalid, Matrix, add_scaled, argmax, power, within};
use xlris_bayes::map::SiteMap;
use xlris_codebook::{
    BandChannel, Beam, Goal, PolarPoint, best_band_beam, mean_power, unit_range_m,
};
use xlris_geometry::{Band, Field};
use xlris_link::{Estimate, Link, Probe, ReadingKind, Readings, Result, Scheme, SchemeMemory};

use super::pattern::{
    amplitude_gain, amplitude_match, noise_chance, scaled_amplitudes, simultaneous_match,
};
use super::terms::{SparseFit, Term, fit_gains};
use crate::search::Polar;

const MAX_BUDGET: usize = 4096;
const MAX_PATHS: usize = 64;
/// The most atoms × elements. Each is multiplied by every probe once, when the scheme is built.
const MAX_WEIGHTS: f64 = (1u64 << 33) as f64;
/// Atoms that are held at a time while that is done.
const ATOMS_A_BLOCK: usize = 128;
/// The chance that noise passes for a path, as far as the atoms alone go.
const FALSE_ALARM: f32 = 0.2;
/// The prior odds that a receiver which reports a phase holds it through a round.
const STABLE_ODDS: f32 = 20.0;
/// A path's pattern counts as the same over the tones on which its beam moves by this many widths.
const SPLIT_A_SUBBAND: f64 = 0.5;
const MOST_SUBBANDS: usize = 8;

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
        let weights = Omp::weights(polar);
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
///
/// Over a band it is simultaneous OMP: the tones share the paths, and each has gains of its own.
/// Where the beams split, each part of the band has its own dictionary. The tones also share a
/// wandering phase, which is then fitted with the paths.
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
    /// The band, with one tone for each of its parts.
    subbands: Band,
    /// A row for each atom, with its pattern in one part after another.
    patterns: Matrix,
}

impl Omp {
    fn atoms(polar: &Polar) -> usize {
        polar.beams() + polar.narrowed().map_or(0, |own| own.beams())
    }

    /// The size of its dictionaries: atoms × elements × the parts of the band.
    pub fn weights(polar: &Polar) -> f64 {
        (Self::atoms(polar) * Self::subband_count(polar)) as f64 * polar.site.elements() as f64
    }

    fn subband_count(polar: &Polar) -> usize {
        if polar.site.tone_readings() == ReadingKind::Power {
            return 1;
        }
        let needed = (polar.site.layout().widest_split() / SPLIT_A_SUBBAND).ceil() as usize;
        needed.clamp(1, MOST_SUBBANDS.min(polar.site.band().tones()))
    }

    /// Draws the probes that every user gets.
    pub fn new(
        polar: Polar,
        config: OmpConfig,
        rng: &mut ChaCha8Rng,
    ) -> std::result::Result<Self, Invalid> {
        Self::with_map(polar, config, &SiteMap::default(), rng)
    }

    /// The same, with f from a `map` of its site.
    pub fn with_map(
        polar: Polar,
        config: OmpConfig,
        map: &SiteMap,
        rng: &mut ChaCha8Rng,
    ) -> std::result::Result<Self, Invalid> {
        config.check(&polar)?;
        let site = &polar.site;
        let nominal = site.optics().illumination(site.layout());
        let beams: Vec<Beam> = (0..config.budget).map(|_| site.random_beam(rng)).collect();
        let narrowed = polar.narrowed();
        let [carrier_ghz, bandwidth_ghz] =
            [site.band().carrier_hz(), site.band().bandwidth_hz()].map(|hertz| hertz / 1e9);
        let mut omp = Self {
            config,
            coefficients: Matrix::from_rows(site.elements(), beams.iter().map(Beam::coefficients)),
            probes: beams.into_iter().map(Probe::Beam).collect(),
            illumination: map.illumination().map_or(nominal, <[_]>::to_vec),
            atoms: narrowed.iter().chain([&polar]).flat_map(Polar::places).collect(),
            own_atoms: narrowed.as_ref().unwrap_or(&polar).beams(),
            subbands: Band::new(carrier_ghz, bandwidth_ghz, Self::subband_count(&polar))?,
            patterns: Matrix::zeros(0, 1),
            polar,
        };
        omp.patterns = omp.dictionary();
        Ok(omp)
    }

    fn dictionary(&self) -> Matrix {
        let width = self.subbands.tones() * self.config.budget;
        let mut patterns = Vec::with_capacity(self.atoms.len() * width);
        for block in self.atoms.chunks(ATOMS_A_BLOCK) {
            let channels: Vec<Matrix> =
                block.iter().map(|&atom| self.channel(atom, self.subbands)).collect();
            let channels =
                Matrix::from_rows(self.illumination.len(), channels.iter().flat_map(Matrix::rows));
            patterns.extend_from_slice(channels.times_transposed(&self.coefficients).values());
        }
        Matrix::new(width, patterns)
    }

    /// f ⊙ a(p) on each tone of a `band`.
    fn channel(&self, place: PolarPoint, band: Band) -> Matrix {
        let layout = self.polar.site.layout();
        let at_carrier = place.channel(layout, &self.illumination);
        if !band.is_wide() {
            return Matrix::new(at_carrier.len(), at_carrier);
        }
        let range_m = unit_range_m(layout, place.direction) / place.spread.max(1e-4);
        let source = layout.array().centroid() + place.direction.vector() * range_m;
        let mut delays_s = layout.surface().delays_s(source, Field::Near);
        if let Some(base_station) = layout.base_station() {
            let ways_in_s = layout.surface().delays_s(base_station, self.polar.site.optics().field);
            delays_s.iter_mut().zip(ways_in_s).for_each(|(delay_s, way_in_s)| *delay_s += way_in_s);
        }
        // The mean delay belongs to the tones' gains.
        let mean_s = delays_s.iter().sum::<f64>() / delays_s.len() as f64;
        delays_s.iter_mut().for_each(|delay_s| *delay_s -= mean_s);
        let mut channel = Matrix::zeros(0, at_carrier.len());
        band.for_each_tone(&at_carrier, &delays_s, |_, on_tone| channel.push(on_tone));
        channel
    }

    fn pattern(&self, place: PolarPoint, band: Band) -> Matrix {
        self.channel(place, band).times_transposed(&self.coefficients)
    }

    fn term(&self, place: Option<PolarPoint>) -> Term {
        let band = self.polar.site.band();
        let budget = self.config.budget;
        let patterns = match place {
            Some(place) => self.pattern(place, band),
            None => Matrix::new(budget, vec![Complex32::ONE; band.tones() * budget]),
        };
        Term { place, patterns, gains: vec![Complex32::ZERO; band.tones()] }
    }

    fn refined(&self, place: PolarPoint, matching: impl Fn(&[Complex32]) -> f32) -> PolarPoint {
        if !self.config.off_grid {
            return place;
        }
        let score = |place| matching(self.pattern(place, self.subbands).values());
        place.refined(self.polar.site.layout(), self.polar.directions.spans, score)
    }

    fn best_place(&self, is_first: bool, matching: impl Fn(&[Complex32]) -> f32) -> PolarPoint {
        let count = if is_first { self.own_atoms } else { self.atoms.len() };
        self.refined(self.atoms[argmax(self.patterns.rows().take(count).map(&matching))], matching)
    }

    /// Adds terms to the `fit` while they explain more than noise would. At least one has a place.
    fn pursue(&self, mut fit: SparseFit) -> SparseFit {
        let mut paths = fit.terms.len();
        while paths < self.config.paths {
            let residual = &fit.residual;
            let place =
                self.best_place(paths == 0, |patterns| simultaneous_match(patterns, residual));
            let mut term = self.term(Some(place));
            let direct = self.term(None);
            if paths == fit.terms.len() && direct.explained(residual) > term.explained(residual) {
                term = direct;
            }
            if paths > 0 && !self.is_significant(&term, &fit) {
                break;
            }
            paths += usize::from(term.place.is_some());
            fit.terms.push(term);
            fit.fit();
            // Many tones would show a slight misplacement as one more path.
            if fit.residual.height() > 1 && fit.terms.len() > 1 {
                self.place_again(&mut fit);
            }
        }
        self.place_again(&mut fit);
        fit
    }

    /// Each path was placed while the later ones still disturbed it.
    fn place_again(&self, fit: &mut SparseFit) {
        let residual = &mut fit.residual;
        for term in &mut fit.terms {
            let Some(place) = term.place else { continue };
            term.add_to(residual, 1.0);
            *term = self
                .term(Some(self.refined(place, |patterns| simultaneous_match(patterns, residual))));
            fit_gains(std::slice::from_mut(term), residual, 1);
        }
        fit.fit();
    }

    /// Whether any of the atoms is unlikely to explain as much of mere noise.
    fn is_significant(&self, term: &Term, fit: &SparseFit) -> bool {
        let share = term.explained(&fit.residual) / power(fit.residual.values());
        let chance = noise_chance(share, fit.residual.height(), fit.free_readings());
        self.atoms.len() as f64 * chance < FALSE_ALARM.into()
    }

    /// Whether one path's amplitudes are much better evidence against mere noise than the coherent
    /// `fit` of one tone.
    ///
    /// A fit that leaves the share q of m real values gains −(m/2)·ln q in log likelihood. Each of the
    /// coherent terms after the first is charged what the best of G atoms gains by chance, ln(G/α).
    fn is_phase_unstable(&self, amplitudes: &[f32], fit: &SparseFit) -> bool {
        let count = amplitudes.len() as f32;
        let mean = amplitudes.iter().sum::<f32>() / count;
        let variation: f32 = amplitudes.iter().map(|amplitude| (amplitude - mean).powi(2)).sum();
        let own = self.patterns.rows().take(self.own_atoms);
        let explained = own.map(|pattern| amplitude_match(pattern, amplitudes)).fold(0.0, f32::max);
        let amplitude_gain = -count / 2.0 * (1.0 - explained / variation).ln();

        let energy: f32 = amplitudes.iter().map(|amplitude| amplitude * amplitude).sum();
        let chance_gain = (self.atoms.len() as f32 / FALSE_ALARM).ln();
        let coherent_gain = -count * (power(fit.residual.values()) / energy).ln()
            - (fit.terms.len() - 1) as f32 * chance_gain;
        amplitude_gain > coherent_gain + STABLE_ODDS.ln()
    }

    /// A band's fit in which each pilot has a phase of its own. It starts from the path that the
    /// `amplitudes` show, with the phases that this needs on the strongest tone.
    fn pursue_wandering(&self, readings: Matrix, amplitudes: &[f32]) -> SparseFit {
        let place = self.best_place(true, |pattern| amplitude_match(pattern, amplitudes));
        let mut term = self.term(Some(place));
        term.gains[argmax(readings.rows().map(power))] = Complex32::ONE;
        let mut residual = readings;
        term.add_to(&mut residual, -1.0);
        let mut fit = SparseFit { terms: vec![term], residual, wanders: true };
        fit.turn_pilots();
        fit.fit();
        self.place_again(&mut fit);
        self.pursue(fit)
    }

    /// The readings were divided by their `unit`, here and below.
    fn answer_from_amplitudes(&self, amplitudes: &[f32], unit: f32, link: &mut Link) -> Probe {
        let site = &self.polar.site;
        let place = self.best_place(true, |pattern| amplitude_match(pattern, amplitudes));
        let gain = amplitude_gain(&self.pattern(place, self.subbands), amplitudes) * unit;
        let channel = self.channel(place, site.band()).values().iter().map(|h| h * gain).collect();
        link.estimate(Estimate::new(Matrix::new(site.elements(), channel), false));
        link.locate(place.point(site.layout()));
        site.best_probe(place, &self.illumination)
    }

    fn answer(&self, fit: &SparseFit, unit: f32, link: &mut Link) -> Probe {
        let SparseFit { terms, residual, wanders } = fit;
        let site = &self.polar.site;
        let band = site.band();
        let mut cascaded = Matrix::zeros(band.tones(), site.elements());
        let mut direct = vec![Complex32::ZERO; band.tones()];
        for term in terms {
            let Some(place) = term.place else {
                direct = term.gains.iter().map(|gain| gain * unit).collect();
                continue;
            };
            for (tone, path) in self.channel(place, band).rows().enumerate() {
                add_scaled(cascaded.row_mut(tone), term.gains[tone] * unit, path);
            }
        }
        if let Some(first) = terms.iter().find_map(|term| term.place) {
            link.locate(first.point(site.layout()));
        }
        let noise = mean_power(residual.values()) * f64::from(unit).powi(2);
        let channel = BandChannel { band, cascaded: &cascaded, direct: &direct };
        let beam =
            best_band_beam(site.alphabet(), channel, Goal::Rate { snr: noise.max(1e-60).recip() });
        link.estimate(Estimate::new(cascaded, !wanders).with_direct(direct));
        Probe::Beam(beam)
    }

    /// Its memory: each probe's commands, coefficients and row of Φ, and each atom's place and responses.
    /// A user takes each term's patterns in two fits, and a few channels.
    pub fn memory(polar: &Polar, config: OmpConfig) -> SchemeMemory {
        let site = &polar.site;
        let mut memory = SchemeMemory::of_beams(3 * config.budget, site.elements());
        let responses = Self::subband_count(polar) * config.budget;
        let atom_bytes = size_of::<PolarPoint>() + responses * size_of::<Complex32>();
        memory.bytes += Self::atoms(polar) as f64 * atom_bytes as f64;
        let a_tone = 2 * (config.paths + 4) * config.budget + 3 * site.elements();
        memory.trial_bytes += SchemeMemory::of_beams(site.band().tones(), a_tone).bytes;
        memory
    }
}

impl Scheme for Omp {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        // A meter that cannot tell the tones apart is not heard, and its mean powers still serve.
        link.listen();
        let means = link.sound(&self.probes)?;
        let heard: Vec<Readings> = link.take_heard().into_iter().map(|(_, tones)| tones).collect();
        let (amplitudes, unit) = scaled_amplitudes(&means);
        if heard.first().is_none_or(|tones| tones.kind() == ReadingKind::Power) {
            return Ok(self.answer_from_amplitudes(&amplitudes, unit, link));
        }
        let on_tone = |tone| heard.iter().map(move |probe| probe.amplitude(tone) / unit);
        let readings = Matrix::new(heard.len(), (0..heard[0].len()).flat_map(on_tone).collect());
        let mut fit = self.pursue(SparseFit {
            terms: Vec::new(),
            residual: readings.clone(),
            wanders: false,
        });
        if readings.height() > 1 {
            let energy = power(readings.values());
            let wandering = self.pursue_wandering(readings, &amplitudes);
            if wandering.criterion(energy) < fit.criterion(energy) {
                fit = wandering;
            }
        } else if self.is_phase_unstable(&amplitudes, &fit) {
            return Ok(self.answer_from_amplitudes(&amplitudes, unit, link));
        }
        Ok(self.answer(&fit, unit, link))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }
}
