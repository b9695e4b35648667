//! A learned scheme's second round.

use xlris_codebook::{Probe, Readings, argmax};

use crate::{Link, Result};

/// The paper's (37) and (40): probes the candidates that have no reading yet, and keeps the
/// strongest of them all. A lone candidate needs no reading.
pub(super) fn strongest_of(
    link: &mut Link,
    candidates: &[Probe],
    probed: &[Probe],
    readings: &Readings,
) -> Result<Probe> {
    if let [only] = candidates {
        return Ok(only.clone());
    }
    let earlier: Vec<Option<usize>> = candidates
        .iter()
        .map(|candidate| probed.iter().position(|probe| probe == candidate))
        .collect();
    let missing: Vec<Probe> = candidates
        .iter()
        .zip(&earlier)
        .filter(|(_, known)| known.is_none())
        .map(|(probe, _)| probe.clone())
        .collect();
    let fresh = link.sound(&missing)?;
    let mut fresh = (0..fresh.len()).map(|position| fresh.power(position));
    let powers = earlier.iter().filter_map(|known| {
        known.map(|position| readings.power(position)).or_else(|| fresh.next())
    });
    Ok(candidates[argmax(powers)].clone())
}
