//! The evidence for a place of the map, from all its images at once.
//!
//! It is the regression of a scan with a feature for each image, scaled by the root of its power. With
//! A = I + ρ·XᴴWX and c = XᴴWt, the gains integrate out to det(A)⁻¹·(tᴴWt − ρ·cᴴA⁻¹c)⁻ⁿ.

use faer::{Mat, Side};
use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::complex_normal;
use xlris_base::simd::vectorised;
use xlris_base::{narrow, widen};

use super::places::IMAGES;
use super::regression::Regression;
use crate::pack::{ComplexLanes, LANES, Lanes};

/// The share of an image's power that the nearest cell leaves unexplained.
const MISMATCH: f32 = 0.02;

/// A place as the cell and the power of each image.
pub(crate) type Features = [(u32, f32); IMAGES];

/// For each of some `scales` of the powers, ln of each place's odds against no path.
pub(crate) fn log_odds(
    regression: &Regression,
    places: &[Features],
    scales: &[f32],
) -> Vec<Vec<f32>> {
    let mut odds = vec![Vec::with_capacity(places.len() + LANES); scales.len()];
    vectorised(
        #[inline(always)]
        || {
            for group in places.chunks(LANES) {
                let (gram, cross) = moments(regression, group);
                for (odds, &scale) in odds.iter_mut().zip(scales) {
                    let (unexplained, determinant) = solve(&gram, &cross, scale, regression.energy);
                    odds.extend(regression.log_odds(&unexplained, &determinant, MISMATCH));
                }
            }
        },
    );
    odds.iter_mut().for_each(|odds| odds.truncate(places.len()));
    odds
}

/// The posterior of one place's gains: each one's mean with a draw of its error, and σ².
pub(crate) struct ImageGains {
    pub gains: [[Complex32; 2]; IMAGES],
    pub noise: f32,
}

/// That of each of some `places`, unless its numbers break down.
pub(crate) fn gains(
    regression: &Regression,
    places: &[Features],
    rng: &mut ChaCha8Rng,
) -> Vec<Option<ImageGains>> {
    let mut all = Vec::with_capacity(places.len());
    for group in places.chunks(LANES) {
        let (gram, cross) = vectorised(
            #[inline(always)]
            || moments(regression, group),
        );
        for (lane, place) in group.iter().enumerate() {
            let entry = |row: usize, column: usize| {
                widen(gram[row][column].get(lane)) + f64::from(row == column)
            };
            let Ok(factor) = Mat::from_fn(IMAGES, IMAGES, entry).llt(Side::Lower) else {
                all.push(None);
                continue;
            };
            let mut both = Mat::from_fn(IMAGES, 2, |row, _| widen(cross[row].get(lane)));
            factor.L().solve_lower_triangular_in_place(&mut both);
            let explained = both.col(0).squared_norm_l2() as f32 / regression.energy;
            let noise = regression.noise(1.0 - explained);
            for row in 0..IMAGES {
                both[(row, 1)] = widen(complex_normal(rng) * noise.sqrt());
            }
            factor.L().adjoint().solve_upper_triangular_in_place(&mut both);
            let gains = std::array::from_fn(|row| {
                [0, 1].map(|part| narrow(both[(row, part)]) * place[row].1.sqrt())
            });
            all.push(Some(ImageGains { gains, noise }));
        }
    }
    all
}

type Vector = [ComplexLanes; IMAGES];

/// The lower triangle of XᴴWX, and c, without the offset's share.
#[inline(always)]
fn moments(regression: &Regression, places: &[Features]) -> ([Vector; IMAGES], Vector) {
    let mut gram = [Vector::default(); IMAGES];
    let mut cross = Vector::default();
    let mut cells = [[0; LANES]; IMAGES];
    let mut amplitudes = [[0.0; LANES]; IMAGES];
    for (lane, place) in places.iter().enumerate() {
        for (image, &(cell, power)) in place.iter().enumerate() {
            cells[image][lane] = cell as usize;
            amplitudes[image][lane] = power.sqrt();
        }
    }
    // An image that all these places have found has no power, and needs no responses.
    let lacking: Vec<usize> =
        (0..IMAGES).filter(|&image| amplitudes[image] != [0.0; LANES]).collect();
    for block in &regression.blocks {
        let mut sums = Vector::default();
        for term in &block.terms {
            let mut features = Vector::default();
            for &image in &lacking {
                let mut responses = ComplexLanes::default();
                for (lane, &cell) in cells[image].iter().enumerate() {
                    responses.set(lane, term.row[cell / LANES].get(cell % LANES));
                }
                features[image] =
                    responses.times(&ComplexLanes { re: amplitudes[image], im: [0.0; LANES] });
                sums[image] = sums[image].plus(term.weight.into(), &features[image]);
                cross[image] =
                    cross[image].plus(term.target * term.weight, &features[image].conj());
            }
            add_outer(&mut gram, term.weight, &features);
        }
        if block.offset_variance > 0.0 {
            add_outer(&mut gram, -block.offset_variance, &sums);
        }
    }
    (gram, cross)
}

#[inline(always)]
fn add_outer(gram: &mut [Vector; IMAGES], weight: f32, features: &Vector) {
    for row in 0..IMAGES {
        let weighted = ComplexLanes::default().plus(weight.into(), &features[row].conj());
        for (sum, feature) in gram[row].iter_mut().zip(&features[..=row]) {
            *sum = sum.plus(Complex32::ONE, &weighted.times(feature));
        }
    }
}

/// The share of the `energy` that is left and det(A), by elimination.
#[inline(always)]
fn solve(gram: &[Vector; IMAGES], cross: &Vector, scale: f32, energy: f32) -> (Lanes, Lanes) {
    let mut gram = *gram;
    let mut cross = *cross;
    let mut unexplained = [1.0; LANES];
    let mut determinant = [1.0; LANES];
    for pivot in 0..IMAGES {
        let mut inverse = ComplexLanes::default();
        for lane in 0..LANES {
            // Rounding must not take a pivot below 1.
            let own = gram[pivot][pivot].re[lane];
            let diagonal = 1.0 + scale * if own > 0.0 { own } else { 0.0 };
            inverse.re[lane] = scale / diagonal;
            determinant[lane] *= diagonal;
            unexplained[lane] -= inverse.re[lane] * cross[pivot].get(lane).norm_sqr() / energy;
        }
        let of_pivot: Vector = std::array::from_fn(|row| gram[row][pivot]);
        for row in pivot + 1..IMAGES {
            let factor = of_pivot[row].times(&inverse);
            cross[row] = cross[row].plus(-Complex32::ONE, &factor.times(&cross[pivot]));
            for (column, above) in (pivot + 1..=row).zip(&of_pivot[pivot + 1..]) {
                gram[row][column] =
                    gram[row][column].plus(-Complex32::ONE, &factor.times(&above.conj()));
            }
        }
    }
    (unexplained, determinant.map(|value| if value < 1e30 { value } else { 1e30 }))
}
