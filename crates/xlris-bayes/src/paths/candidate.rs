//! From a scan that has settled on one place to a path that can be fitted.

use xlris_base::{dot, widen};

use super::path::{Anchor, FittedPath, GainOrigin, PathGain};
use super::prior::CellPrior;
use super::scan::Scan;
use crate::hypotheses::Hypotheses;
use crate::source::{Covariance, Source, add_outer};
use crate::tuning;

/// Draws within this mean squared phase of the heaviest are the same path.
const SAME_PATH: f64 = 2.0;
/// A beam serves the draws that get this share of what the one at its focus gets.
const SERVED: f32 = 0.25;
/// The draws have seen the readings, so their variance is widened by this to serve as a prior.
const WIDENING: f64 = 6.0;
/// The least rms phase of a prior along each coordinate: users stray from a flat region too.
pub(crate) const LEAST_PHASE: f64 = 0.1;

/// Whether there is a path, and a beam on the heaviest draw serves nearly all places that it may come
/// from. Twins that the hardware cannot tell apart, such as grating lobes, then count as one place.
pub(crate) fn is_sure(hypotheses: &Hypotheses, scan: &Scan) -> bool {
    if scan.log_odds <= tuning::SURE_ODDS || scan.mode().weight <= 0.1 {
        return false;
    }
    let aperture = &hypotheses.aperture;
    let response =
        |cell: usize| aperture.elements.response(&hypotheses.cell(cell).source, aperture.window);
    let focus = response(scan.mode().cell);
    let beam = aperture.matched(&focus).excitation;
    let least = SERVED * dot(&beam, &focus).norm_sqr();
    let served =
        scan.summary.iter().filter(|draw| dot(&beam, &response(draw.cell)).norm_sqr() >= least);
    served.map(|draw| draw.weight).sum::<f32>() >= tuning::SURE_SHARE
}

/// The path at the heaviest draw, with a prior that is wider than the draws around it.
pub(crate) fn path(hypotheses: &Hypotheses, prior: &CellPrior, scan: &Scan) -> FittedPath {
    let aperture = &hypotheses.aperture;
    let mode = scan.mode();
    let source = hypotheses.cell(mode.cell).source;
    let mut total = 0.0;
    let mut mean = [0.0; 3];
    let mut covariance: Covariance = [[0.0; 3]; 3];
    for draw in &scan.summary {
        let cell = hypotheses.cell(draw.cell);
        if aperture.resolution.squared_distance(&source, &cell.source) > SAME_PATH {
            continue;
        }
        let weight = f64::from(draw.weight);
        let offset = cell.source.offset_from(&source);
        total += weight;
        add_outer(&mut covariance, weight, offset);
        for row in 0..3 {
            mean[row] += weight * offset[row];
            for (sum, spread) in covariance[row].iter_mut().zip(cell.spread[row]) {
                *sum += weight * spread;
            }
        }
    }
    let mut covariance = covariance.map(|row| row.map(|sum| sum * WIDENING / total));
    loosen(&mut covariance, aperture.resolution.scales(&source), &source, LEAST_PHASE);
    let mean = std::array::from_fn(|axis| source.coordinates[axis] + mean[axis] / total);
    let anchor = Anchor::new(mean, &covariance, probability_near(hypotheses, prior, &source));
    let gain = PathGain::new(widen(mode.gain), mode.delay, GainOrigin::Scan);
    FittedPath::new(aperture, source, aperture.window, anchor, gain)
}

/// Adds so much rms `phase` along each coordinate of a `source`, as far as those `scales` resolve it.
pub(crate) fn loosen(covariance: &mut Covariance, scales: [f64; 3], source: &Source, phase: f64) {
    let widest = [0.1, 0.1, source.coordinates[2].abs().max(1e-9)];
    for axis in 0..3 {
        covariance[axis][axis] += (phase / scales[axis]).min(widest[axis]).powi(2);
    }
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
