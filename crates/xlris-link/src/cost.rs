//! What an alignment costs, for one user and for several who share a surface.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::probe::Probe;

/// What an alignment cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Probes made.
    pub pilots: usize,
    /// Batches of probes, each of which waited for the one before.
    pub rounds: usize,
}

/// One user's probes in each round, as hashes.
pub(crate) type Rounds = Vec<Vec<u64>>;

/// What it cost to align users who share a surface.
///
/// Their rounds run side by side, and a probe that several of them ask for in the same round is sent
/// once, since each hears it on a subcarrier of its own.
pub(crate) fn shared_cost(users: &[&Rounds]) -> Cost {
    let rounds = users.iter().map(|user| user.len()).max().unwrap_or(0);
    let mut pilots = 0;
    for round in 0..rounds {
        pilots += union_size(users.iter().filter_map(|user| user.get(round)).collect());
    }
    Cost { pilots, rounds }
}

/// The fewest pilots that give every user each probe as often as it asked.
fn union_size(mut requests: Vec<&Vec<u64>>) -> usize {
    requests.dedup();
    if let [same] = requests[..] {
        return same.len();
    }
    let mut needed: HashMap<u64, usize> = HashMap::new();
    for request in requests {
        let mut sorted = request.clone();
        sorted.sort_unstable();
        for repeats in sorted.chunk_by(|a, b| a == b) {
            let most = needed.entry(repeats[0]).or_default();
            *most = repeats.len().max(*most);
        }
    }
    needed.values().sum()
}

pub(crate) fn probe_hash(probe: &Probe) -> u64 {
    match probe {
        Probe::Word(book, index) => (*book as u64) << 32 | u64::from(*index),
        Probe::Beam(beam) => {
            let mut hasher = DefaultHasher::new();
            bytemuck::cast_slice::<_, u32>(beam.weights()).hash(&mut hasher);
            if let Some(delays_s) = beam.delays_s() {
                bytemuck::cast_slice::<_, u64>(delays_s).hash(&mut hasher);
            }
            hasher.finish()
        }
    }
}
