//! A learned scheme's second round.

use xlris_base::argmax;
use xlris_link::{Link, Probe, Readings, Result};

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
    let mut powers = vec![0.0; candidates.len()];
    let mut missing = Vec::new();
    for (number, candidate) in candidates.iter().enumerate() {
        match probed.iter().position(|probe| probe == candidate) {
            Some(position) => powers[number] = readings.power(position),
            None => missing.push(number),
        }
    }
    let probes: Vec<Probe> = missing.iter().map(|&number| candidates[number].clone()).collect();
    let fresh = link.sound(&probes)?;
    for (position, &number) in missing.iter().enumerate() {
        powers[number] = fresh.power(position);
    }
    Ok(candidates[argmax(powers)].clone())
}
