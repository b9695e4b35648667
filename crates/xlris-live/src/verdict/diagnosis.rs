//! Why a beam failed its test, as far as the readings show.

use xlris_base::median;
use xlris_schemes::Result;

use super::cause::Cause;
use super::checks::{Checks, TestResult, is_same_level};
use super::report::decibels;

/// The probes that are read twice before a cause is named, and the fewest that tell one.
const WANTED_REPEATS: usize = 12;
const LEAST_REPEATS: usize = 4;
/// Two readings of noise typically differ by 3.8 dB, and a few pairs seldom by less than this.
const NOISE_DB: f64 = 2.2;
/// What rounding to whole dB adds to a typical difference.
const ROUNDING_DB: f64 = 0.2;
/// 9 dB: noise does not stand so far above noise in most of its readings.
const CLEAR_MARGIN: f64 = 8.0;
/// 1.8 dB: a beam that is less above the random ones does not show that the panel obeys it.
const LIKE_OTHERS: f64 = 1.5;
/// Steady readings below −85 dBm are likelier a receiver's floor than a panel's reflection.
const LIKELY_FLOOR_MW: f64 = 3.2e-9;
/// 0.2 dBm, which is what 0.2 mW reads as. Few surfaces deliver more from a random beam.
const MILLIWATTS_BELOW: f64 = 1.05;

/// Compares how readings of one probe differ with how those of different probes do. A `wiring` that
/// fits the readings is named unless the meter is at fault. The search's model may find that it `fits_late`.
pub(super) fn diagnose(
    checks: &mut Checks,
    test: &TestResult,
    wiring: Option<Cause>,
    fits_late: bool,
) -> Result<Cause> {
    // Backwards, each probe follows another one than before, which a late meter gives away.
    while checks.left() > 0 && repeats(checks, 0).len() < WANTED_REPEATS {
        for (_, probe) in checks.taken.clone().iter().rev().skip(1).take(checks.left()) {
            checks.read(probe)?;
        }
    }
    let powers = checks.history.powers();
    let level = median(powers.iter().copied());
    if powers.iter().all(|&power| power >= 1.0) && level < MILLIWATTS_BELOW {
        return Ok(Cause::Milliwatts);
    }
    if repeats(checks, 1).len() < LEAST_REPEATS {
        return Ok(wiring.unwrap_or(Cause::Inconclusive));
    }

    let of_checks: Vec<f64> = checks.taken.iter().map(|(position, _)| powers[*position]).collect();
    let [of_all, of_checks] = [powers, &of_checks].map(|powers| typical_db(neighbours(powers)));
    let between = of_all.max(of_checks);
    let [within, one_late] = [0, 1].map(|lag| typical_db(repeats(checks, lag)));
    let stands_out = test.power() > CLEAR_MARGIN * median(test.randoms.iter().copied());
    let jumps = test.own.windows(2).filter(|pair| !is_same_level(pair[0], pair[1])).count();
    let is_like_others = test.margin() < LIKE_OTHERS;
    let repeats_late = !stands_out && within.min(between) > 4.0 * (one_late + ROUNDING_DB);
    Ok(if repeats_late || (fits_late && one_late < within) {
        Cause::LateMeter
    } else if let Some(wiring) = wiring {
        wiring
    } else if stands_out && 2 * jumps >= test.own.len() {
        Cause::Unsteady
    } else if between > 2.0 * within + ROUNDING_DB {
        if test.probability > 0.5 { Cause::Inconclusive } else { Cause::NoFocus }
    } else if within.min(between) > NOISE_DB {
        Cause::NoSignal
    } else if is_like_others && between < (1.3 * within + ROUNDING_DB).min(NOISE_DB) {
        if level < LIKELY_FLOOR_MW { Cause::NoSignal } else { Cause::Frozen }
    } else {
        Cause::Inconclusive
    })
}

/// The powers of each check and of the next of the same probe, if readings come `lag` probes late.
fn repeats(checks: &Checks, lag: usize) -> Vec<[f64; 2]> {
    let powers = checks.history.powers();
    let mut pairs = Vec::new();
    for (number, (earlier, probe)) in checks.taken.iter().enumerate() {
        let again = checks.taken[number + 1..].iter().find(|(_, other)| other == probe);
        if let Some(&later) = again.and_then(|(later, _)| powers.get(later + lag)) {
            pairs.push([powers[earlier + lag], later]);
        }
    }
    pairs
}

fn neighbours(powers: &[f64]) -> Vec<[f64; 2]> {
    powers.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// The mean of how far the two powers of a pair lie apart. Strong pairs count more, by their amplitude,
/// since noise moves them less. The widest fifth is left out, as it holds glitches and jumps.
fn typical_db(mut pairs: Vec<[f64; 2]>) -> f64 {
    let apart = |[a, b]: &[f64; 2]| decibels(a / b).abs();
    let weight = |[a, b]: &[f64; 2]| (a * b).powf(0.25);
    pairs.sort_by(|a, b| apart(a).total_cmp(&apart(b)));
    pairs.truncate(pairs.len() - pairs.len() / 5);
    let weighted: f64 = pairs.iter().map(|pair| weight(pair) * apart(pair)).sum();
    weighted / pairs.iter().map(weight).sum::<f64>()
}
