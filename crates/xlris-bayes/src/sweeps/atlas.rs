//! The training sweeps as a map of where a moving user may be, and of which places adjoin.

use xlris_base::{argmax, ranked};
use xlris_geometry::GridShape;
use xlris_link::TrainingSweeps;

use super::statistics::levelled;

/// A user may pass from a sweep to any of this many that are most like it.
const NEIGHBOURS: usize = 12;
/// Finding them takes sweeps² · codewords operations. Past this, only every few sweeps are kept.
const MOST_OPERATIONS: f64 = 4e9;
/// Equal training sweeps must still leave room for a user who differs, in dB².
const LEAST_VARIANCE: f32 = 0.01;

/// One training sweep.
pub(super) struct AtlasSweep {
    /// Each column's power in dB, about the sweep's own mean.
    pub decibels: Vec<f32>,
    /// Each column's power over the best one's.
    pub gains: Vec<f32>,
    /// The best column.
    pub peak: u32,
    /// How far another user's sweep near here may differ in each column, in dB².
    pub variances: Vec<f32>,
    /// Never empty: a lone sweep adjoins itself.
    pub neighbours: Vec<usize>,
}

pub(super) struct Atlas {
    /// In the order in which they were recorded.
    pub places: Vec<AtlasSweep>,
    pub shape: GridShape,
}

impl Atlas {
    pub fn new(sweeps: &TrainingSweeps, shape: GridShape) -> Self {
        let columns = sweeps.codewords().len();
        let most = (MOST_OPERATIONS / columns as f64).sqrt() as usize;
        let stride = sweeps.powers().len().div_ceil(most);
        let kept: Vec<Vec<f32>> =
            sweeps.powers().iter().step_by(stride).map(|sweep| levelled(sweep)).collect();
        let mut places = Vec::with_capacity(kept.len());
        for (own, gains) in sweeps.gains().step_by(stride).enumerate() {
            let neighbours = nearest(&kept, own);
            let variances = variances(&kept, own, &neighbours);
            let peak = argmax(gains.iter().copied()) as u32;
            places.push(AtlasSweep {
                decibels: kept[own].clone(),
                gains,
                peak,
                variances,
                neighbours,
            });
        }
        pool_variances(&mut places);
        Self { places, shape: sweeps.grid(shape) }
    }

    /// The column of a training sweep that stands for `column`, once the sweep is moved by `shift`
    /// along the index grid. Past the grid's edge, the edge stands for it.
    pub fn source(&self, column: usize, shift: [isize; 2]) -> usize {
        if shift == [0, 0] {
            return column;
        }
        let (x, y) = self.shape.cell(column as u32);
        let source_x = x.saturating_add_signed(-shift[0]).min(self.shape.x - 1);
        let source_y = y.saturating_add_signed(-shift[1]).min(self.shape.y - 1);
        self.shape.index(source_x, source_y) as usize
    }
}

/// The other sweeps of least ‖x − x_own‖².
fn nearest(sweeps: &[Vec<f32>], own: usize) -> Vec<usize> {
    let mut likeness = Vec::with_capacity(sweeps.len());
    for sweep in sweeps {
        let squares = sweep.iter().zip(&sweeps[own]).map(|(a, b)| (a - b) * (a - b));
        likeness.push(-squares.sum::<f32>());
    }
    likeness[own] = f32::NEG_INFINITY;
    ranked(&likeness, NEIGHBOURS.min(sweeps.len() - 1).max(1))
}

/// Half the mean of (x − x_own)² over the neighbours, since both have that variance about their place.
fn variances(sweeps: &[Vec<f32>], own: usize, neighbours: &[usize]) -> Vec<f32> {
    let mut variances = vec![LEAST_VARIANCE; sweeps[own].len()];
    for &other in neighbours {
        for (column, variance) in variances.iter_mut().enumerate() {
            let difference = sweeps[other][column] - sweeps[own][column];
            *variance += difference * difference / (2 * neighbours.len()) as f32;
        }
    }
    variances
}

/// A dozen neighbours say little, so each variance is drawn halfway to its column's mean.
fn pool_variances(places: &mut [AtlasSweep]) {
    let mut means = vec![0.0; places[0].variances.len()];
    for place in places.iter() {
        for (mean, variance) in means.iter_mut().zip(&place.variances) {
            *mean += variance / places.len() as f32;
        }
    }
    for place in places {
        for (variance, mean) in place.variances.iter_mut().zip(&means) {
            *variance = 0.5 * (*variance + mean);
        }
    }
}
