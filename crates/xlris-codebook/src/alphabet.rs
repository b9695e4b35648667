//! The phases that an element can take.

use std::sync::Arc;

use num_complex::Complex32;
use xlris_geometry::simd::vectorised;
use xlris_geometry::{Invalid, within};

use crate::Beam;

/// The hardware's phase states, numbered from 0, or any phase at all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alphabet(Option<Arc<[Complex32]>>);

impl Alphabet {
    /// Any phase.
    pub fn continuous() -> Self {
        Self(None)
    }

    /// State k has the phase 2πk / 2^`bits`.
    pub fn bits(bits: u32) -> Result<Self, Invalid> {
        let states = 1 << within("phase_bits", bits, 1..=8)?;
        Self::table(
            &(0..states).map(|k| 360.0 * f64::from(k) / f64::from(states)).collect::<Vec<_>>(),
        )
    }

    /// State k has the phase `degrees[k]`, as measured on the hardware.
    pub fn table(degrees: &[f64]) -> Result<Self, Invalid> {
        const KEY: &str = "phase_states_deg";
        if !(2..=256).contains(&degrees.len()) {
            return Err(Invalid::new(
                KEY,
                format!("has {} states: list 2 to 256 phases", degrees.len()),
            ));
        }
        let mut states: Vec<Complex32> = Vec::new();
        for &phase in degrees {
            let (sine, cosine) = within(KEY, phase, -720.0..=720.0)?.to_radians().sin_cos();
            // Quarter turns come out exact, so that a state's phase reads back as it was given.
            let exact = |part: f64| if part.abs() < 1e-12 { 0.0 } else { part as f32 };
            let state = Complex32::new(exact(cosine), exact(sine));
            if states.iter().any(|other| (other - state).norm() < 1e-5) {
                return Err(Invalid::new(
                    KEY,
                    format!("has the phase {phase}° twice: list each state once"),
                ));
            }
            states.push(state);
        }
        Ok(Self(Some(states.into())))
    }

    /// Whether every phase is allowed.
    pub fn is_continuous(&self) -> bool {
        self.0.is_none()
    }

    /// The nearest beam that the hardware can apply.
    pub fn round(&self, beam: &Beam) -> Beam {
        if self.is_continuous() || beam.is_on(self) {
            return beam.clone();
        }
        let mut weights = beam.weights().to_vec();
        self.round_in_place(&mut weights);
        Beam::on(weights, self.clone())
    }

    /// The nearest state of each of the N elements, unless phases are continuous.
    pub fn states(&self, beam: &Beam) -> Option<Vec<u32>> {
        self.0.as_ref().map(|states| nearest(states, beam.weights()))
    }

    pub(crate) fn round_in_place(&self, weights: &mut [Complex32]) {
        if let Some(states) = &self.0 {
            let chosen = nearest(states, weights);
            weights
                .iter_mut()
                .zip(chosen)
                .for_each(|(weight, state)| *weight = states[state as usize]);
        }
    }
}

fn nearest(states: &[Complex32], weights: &[Complex32]) -> Vec<u32> {
    let (mut chosen, mut closest) =
        (vec![0; weights.len()], vec![f32::NEG_INFINITY; weights.len()]);
    vectorised(
        #[inline(always)]
        || {
            for (number, state) in (0..).zip(states) {
                for ((chosen, closest), weight) in chosen.iter_mut().zip(&mut closest).zip(weights)
                {
                    let cosine = weight.re * state.re + weight.im * state.im;
                    *chosen = if cosine > *closest { number } else { *chosen };
                    *closest = if cosine > *closest { cosine } else { *closest };
                }
            }
        },
    );
    chosen
}
