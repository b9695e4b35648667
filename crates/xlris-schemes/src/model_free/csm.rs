//! The conditional sample mean: each element takes the state under which random beams read best.
//!
//! Ren's scheme needs a direct path, and is the case of one group. Unlike Lai's, the groups here
//! are drawn at random, and each is randomised once while the others hold still.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{permutation, unit_phasors};
use xlris_base::{Invalid, add_scaled, within};
use xlris_codebook::{Alphabet, Beam};
use xlris_link::{Geometric, Link, MAX_PILOTS, Probe, Result, Scheme, SchemeMemory};

/// A mean that is conditioned on a state needs a second reading to be compared with.
const MIN_SAMPLES: usize = 2;

/// Ren et al., doi:10.1109/TWC.2022.3217679, in groups as in Lai et al., arXiv 2305.18998.
///
/// An element shows in the mean power only by its beat with a wave that stays the same. So one
/// group is random at a time, and the others add to the direct path, which may be absent.
#[derive(Clone, Copy, Debug)]
pub struct Csm {
    budget: usize,
    groups: usize,
}

impl Csm {
    /// Shares `budget` pilots among `groups` groups of elements, one round each.
    pub fn new(budget: usize, groups: usize) -> std::result::Result<Self, Invalid> {
        Ok(Self {
            budget: within("budget", budget, 1..=MAX_PILOTS)?,
            groups: within("groups", groups, 1..=MAX_PILOTS)?,
        })
    }

    /// Its memory.
    pub fn memory(&self, site: &Geometric) -> SchemeMemory {
        SchemeMemory::of_lazy_round(site, self.budget)
    }
}

impl Scheme for Csm {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let site = link.site().geometric()?;
        let elements = site.elements();
        let groups = self.groups.min(elements).min(link.remaining() / MIN_SAMPLES).max(1);
        let order = permutation(link.rng(), elements);
        let mut setting = unit_phasors(link.rng(), elements);

        for number in 0..groups {
            let group = &order[number * elements / groups..(number + 1) * elements / groups];
            let samples = link.remaining() / (groups - number);
            // The same numbers are drawn twice, for the probes and for the sums, so no probe is kept.
            let mut rng = ChaCha8Rng::deserialize_state(&link.rng().serialize_state());
            let probes = (0..samples).map(|_| {
                for (&element, phase) in group.iter().zip(unit_phasors(&mut rng, group.len())) {
                    setting[element] = phase;
                }
                Probe::Beam(Beam::phase_of(setting.clone()))
            });
            let powers = link.sound_lazily(probes)?;
            let phases = best_phases(site.alphabet(), group.len(), &powers, link.rng());
            for (&element, phase) in group.iter().zip(phases) {
                setting[element] = phase;
            }
        }
        Ok(Probe::Beam(site.alphabet().round(&Beam::phase_of(setting))))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.budget)
    }
}

/// Σₜ (Pₜ − P̄)·φₜₙ points to the peak of the sinusoid through element n's conditional means
/// E[P | φₙ]. Of two states, it is nearer to the one with the larger mean.
fn best_phases(
    alphabet: &Alphabet,
    elements: usize,
    powers: &[f32],
    rng: &mut ChaCha8Rng,
) -> Vec<Complex32> {
    let mean = powers.iter().sum::<f32>() / powers.len() as f32;
    let mut sums = vec![Complex32::ZERO; elements];
    for power in powers {
        let sent = alphabet.round(&Beam::phase_of(unit_phasors(rng, elements)));
        add_scaled(&mut sums, (power - mean).into(), sent.weights());
    }
    sums
}
