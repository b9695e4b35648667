//! Linear precoders for U users on P ports. The noise and the total power are 1.

use faer::Mat;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use crate::linear::{cholesky, trace};

const MOST_ITERATIONS: usize = 200;
/// WMMSE stops when an iteration adds less than this to the sum rate, in nats.
const LEAST_RISE: f64 = 1e-5;

/// How the users of a trial are served after training. Ĥ is their measured channel, U × P.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precoder {
    /// They take turns.
    #[default]
    None,
    /// Maximum-ratio transmission, Ĥᴴ.
    Mrt,
    /// Zero forcing, Ĥᴴ·(Ĥ·Ĥᴴ)⁻¹.
    Zf,
    /// Regularised zero forcing, Ĥᴴ·(Ĥ·Ĥᴴ + U·σ²·I)⁻¹.
    Rzf,
    /// The weighted MMSE iteration for the sum rate, which also shares out the power.
    Wmmse,
}

impl Precoder {
    /// SINRₖ = |hₖ·wₖ|² / (1 + Σⱼ |hₖ·wⱼ|²) over j ≠ k on the true `channels`, with W made for the
    /// `measured` ones. A column w sends the power wᴴ·R·w, where R is the ports' `overlap` or else I.
    pub(crate) fn sinrs(
        self,
        channels: &Mat<Complex64>,
        measured: &Mat<Complex64>,
        overlap: Option<&Mat<Complex64>>,
    ) -> Vec<f64> {
        let users = channels.nrows();
        let inverted =
            |load| measured.adjoint() * cholesky(measured * measured.adjoint(), load).inverse();
        let weights = match self {
            Self::None | Self::Mrt => measured.adjoint().to_owned(),
            Self::Zf => inverted(0.0),
            Self::Rzf => inverted(users as f64),
            Self::Wmmse => wmmse(measured, overlap),
        };
        let sent =
            weights.adjoint() * overlap.map_or(weights.clone(), |overlap| overlap * &weights);
        let scale = |user: usize| {
            let power = if self == Self::Wmmse {
                trace(&sent)
            } else {
                users as f64 * sent[(user, user)].re
            };
            if power > 0.0 { power.recip() } else { 0.0 }
        };
        let scales: Vec<f64> = (0..users).map(scale).collect();
        let gains = channels * &weights;
        let mut sinrs = Vec::with_capacity(users);
        for user in 0..users {
            let heard = |stream: usize| gains[(user, stream)].norm_sqr() * scales[stream];
            let interference: f64 = (0..users).filter(|&other| other != user).map(heard).sum();
            sinrs.push(heard(user) / (1.0 + interference));
        }
        sinrs
    }
}

/// From regularised zero forcing on, it alternates each user's MMSE receiver uₖ, its weight
/// wₖ = 1 + SINRₖ, and the precoder
///
/// ```text
/// W = (Ĥᴴ·D·Ĥ + tr D·Q)⁻¹·Ĥᴴ·diag(wₖ·uₖ),    D = diag(wₖ·|uₖ|²).
/// ```
///
/// The noise counts as tr(Wᴴ·Q·W) with Q = R + I, which frees W's scale and takes the error of Ĥ for
/// noise too. W = Q⁻¹·Ĥᴴ·C, so the iteration is on the U × U matrix C, with E = Ĥ·Q⁻¹·Ĥᴴ.
fn wmmse(measured: &Mat<Complex64>, overlap: Option<&Mat<Complex64>>) -> Mat<Complex64> {
    let users = measured.nrows();
    let basis = match overlap {
        Some(overlap) => cholesky(overlap.clone(), 1.0).solve(measured.adjoint().to_owned()),
        None => measured.adjoint() * faer::Scale(Complex64::from(0.5)),
    };
    let gram = measured * &basis;
    let inverse = cholesky(gram.clone(), users as f64).inverse();
    let powers = inverse.adjoint() * &gram * &inverse;
    let mut mix =
        Mat::from_fn(users, users, |i, j| inverse[(i, j)] / powers[(j, j)].re.max(1e-300).sqrt());
    let mut sum_rate = 0.0;
    for _ in 0..MOST_ITERATIONS {
        let gains = &gram * &mix;
        let noise = trace(&(mix.adjoint() * &gains));
        // √D, and wₖ·uₖ/√Dₖ.
        let mut roots = Vec::with_capacity(users);
        let mut targets = Vec::with_capacity(users);
        let mut next_rate = 0.0;
        for user in 0..users {
            let own = gains[(user, user)];
            let others = (0..users).filter(|&other| other != user);
            let rest = noise + others.map(|other| gains[(user, other)].norm_sqr()).sum::<f64>();
            let weight = 1.0 + own.norm_sqr() / rest;
            roots.push(weight.sqrt() * own.norm() / (rest + own.norm_sqr()));
            targets.push(Complex64::from_polar(weight.sqrt(), own.arg()));
            next_rate += weight.ln();
        }
        if !next_rate.is_finite() || next_rate - sum_rate < LEAST_RISE {
            break;
        }
        sum_rate = next_rate;
        let weighted = Mat::from_fn(users, users, |i, j| gram[(i, j)] * roots[i] * roots[j]);
        let inverse = cholesky(weighted, roots.iter().map(|root| root * root).sum()).inverse();
        mix = Mat::from_fn(users, users, |i, j| inverse[(i, j)] * roots[i] * targets[j]);
    }
    basis * mix
}

#[cfg(test)]
mod tests {
    use xlris_base::Matrix;
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};

    use super::*;
    use crate::linear::widened;

    fn channels(users: usize, ports: usize, amplitude: f32) -> Mat<Complex64> {
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let values =
            complex_normals(&mut rng, users * ports).iter().map(|h| h * amplitude).collect();
        widened(&Matrix::new(ports, values))
    }

    #[test]
    fn zero_forcing_leaves_each_user_what_is_orthogonal_to_the_other() {
        let h = channels(2, 5, 3.0);
        let gram = &h * h.adjoint();
        for (user, sinr) in Precoder::Zf.sinrs(&h, &h, None).into_iter().enumerate() {
            let kept =
                gram[(user, user)].re - gram[(0, 1)].norm_sqr() / gram[(1 - user, 1 - user)].re;
            assert!((sinr / (kept / 2.0) - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn wmmse_fills_water_over_orthogonal_users() {
        let powers = [40.0, 10.0, 1.0];
        let h = Mat::from_fn(3, 3, |i, j| {
            Complex64::from(if i == j { f64::sqrt(powers[i]) } else { 0.0 })
        });
        // It plans for twice the noise: the level is (1 + 2/40 + 2/10)/2, which leaves the third dry.
        let expected = [40.0 * (0.625 - 0.05), 10.0 * (0.625 - 0.2), 0.0];
        for (sinr, expected) in Precoder::Wmmse.sinrs(&h, &h, None).into_iter().zip(expected) {
            assert!((sinr - expected).abs() < 0.02 * expected + 0.01, "{sinr}, {expected}");
        }
    }
}
