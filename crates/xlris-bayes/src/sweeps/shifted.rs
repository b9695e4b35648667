//! Users unlike any training sweep: the same kind of sweep, with its peak on another codeword.
//!
//! A few training sweeps say nothing of the codewords on which none of them peaks. Without these
//! components, a search that has read only the floor would be sure that there is nothing else.

use xlris_base::argmax;
use xlris_geometry::GridShape;
use xlris_link::TrainingSweeps;

use super::conditioned::LEVEL_VARIANCE;
use super::prior::Prediction;
use super::statistics::levelled;

/// The training sweeps that stand for the shapes of a peak.
const TEMPLATES: usize = 4;
/// The most places for the peak. A larger codebook has one on every few codewords.
const MOST_PEAKS: usize = 2048;
/// A reading's variance about its shifted template in dB², from a steady meter to a mere likeness.
const VARIANCES: [f64; 4] = [0.01, 0.3, 3.0, 20.0];
/// Within this share of its best, another user's best codeword serves a user.
const SERVED_GAIN: f32 = 0.5;
/// However many training sweeps agree, the receiver may since have gone where it never was.
const LEAST_NOVELTY: f64 = 0.02;

pub(super) struct ShiftedSweeps {
    /// The prior probability of a user unlike any training sweep.
    pub novelty: f64,
    shape: GridShape,
    templates: Vec<Template>,
    peak_step: usize,
}

struct Template {
    decibels: Vec<f32>,
    peak: u32,
}

impl ShiftedSweeps {
    /// By Good and Turing, the next user is new about as often as a training user is served by no other.
    pub fn new(sweeps: &TrainingSweeps, shape: GridShape) -> Self {
        let count = sweeps.powers().len();
        let lonely = sweeps.gains_from_others().iter().filter(|&&gain| gain < SERVED_GAIN).count();
        let mut templates = Vec::new();
        for sweep in sweeps.powers().iter().step_by(count.div_ceil(TEMPLATES)) {
            let peak = argmax(sweep.iter().copied()) as u32;
            templates.push(Template { decibels: levelled(sweep), peak });
        }
        Self {
            novelty: ((lonely + 1) as f64 / (count + 2) as f64).max(LEAST_NOVELTY),
            shape,
            templates,
            peak_step: shape.points().div_ceil(MOST_PEAKS),
        }
    }

    /// ln p(y | component) of M readings, up to the constant that the training sweeps' leave out too.
    ///
    /// With residuals r and K = v·I + V·11ᵀ for an unknown level, it is
    /// −½·((‖r‖² − V·(Σr)²/(v + M·V))/v + (M − 1)·ln v + ln(v + M·V)).
    pub fn log_evidences(&self, probed: &[usize], read_db: &[f32]) -> Vec<f64> {
        let count = probed.len() as f64;
        let wholes = VARIANCES.map(|variance| variance + count * LEVEL_VARIANCE);
        let log_determinants: [f64; VARIANCES.len()] =
            std::array::from_fn(|k| (count - 1.0) * VARIANCES[k].ln() + wholes[k].ln());
        let cells: Vec<_> = probed.iter().map(|&column| self.shape.cell(column as u32)).collect();
        let mut evidences = Vec::new();
        for placing in 0..self.placings() {
            let sweep = self.placed(placing);
            let mut sum = 0.0;
            let mut squares = 0.0;
            for (&cell, read) in cells.iter().zip(read_db) {
                let residual = f64::from(read - sweep(cell));
                sum += residual;
                squares += residual * residual;
            }
            for k in 0..VARIANCES.len() {
                let misfit = (squares - LEVEL_VARIANCE * sum * sum / wholes[k]) / VARIANCES[k];
                evidences.push(-0.5 * (misfit + log_determinants[k]));
            }
        }
        evidences
    }

    /// Every column under one component, at the level of the readings.
    pub fn predict(&self, component: usize, probed: &[usize], read_db: &[f32]) -> Prediction {
        let sweep = self.placed(component / VARIANCES.len());
        let columns = 0..self.shape.points() as u32;
        let mut means: Vec<f64> =
            columns.map(|column| sweep(self.shape.cell(column)).into()).collect();
        let residuals =
            probed.iter().zip(read_db).map(|(&column, &read)| f64::from(read) - means[column]);
        let level = residuals.sum::<f64>() / probed.len() as f64;
        for mean in &mut means {
            *mean += level;
        }
        let mut deviations = vec![VARIANCES[component % VARIANCES.len()].sqrt(); means.len()];
        for (&column, &read) in probed.iter().zip(read_db) {
            means[column] = read.into();
            deviations[column] = VARIANCES[0].sqrt();
        }
        Prediction { means, deviations }
    }

    fn placings(&self) -> usize {
        self.templates.len() * self.shape.points().div_ceil(self.peak_step)
    }

    /// A template, rolled over the index grid to one place of its peak: dB for each cell.
    fn placed(&self, placing: usize) -> impl Fn((usize, usize)) -> f32 {
        let template = &self.templates[placing % self.templates.len()];
        let shape = self.shape;
        let (from_x, from_y) = shape.cell(template.peak);
        let (to_x, to_y) = shape.cell((placing / self.templates.len() * self.peak_step) as u32);
        move |(x, y)| {
            let source_x = (x + shape.x + from_x - to_x) % shape.x;
            let source_y = (y + shape.y + from_y - to_y) % shape.y;
            template.decibels[shape.index(source_x, source_y) as usize]
        }
    }
}
