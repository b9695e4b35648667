//! Columns and rows, then elements: keep each change that raises the power.
//!
//! The authors invert the groups of a 1-bit surface. The turns for more states, and the passes over
//! single elements, are additions.

use std::f32::consts::TAU;

use num_complex::Complex32;
use xlris_base::{Invalid, within};
use xlris_codebook::{Alphabet, Beam};
use xlris_link::{Geometric, Link, MAX_PILOTS, Probe, Result, Scheme};

/// Continuous phases are taken as this many states, which costs less than 0.001 dB.
const CONTINUOUS_STATES: usize = 256;
/// With up to this many states all are tried. With more, three readings tell the best one.
const MAX_TRIED_STATES: usize = 4;
/// Columns and rows have settled by then, although noise may keep turning them.
const MAX_LINE_PASSES: usize = 4;

/// Pei et al., arXiv 2103.00534. It turns the phases of one column or row, and keeps the turn if
/// the power rose. Once the passes over them have settled, it does the same to single elements.
#[derive(Clone, Debug)]
pub struct Greedy {
    /// The commands of the states, by rising phase. A turn moves an element along them.
    states: Vec<Complex32>,
    lines: Vec<Vec<usize>>,
    elements: Vec<Vec<usize>>,
    budget: usize,
}

/// Each element's place in [`Greedy::states`], and the power that was read with them.
struct Climb {
    setting: Vec<usize>,
    power: f32,
}

impl Greedy {
    /// Spends at most `budget` pilots.
    pub fn new(site: &Geometric, budget: usize) -> std::result::Result<Self, Invalid> {
        let count = site.elements();
        let rows = site.layout().array().rows();
        let mut lines: Vec<Vec<usize>> = Vec::new();
        for first in (0..count).step_by(rows) {
            lines.push((first..first + rows).collect());
        }
        for row in 0..rows {
            lines.push((row..count).step_by(rows).collect());
        }
        Ok(Self {
            states: states_by_phase(site.alphabet()),
            lines,
            elements: (0..count).map(|element| vec![element]).collect(),
            budget: within("budget", budget, 1..=MAX_PILOTS)?,
        })
    }

    /// The most pilots that it spends on columns and rows, with the first reading.
    pub fn pilots_for_lines(site: &Geometric) -> usize {
        let array = site.layout().array();
        let turns = turns_to_try(states_by_phase(site.alphabet()).len());
        1 + MAX_LINE_PASSES * (array.columns() + array.rows()) * turns.len()
    }

    /// Turns each group once, while the pilots last. Says whether the power rose.
    fn pass(&self, groups: &[Vec<usize>], climb: &mut Climb, link: &mut Link) -> Result<bool> {
        let turns = turns_to_try(self.states.len());
        let mut has_risen = false;
        for group in groups {
            if link.remaining() < turns.len() {
                return Ok(false);
            }
            let mut probes = Vec::new();
            for &turn in &turns {
                probes.push(self.probe(&self.turned(&climb.setting, group, turn)));
            }
            let readings = link.sound(&probes)?;
            let best = readings.strongest();
            let mut turn = 0;
            if self.states.len() > MAX_TRIED_STATES {
                let powers = std::array::from_fn(|third| readings.power(third));
                turn = peak_of_sinusoid(powers, self.states.len());
            } else if readings.power(best) > climb.power {
                turn = turns[best];
                climb.power = readings.power(best);
            }
            has_risen |= turn != 0;
            climb.setting = self.turned(&climb.setting, group, turn);
        }
        Ok(has_risen)
    }

    fn turned(&self, setting: &[usize], group: &[usize], turn: usize) -> Vec<usize> {
        let mut turned = setting.to_vec();
        for &element in group {
            turned[element] = (turned[element] + turn) % self.states.len();
        }
        turned
    }

    fn probe(&self, setting: &[usize]) -> Probe {
        let weights: Vec<Complex32> = setting.iter().map(|&state| self.states[state]).collect();
        Probe::Beam(Beam::from_weights(&weights))
    }
}

impl Scheme for Greedy {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let setting = vec![0; self.elements.len()];
        let power = link.sound(&[self.probe(&setting)])?.power(0);
        let mut climb = Climb { setting, power };
        for _ in 0..MAX_LINE_PASSES {
            if !self.pass(&self.lines, &mut climb, link)? {
                break;
            }
        }
        while self.pass(&self.elements, &mut climb, link)? {}
        Ok(self.probe(&climb.setting))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.budget)
    }
}

/// "Off" is left out, since it never beats a phase, unless the hardware has only one phase.
fn states_by_phase(alphabet: &Alphabet) -> Vec<Complex32> {
    let Some(mut states) = alphabet.weights() else {
        let step = TAU / CONTINUOUS_STATES as f32;
        return (0..CONTINUOUS_STATES).map(|state| Complex32::cis(step * state as f32)).collect();
    };
    if states.len() > 2 {
        states.retain(|&state| state != Complex32::ZERO);
    }
    states.sort_by(|a, b| a.arg().rem_euclid(TAU).total_cmp(&b.arg().rem_euclid(TAU)));
    states
}

fn turns_to_try(states: usize) -> Vec<usize> {
    if states <= MAX_TRIED_STATES {
        return (1..states).collect();
    }
    let third = (states + 1) / 3;
    vec![0, third, states - third]
}

/// The power is a + b·cos θ + c·sin θ in a group's turn θ. From its values at 0 and ±φ, the turn
/// nearest to its peak atan2(c, b).
fn peak_of_sinusoid([unturned, ahead, behind]: [f32; 3], states: usize) -> usize {
    let step = TAU / states as f32;
    let (sine, cosine) = (step * turns_to_try(states)[1] as f32).sin_cos();
    let b = (unturned - (ahead + behind) / 2.0) / (1.0 - cosine);
    let c = (ahead - behind) / (2.0 * sine);
    (c.atan2(b).rem_euclid(TAU) / step).round() as usize % states
}
