//! From a scan that has settled on one place to a path that can be fitted.

use xlris_base::{argmax, dot, widen};

use crate::hypotheses::Hypotheses;
use crate::path::{Anchor, Basis, FittedPath};
use crate::prior::CellPrior;
use crate::scan::CellDraw;
use crate::source::{Covariance, Source, add_outer, inverse};
use crate::tuning::TUNING;

/// Draws within this mean squared phase of the heaviest are the same path.
const SAME_PATH: f64 = 2.0;
/// A beam serves the draws that get this share of what the one at its focus gets.
const SERVED: f32 = 0.25;
/// The draws have seen the readings, so their variance is widened by this to serve as a prior.
const WIDENING: f64 = 6.0;
/// The least rms phase of a prior along each coordinate: users stray from a flat region too.
const LEAST_PHASE: f64 = 0.1;

pub(crate) fn heaviest(draws: &[CellDraw]) -> &CellDraw {
    &draws[argmax(draws.iter().map(|draw| draw.weight))]
}

/// The share of the draws that a beam on the heaviest serves.
///
/// Twins that the hardware cannot tell apart, such as grating lobes, then count as one place.
pub(crate) fn agreement(hypotheses: &Hypotheses, draws: &[CellDraw]) -> f32 {
    let aperture = &hypotheses.aperture;
    let response = |draw: &CellDraw| {
        aperture.elements.response(&hypotheses.cell(draw.cell).source, aperture.window)
    };
    let focus = response(heaviest(draws));
    let beam = aperture.matched(&focus).excitation;
    let least = SERVED * dot(&beam, &focus).norm_sqr();
    let served = draws.iter().filter(|draw| dot(&beam, &response(draw)).norm_sqr() >= least);
    served.map(|draw| draw.weight).sum()
}

/// The path at the heaviest draw, with a prior that is wider than the draws around it.
pub(crate) fn path(hypotheses: &Hypotheses, prior: &CellPrior, draws: &[CellDraw]) -> FittedPath {
    let aperture = &hypotheses.aperture;
    let mode = heaviest(draws);
    let source = hypotheses.cell(mode.cell).source;
    let mut total = 0.0;
    let mut in_region = 0.0;
    let mut mean = [0.0; 3];
    let mut covariance: Covariance = [[0.0; 3]; 3];
    for draw in draws {
        let cell = hypotheses.cell(draw.cell);
        if aperture.resolution.squared_distance(&source, &cell.source) > SAME_PATH {
            continue;
        }
        let weight = f64::from(draw.weight);
        let offset = cell.source.offset_from(&source);
        total += weight;
        if draw.cell < hypotheses.region_len() {
            in_region += weight;
        }
        add_outer(&mut covariance, weight, offset);
        for row in 0..3 {
            mean[row] += weight * offset[row];
            for (sum, spread) in covariance[row].iter_mut().zip(cell.spread[row]) {
                *sum += weight * spread;
            }
        }
    }
    let mut covariance = covariance.map(|row| row.map(|sum| sum * WIDENING / total));
    let scales = aperture.resolution.scales(&source);
    let widest = [0.1, 0.1, source.coordinates[2]];
    for axis in 0..3 {
        covariance[axis][axis] += (LEAST_PHASE / scales[axis]).min(widest[axis]).powi(2);
    }
    let (precision, determinant) = inverse(&covariance);
    let anchor = Anchor {
        mean: std::array::from_fn(|axis| source.coordinates[axis] + mean[axis] / total),
        precision,
        log_determinant: -determinant.ln(),
        log_probability: probability_near(hypotheses, prior, &source).ln(),
        region_share: in_region / total,
    };
    let basis = Basis::new(aperture, source, aperture.window);
    FittedPath::new(basis, anchor, widen(mode.gain), TUNING.roughness)
}

/// The prior probability of the cells within a radian of rms phase.
fn probability_near(hypotheses: &Hypotheses, prior: &CellPrior, source: &Source) -> f64 {
    let scales = hypotheses.aperture.resolution.scales(source);
    let mut sum = f64::MIN_POSITIVE;
    for (cell, &share) in hypotheses.cells().zip(&prior.shares) {
        let offset = cell.source.offset_from(source);
        if (0..3).all(|axis| (offset[axis] * scales[axis]).abs() < 1.0) {
            sum += f64::from(share);
        }
    }
    sum
}
