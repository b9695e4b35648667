//! How long a recording or a calibration will take.

use std::time::{Duration, Instant};

use indicatif::HumanDuration;
use xlris_study::Observer;

use crate::progress::remark;

/// The pace is known after this many readings, or with a slow meter after this long.
const ENOUGH_READINGS: usize = 32;
const ENOUGH_TIME: Duration = Duration::from_secs(2);

/// Calls `read` for so many `readings`, shows that as a `stage`, and says once how long all will take.
///
/// If they come in sweeps of `codewords`, the receiver is moved between those.
pub(super) fn count_down(
    observer: &dyn Observer,
    stage: &str,
    readings: usize,
    codewords: Option<usize>,
    mut read: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let enough = codewords.map_or(ENOUGH_READINGS, |count| ENOUGH_READINGS.min(count - 1));
    // The first reading may wait for the operator, so the clock starts after it.
    let mut first_end = None;
    let mut has_spoken = false;
    observer.begin(stage);
    let ending = (0..readings).try_for_each(|timed| {
        read()?;
        observer.advance(1.0 / readings as f64);
        let elapsed = first_end.get_or_insert_with(Instant::now).elapsed();
        if !has_spoken && timed > 0 && (timed >= enough || elapsed > ENOUGH_TIME) {
            remark(forecast(readings, codewords, elapsed.as_secs_f64() / timed as f64));
            has_spoken = true;
        }
        Ok(())
    });
    observer.end();
    ending
}

fn forecast(readings: usize, codewords: Option<usize>, seconds_each: f64) -> String {
    let time = |readings: usize| {
        let seconds = (readings as f64 * seconds_each).clamp(1.0, f64::from(u32::MAX));
        HumanDuration(Duration::from_secs_f64(seconds))
    };
    let each_ms = 1e3 * seconds_each;
    let whole =
        format!("{readings} readings at {each_ms:.1} ms each will take about {}", time(readings));
    let Some(codewords) = codewords else { return whole };
    format!("{whole} ({} a sweep), and the time to move the receiver", time(codewords))
}

#[cfg(test)]
mod tests {
    use super::forecast;

    #[test]
    fn the_time_is_the_readings_times_their_pace() {
        let text = forecast(20 * 45_000, Some(45_000), 0.012);
        assert!(text.contains("about 3 hours (9 minutes a sweep)"), "{text}");
    }
}
