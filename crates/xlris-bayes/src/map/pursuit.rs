//! Matching pursuit with refinement: the few paths behind some readings.

use xlris_base::{Complex32, Matrix, add_scaled, argmax, dot, inner, multiply, power};

use crate::hypotheses::Hypotheses;
use crate::pack::LANES;
use crate::source::Source;

/// A path's three coordinates and its gain take up this many complex readings.
const READINGS_A_PATH: f32 = 2.5;
/// Every pass tries again, and a false path confirms the errors of f. So a path needs this much more
/// evidence than the best cell has by chance.
const MARGIN: f32 = 5.0;

/// One path α·a(source).
#[derive(Clone, Copy, Debug)]
pub(super) struct PursuedPath {
    pub source: Source,
    pub gain: Complex32,
}

/// The model y = Γ·(f ⊙ Σ α·a(source)), with the elements in the site's order.
pub(super) struct Pursuit<'a> {
    pub hypotheses: &'a Hypotheses,
    /// Γ, with a row for each reading. Without it, each element is read by itself.
    pub probes: Option<&'a Matrix>,
    pub illumination: &'a [Complex32],
}

impl Pursuit<'_> {
    /// Σ α·a(source).
    pub fn hop(&self, paths: &[PursuedPath]) -> Vec<Complex32> {
        let mut hop = vec![Complex32::ZERO; self.illumination.len()];
        for path in paths {
            add_scaled(&mut hop, path.gain, &self.response(&path.source));
        }
        hop
    }

    /// Γ·(f ⊙ hop).
    pub fn read(&self, mut hop: Vec<Complex32>) -> Vec<Complex32> {
        multiply(&mut hop, self.illumination, 1.0);
        match self.probes {
            Some(probes) => probes.rows().map(|probe| dot(probe, &hop)).collect(),
            None => hop,
        }
    }

    /// Γᵀ·conj(y).
    pub fn back_project(&self, readings: &[Complex32]) -> Vec<Complex32> {
        let Some(probes) = self.probes else {
            return readings.iter().map(Complex32::conj).collect();
        };
        let mut sum = vec![Complex32::ZERO; probes.width()];
        for (probe, reading) in probes.rows().zip(readings) {
            add_scaled(&mut sum, reading.conj(), probe);
        }
        sum
    }

    /// |wᵀ(f ⊙ a)|² in each cell.
    pub fn cell_powers(&self, mut weights: Vec<Complex32>) -> Vec<f32> {
        multiply(&mut weights, self.illumination, 1.0);
        let row = self.hypotheses.row(&self.hypotheses.aperture.in_window(&weights));
        row.iter().flat_map(|group| (0..LANES).map(|lane| group.get(lane).norm_sqr())).collect()
    }

    /// Whether a path that explains this `share` of so many complex readings is more than chance, by its
    /// log-likelihood ratio where the noise's power is not known.
    pub fn is_real(&self, share: f32, readings: usize) -> bool {
        let evidence =
            -Self::freedom(readings, 1) * (1.0 - share).clamp(f32::MIN_POSITIVE, 1.0).ln();
        evidence > (self.hypotheses.len() as f32).ln() + MARGIN
    }

    /// Refines the `paths` one by one, adds one if there are fewer than `most`, and drops those that
    /// chance would explain. It gives what they leave of the `readings`.
    pub fn fit(
        &self,
        readings: &[Complex32],
        paths: &mut Vec<PursuedPath>,
        most: usize,
    ) -> Vec<Complex32> {
        let mut rest = readings.to_vec();
        add_scaled(&mut rest, -Complex32::ONE, &self.read(self.hop(paths)));
        paths.retain_mut(|path| self.refine(path, &mut rest));
        if paths.len() < most {
            let cell = argmax(self.cell_powers(self.back_project(&rest)));
            let mut path =
                PursuedPath { source: self.hypotheses.cell(cell).source, gain: Complex32::ZERO };
            if self.refine(&mut path, &mut rest) {
                paths.push(path);
            }
        }
        rest
    }

    /// The readings that are left to tell the noise by, once `paths` are fitted to `count` of them.
    pub fn freedom(count: usize, paths: usize) -> f32 {
        (count as f32 - READINGS_A_PATH * paths as f32).max(1.0)
    }

    /// Moves a path by a Gauss–Newton step, and gives it its best gain. One that explains no more than
    /// chance goes back into the `rest`.
    fn refine(&self, path: &mut PursuedPath, rest: &mut [Complex32]) -> bool {
        let response = self.response(&path.source);
        let mut column = self.read(response.clone());
        add_scaled(rest, path.gain, &column);
        let best_gain = |column: &[Complex32], values: &[Complex32]| {
            inner(column, values) / power(column).max(f32::MIN_POSITIVE)
        };
        let explained = |column: &[Complex32]| best_gain(column, rest).norm_sqr() * power(column);

        // δθ = Re(dᴴy/α) / ‖d‖², where d is the column's derivative less its part along the column.
        let gain = best_gain(&column, rest);
        let aperture = &self.hypotheses.aperture;
        let mut moved = path.source;
        for (axis, tangent) in aperture.elements.tangents(&moved, response.len()).iter().enumerate()
        {
            let slopes = aperture.in_site_order(tangent).into_iter().zip(&response);
            let mut derivative =
                self.read(slopes.map(|(slope, a)| Complex32::I * slope * a).collect());
            let along = best_gain(&column, &derivative);
            add_scaled(&mut derivative, -along, &column);
            let step = (inner(&derivative, rest) / gain).re / (power(&derivative) + power(&column));
            moved.coordinates[axis] += f64::from(step);
        }
        /// λ/r of the furthest source.
        const LEAST_NEARNESS: f64 = 1e-5;
        moved.coordinates[2] = moved.coordinates[2].max(LEAST_NEARNESS);
        let moved_column = self.read(self.response(&moved));
        if explained(&moved_column) > explained(&column) {
            path.source = moved;
            column = moved_column;
        }

        let is_real = self.is_real(explained(&column) / power(rest), rest.len());
        path.gain = best_gain(&column, rest);
        if is_real {
            add_scaled(rest, -path.gain, &column);
        }
        is_real
    }

    fn response(&self, source: &Source) -> Vec<Complex32> {
        let aperture = &self.hypotheses.aperture;
        aperture.in_site_order(&aperture.elements.response(source, self.illumination.len()))
    }
}
