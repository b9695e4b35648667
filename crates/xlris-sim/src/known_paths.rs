//! The bounds of a genie who knows where each path comes from, and none of their gains.
//!
//! The bound on the position knows the BS–RIS hop, the scatterers' places and a room's walls, so
//! each echo is evidence for the position. Over a band it takes the delays to be known on a common
//! clock. It leaves out the slight evidence of the waves' amplitudes. It holds for an unbiased
//! estimator, so errors lie below it at a low SNR, where the region limits them, and with a map.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, MatRef};
use num_complex::{Complex32, Complex64};
use xlris_base::{Matrix, add_scaled, energy, narrow, widen};
use xlris_channel::PathChannels;
use xlris_codebook::Beam;
use xlris_geometry::Band;
use xlris_link::{Estimate, Probe, Readings};

use crate::linear::{cholesky, trace};
use crate::truth::{PathOrigin, Truth};

/// Past this ratio of the best-known coordinate's information to the worst's, rounding is all there is.
const MOST_CONDITION: f64 = 1e11;

/// The readings of one user, y = d + A·α + noise, with a column of A for each path.
pub(crate) struct PathResponses<'a> {
    paths: PathChannels<'a>,
    beams: Vec<Beam>,
    band: Band,
    /// Whether there is a d. It is then unknown on each tone.
    has_direct: bool,
}

impl<'a> PathResponses<'a> {
    /// Unless the user's channel was given without paths.
    pub fn new(truth: &Truth<'a>, user: usize, probes: &[Probe]) -> Option<Self> {
        let PathOrigin { propagation, streams, ref ids, moment } = *truth.origin.as_ref()?;
        Some(Self {
            paths: PathChannels::new(propagation, streams, ids[user], moment),
            beams: probes.iter().map(|probe| truth.site.beam(probe)).collect(),
            band: truth.site.band(),
            has_direct: energy(truth.direct(user)) > 0.0,
        })
    }

    /// α̂ = (AᴴA)⁻¹·Aᴴy, or the shortest α̂ that fits where there are more paths than readings.
    pub fn least_squares(&self, readings: &Readings, elements: usize) -> Estimate {
        let values: Vec<Complex32> = (0..readings.len()).map(|at| readings.amplitude(at)).collect();
        let gains = fitted(
            &self.responses(self.paths.each()),
            &self.columns(std::slice::from_ref(&values)),
        );
        let mut cascaded = vec![Complex32::ZERO; self.band.tones() * elements];
        for (path, gain) in self.paths.each().zip(gains.col(0).iter()) {
            add_scaled(&mut cascaded, narrow(*gain), path.values());
        }
        let mut estimate = Estimate::new(Matrix::new(elements, cascaded), true);
        if self.has_direct {
            for (beam, read) in self.beams.iter().zip(values.chunks(self.band.tones())) {
                let reflected = beam.tone_responses(&estimate.cascaded, self.band);
                for ((direct, read), reflected) in
                    estimate.direct.iter_mut().zip(read).zip(reflected)
                {
                    *direct += (read - reflected) / self.beams.len() as f32;
                }
            }
        }
        estimate
    }

    /// √tr(J⁻¹), unless the readings leave a coordinate open. With D their slopes along the free
    /// coordinates, and R = D − A·(AᴴA)⁻¹·AᴴD what no gains could mimic, J = (2/σ²)·Re(RᴴR).
    pub fn position_bound_m(&self, sigma: f32) -> Option<f64> {
        let slopes = self.responses(self.paths.position_slopes()?.into_iter());
        let paths = self.responses(self.paths.each());
        let rest = &slopes - &paths * fitted(&paths, &slopes);
        let gram = rest.adjoint() * &rest;
        let information = Mat::from_fn(gram.nrows(), gram.ncols(), |i, j| gram[(i, j)].re.into());
        let variance = trace(&cholesky(information, 0.0).inverse());
        let condition = variance * slopes.squared_norm_l2();
        (0.5..MOST_CONDITION)
            .contains(&condition)
            .then(|| f64::from(sigma) * (variance / 2.0).sqrt())
    }

    /// A column for each channel, of what the beams read of it.
    fn responses(&self, channels: impl Iterator<Item = Matrix>) -> Mat<Complex64> {
        let read = |channel: Matrix| -> Vec<Complex32> {
            self.beams.iter().flat_map(|beam| beam.tone_responses(&channel, self.band)).collect()
        };
        self.columns(&channels.map(read).collect::<Vec<_>>())
    }

    /// An unknown d explains each tone's mean over the probes, so that is taken away.
    fn columns(&self, columns: &[Vec<Complex32>]) -> Mat<Complex64> {
        let tones = self.band.tones();
        let mut means = vec![Complex64::ZERO; tones * columns.len()];
        if self.has_direct {
            for (means, column) in means.chunks_mut(tones).zip(columns) {
                for (row, &value) in column.iter().enumerate() {
                    means[row % tones] += widen(value) / self.beams.len() as f64;
                }
            }
        }
        let means = MatRef::from_column_major_slice(&means, tones, columns.len());
        Mat::from_fn(self.beams.len() * tones, columns.len(), |row, column| {
            widen(columns[column][row]) - means[(row % tones, column)]
        })
    }
}

/// The X that brings A·X nearest to the `targets`.
fn fitted(paths: &Mat<Complex64>, targets: &Mat<Complex64>) -> Mat<Complex64> {
    let gram = paths.adjoint() * paths;
    // Two paths may be alike but for their rounding, as a line of elements sees floor and ceiling.
    let load = 1e-10 * trace(&gram);
    cholesky(gram, load).solve(paths.adjoint() * targets)
}
