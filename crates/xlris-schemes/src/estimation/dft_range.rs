//! Direction and range from the pattern of one DFT sweep.
//!
//! The authors match ratios of powers. This fits the amplitudes as a·|u(p)| + b, with a free scale
//! and floor, over the support and three beams on each side, and lets the direction leave the grid
//! too. One pilot on each candidate then picks the answer.

use num_complex::Complex32;
use xlris_base::{Invalid, argmax, within};
use xlris_codebook::PolarPoint;
use xlris_geometry::directions::middle_index;
use xlris_link::{Beam, Link, Probe, Result, Scheme, SchemeMemory};

use super::pattern::{amplitude_match, scaled_amplitudes};
use crate::search::{MAX_CANDIDATES, Polar};

/// Two phase states send a mirror lobe that is as strong as the wanted one, so two lobes are tried.
const MOST_LOBES: usize = 2;
/// Ripples dip below half the peak. Strong beams up to this many apart belong to one lobe.
const REACH: usize = 3;
/// Matches are compared in steps of this share of the readings' energy. Mirror images match alike, and
/// without it each CPU's rounding would choose between them.
const MATCH_STEP: f32 = 1e-4;

/// Wu, You, Li and Zhang's prMSE-JE, arXiv 2309.11872. It needs only the readings' power.
///
/// The beams within 3 dB of the strongest are the user's angular support. Its middle is the direction,
/// and the range is the one whose pattern over those beams best matches the readings.
#[derive(Clone, Debug)]
pub struct DftRange {
    polar: Polar,
    beams: Vec<Beam>,
    illumination: Vec<Complex32>,
    candidates: usize,
}

impl DftRange {
    /// Sweeps the directions of `polar`, and starts its fits from the rings of `candidates` of them.
    pub fn new(polar: Polar, candidates: usize) -> std::result::Result<Self, Invalid> {
        let candidates = within("candidates", candidates, 1..=MAX_CANDIDATES)?;
        let site = &polar.site;
        let beams = polar.far_probes().iter().map(|probe| site.beam(probe)).collect();
        let illumination = site.optics().illumination(site.layout());
        Ok(Self { polar, beams, illumination, candidates })
    }

    /// The beams within reach of one, itself included.
    fn neighbours(&self, beam: usize) -> impl Iterator<Item = usize> {
        let directions = &self.polar.directions;
        let [columns, rows] = [0, 1].map(|axis| {
            let index = directions.cell(beam)[axis];
            index.saturating_sub(REACH)..directions.shape()[axis].min(index + REACH + 1)
        });
        rows.flat_map(move |row| {
            columns.clone().map(move |column| directions.number([column, row]))
        })
    }

    /// Takes the lobe of a beam out of the `strong` ones.
    fn take_lobe(&self, peak: usize, strong: &mut Vec<usize>) -> Vec<usize> {
        strong.retain(|&beam| beam != peak);
        let mut lobe = vec![peak];
        let mut next = 0;
        while next < lobe.len() {
            let near: Vec<usize> = self.neighbours(lobe[next]).collect();
            lobe.extend(strong.extract_if(.., |beam| near.contains(beam)));
            next += 1;
        }
        lobe
    }

    /// For each direction in the middle of a lobe, the place that best explains it and its flanks.
    fn estimates(&self, lobe: &[usize], amplitudes: &[f32]) -> Vec<PolarPoint> {
        let layout = self.polar.site.layout();
        let directions = &self.polar.directions;
        let mut window: Vec<usize> = lobe.iter().flat_map(|&beam| self.neighbours(beam)).collect();
        window.sort_unstable();
        window.dedup();
        let heard: Vec<f32> = window.iter().map(|&beam| amplitudes[beam]).collect();
        let step = MATCH_STEP * heard.iter().map(|amplitude| amplitude * amplitude).sum::<f32>();
        let score = |place: PolarPoint| {
            let channel = place.channel(layout, &self.illumination);
            let pattern: Vec<Complex32> =
                window.iter().map(|&beam| self.beams[beam].response(&channel)).collect();
            (amplitude_match(&pattern, &heard) / step).round()
        };

        let middle = [0, 1].map(|axis| {
            middle_index(lobe.iter().map(|&beam| directions.cell(beam)[axis]).collect())
        });
        let mut estimates = Vec::new();
        for direction in directions.around(middle, self.candidates) {
            let rings: Vec<PolarPoint> = self.polar.along(direction).collect();
            let best = rings[argmax(rings.iter().map(|&ring| score(ring)))];
            estimates.push(best.refined(layout, directions.spans, score));
        }
        estimates
    }

    /// Its memory: a beam for each direction.
    pub fn memory(polar: &Polar) -> SchemeMemory {
        SchemeMemory::of_beams(polar.directions(), polar.site.elements())
    }
}

impl Scheme for DftRange {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let site = &self.polar.site;
        let sweep: Vec<Probe> = self.beams.iter().cloned().map(Probe::Beam).collect();
        let readings = link.sound(&sweep)?;
        let (amplitudes, _) = scaled_amplitudes(&readings);
        let mut strong: Vec<usize> =
            (0..sweep.len()).filter(|&beam| amplitudes[beam].powi(2) > 0.5).collect();

        let mut places = Vec::new();
        for _ in 0..MOST_LOBES {
            if let Some(&peak) = strong.get(argmax(strong.iter().map(|&beam| amplitudes[beam]))) {
                places.extend(self.estimates(&self.take_lobe(peak, &mut strong), &amplitudes));
            }
        }
        let mut probes: Vec<Probe> =
            places.iter().map(|&place| site.best_probe(place, &self.illumination)).collect();
        let checks = link.sound(&probes)?;
        if checks.is_empty() {
            return Ok(sweep[0].clone());
        }
        link.locate(places[checks.strongest()].point(site.layout()));
        Ok(probes.swap_remove(checks.strongest()))
    }
}
