//! One path across the band: a source, a gain and a delay, with its exact response to each probe.

use std::f32::consts::TAU;
use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::{add_scaled, dot, multiply};

use super::hypotheses::{BandHypotheses, sum};
use super::record::BandRecord;
use crate::source::Source;

/// A path's parameters: ln |α|, arg α, τ, u, v and κ.
pub(super) const PARAMETERS: usize = 6;
pub(super) const FIRST_COORDINATE: usize = 3;

/// A cell's variance is widened by this to serve as a prior, which then spans its neighbours.
const WIDENING: f64 = 48.0;
/// The least rms phase of a prior along each coordinate: users stray from a flat region too.
const LEAST_PHASE: f64 = 0.15;
/// Responses are worked out again once the source has moved by this mean squared phase.
const MOST_DRIFT: f64 = 0.005;

/// One probe's response u at the tones, and its derivatives by the source's coordinates.
type Response = [Vec<Complex32>; 4];

#[derive(Clone)]
pub(super) struct BandPath {
    /// The cell that it was found in, and the prior probability of that.
    pub cell: usize,
    pub probability: f32,
    pub source: Source,
    /// α, and τ in taps.
    pub gain: Complex32,
    pub delay: f64,
    /// The rms phase that a unit of each coordinate makes, over the elements that have been probed.
    pub scales: [f64; 3],
    /// The mean of its source's prior, and one over its variances.
    anchor: Source,
    pub precisions: [f64; 3],
    /// The source that the responses belong to.
    centre: Source,
    responses: Vec<Arc<Response>>,
    reach: usize,
}

impl BandPath {
    /// A path at a cell's centre, with no responses yet.
    pub fn new(
        hypotheses: &BandHypotheses,
        cell: usize,
        probability: f32,
        gain: Complex32,
        delay: f64,
    ) -> Self {
        let found = hypotheses.carrier.cell(cell);
        let source = found.source;
        let scales = hypotheses.aperture().resolution.scales(&source);
        let widest = [0.1, 0.1, source.coordinates[2]];
        let precisions = std::array::from_fn(|axis| {
            let least = (LEAST_PHASE / scales[axis]).min(widest[axis]);
            (WIDENING * found.spread[axis][axis].max(0.0) + least * least + 1e-18).recip()
        });
        Self {
            cell,
            probability,
            source,
            gain,
            delay,
            scales,
            anchor: source,
            precisions,
            centre: source,
            responses: Vec::new(),
            reach: hypotheses.aperture().window,
        }
    }

    /// Its coordinates less its prior's mean.
    pub fn strayed(&self) -> [f64; 3] {
        self.source.offset_from(&self.anchor)
    }

    /// The mean squared phase of a change in its coordinates.
    pub fn squared_phase(&self, change: &[f64]) -> f64 {
        change.iter().zip(self.scales).map(|(change, scale)| (change * scale).powi(2)).sum()
    }

    /// Adds a `step` to its parameters.
    pub fn advance(&mut self, step: &[f64]) {
        self.gain *= Complex32::from_polar((1.0 + step[0] as f32).max(0.1), step[1] as f32);
        self.delay += step[2];
        for (coordinate, step) in self.source.coordinates.iter_mut().zip(&step[FIRST_COORDINATE..])
        {
            *coordinate += step;
        }
    }

    /// Works out its responses to new probes, or to all of them if it has moved too far.
    pub fn renew(&mut self, hypotheses: &BandHypotheses, record: &BandRecord) {
        let elements = &hypotheses.aperture().elements;
        if record.reach() > self.reach {
            self.reach = record.reach();
            self.scales = elements.resolution(self.reach).scales(&self.source);
        }
        if self.squared_phase(&self.source.offset_from(&self.centre)) > MOST_DRIFT {
            self.centre = self.source;
            self.responses.clear();
        }
        if self.responses.len() == record.len() {
            return;
        }
        let tones = &hypotheses.tones;
        let wave = elements.response(&self.centre, self.reach);
        let lengths = elements.lengths(&self.centre, self.reach);
        let [by_u, by_v, by_nearness] = elements
            .tangents(&self.centre, self.reach)
            .map(|tangent| tangent.iter().map(|&slope| Complex32::new(0.0, slope)).collect());
        let factors = [vec![Complex32::ONE; self.reach], by_u, by_v, by_nearness];
        for probe in &record.probes[self.responses.len()..] {
            let count = probe.excitation.len();
            let mut lit = probe.excitation.to_vec();
            multiply(&mut lit, &wave[..count], 1.0);
            let mut at_nodes = Response::default();
            tones.nodes.disperse(lit, &sum(&lengths, &probe.lags), |node, lit| {
                at_nodes[0].push(dot(lit, &factors[0][..count]));
                for part in 1..factors.len() {
                    // A phase changes faster with the source at a higher frequency.
                    at_nodes[part]
                        .push(dot(lit, &factors[part][..count]) * tones.nodes.ratio(node) as f32);
                }
            });
            self.responses.push(Arc::new(at_nodes.map(|part| tones.interpolate(&part))));
        }
    }

    /// α·exp(−j·2π·x·τ)·u, pilot by pilot.
    pub fn signal(&self, hypotheses: &BandHypotheses) -> Vec<Complex32> {
        let mut signal = self.part(hypotheses, 0);
        for (axis, offset) in self.source.offset_from(&self.centre).into_iter().enumerate() {
            add_scaled(&mut signal, (offset as f32).into(), &self.part(hypotheses, 1 + axis));
        }
        signal
    }

    /// The derivatives of its signal by its parameters.
    pub fn derivatives(&self, hypotheses: &BandHypotheses) -> [Vec<Complex32>; PARAMETERS] {
        let tones = &hypotheses.tones.all;
        let signal = self.signal(hypotheses);
        let by_phase = signal.iter().map(|value| value * Complex32::I).collect();
        let rates =
            (0..tones.count).map(|tone| Complex32::new(0.0, -TAU * tones.place(tone) as f32));
        let by_delay = signal.iter().zip(rates.cycle()).map(|(value, rate)| value * rate).collect();
        let [by_u, by_v, by_nearness] = [1, 2, 3].map(|part| self.part(hypotheses, part));
        [signal, by_phase, by_delay, by_u, by_v, by_nearness]
    }

    fn part(&self, hypotheses: &BandHypotheses, part: usize) -> Vec<Complex32> {
        let mut ramp = hypotheses.tones.all.ramp(self.delay);
        for turn in &mut ramp {
            *turn *= self.gain;
        }
        let mut values = Vec::with_capacity(self.responses.len() * ramp.len());
        for response in &self.responses {
            values.extend(response[part].iter().zip(&ramp).map(|(u, turn)| u * turn));
        }
        values
    }
}
