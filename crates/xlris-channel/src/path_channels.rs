//! A user's channel path by path, and how it changes with the user's place.

use std::f64::consts::TAU;

use num_complex::Complex32;
use xlris_base::random::Streams;
use xlris_base::{Matrix, multiply};
use xlris_geometry::Point;

use crate::model::{Moment, UserId};
use crate::path::Path;
use crate::propagation::Propagation;

/// The step over which the paths' lengths are differentiated.
const STEP_M: f64 = 1e-4;

/// What a genie knows of one user: h = Σₗ αₗ·uₗ, where uₗ is the true BS–RIS hop times path l's wave.
pub struct PathChannels<'a> {
    propagation: &'a Propagation,
    streams: Streams,
    id: UserId,
    paths: Vec<Path>,
    /// All of h but the user's hop: a row for each tone.
    illumination: Matrix,
}

impl<'a> PathChannels<'a> {
    /// Those of one user at one moment.
    pub fn new(propagation: &'a Propagation, streams: Streams, id: UserId, moment: Moment) -> Self {
        let rendered = propagation.render(streams, id, moment, propagation.is_wide());
        let illumination = rendered.hops().with_elements(rendered.hops().incoming.whole.clone());
        Self { propagation, streams, id, paths: rendered.paths.outgoing, illumination }
    }

    /// Each uₗ, with a row for each tone.
    pub fn each(&self) -> impl Iterator<Item = Matrix> {
        self.paths.iter().filter(|path| path.gain != Complex32::ZERO).map(|&path| {
            let path = Path { gain: Complex32::ONE, ..path };
            self.lit(self.propagation.hop(&[path], self.propagation.is_wide()).whole)
        })
    }

    /// ∂h/∂p along each free coordinate of the region, for a drawn user who stands still. It is by the
    /// metre, and leaves out what a change of the gains could do as well.
    pub fn position_slopes(&self) -> Option<Vec<Matrix>> {
        let region = self.propagation.layout().region();
        let start = self.propagation.start(self.streams, self.id);
        let mut slopes = Vec::new();
        for axis in (0..3).filter(|&axis| region.spans()[axis].length() > 0.0) {
            let mut coordinates = region.frame().coordinates(start);
            coordinates[axis] += STEP_M;
            slopes
                .push(self.slope(start, (region.frame().point(coordinates) - start).direction())?);
        }
        Some(slopes)
    }

    /// With τ′ₙ the slope of a path's delay to element n, and τ′ its mean, the path adds on the tone f + δ
    ///
    /// ```text
    /// −j·2π·(f·(τ′ₙ − τ′) + δ·τ′ₙ)·α·uₙ.
    /// ```
    fn slope(&self, start: Point, direction: Point) -> Option<Matrix> {
        let Self { propagation, streams, id, .. } = *self;
        let surface = propagation.layout().surface();
        let band = surface.band();
        let moved = |step_m| propagation.paths_at(streams, id, Some(start + direction * step_m));
        let [behind, ahead] = [-STEP_M, STEP_M].map(|step_m| moved(step_m).outgoing);
        if behind.len() != self.paths.len() || ahead.len() != self.paths.len() {
            return None;
        }
        let delays_s = |path: &Path| path.delays_s(surface, propagation.field);
        let mut slope = Matrix::zeros(band.tones(), surface.elements());
        for ((path, behind), ahead) in self.paths.iter().zip(&behind).zip(&ahead) {
            if behind.source == ahead.source {
                continue;
            }
            let changes = delays_s(ahead).into_iter().zip(delays_s(behind));
            let rates: Vec<f64> =
                changes.map(|(ahead, behind)| (ahead - behind) / (2.0 * STEP_M)).collect();
            let mean = rates.iter().sum::<f64>() / rates.len() as f64;
            let hop = propagation.hop(&[*path], propagation.is_wide()).whole;
            for ((sums, waves), offset_hz) in
                slope.rows_mut().zip(hop.rows()).zip(band.offsets_hz())
            {
                for ((sum, wave), rate) in sums.iter_mut().zip(waves).zip(&rates) {
                    let turns = band.carrier_hz() * (rate - mean) + offset_hz * rate;
                    *sum += wave * Complex32::new(0.0, (-TAU * turns) as f32);
                }
            }
        }
        Some(self.lit(slope))
    }

    fn lit(&self, mut hop: Matrix) -> Matrix {
        for (row, illumination) in hop.rows_mut().zip(self.illumination.rows()) {
            multiply(row, illumination, 1.0);
        }
        hop
    }
}
