//! How long a recording or a calibration will take.

use std::time::{Duration, Instant};

use indicatif::HumanDuration;

/// The pace is known after this many readings, or with a slow meter after this long.
const ENOUGH_READINGS: u32 = 32;
const ENOUGH_TIME: Duration = Duration::from_secs(2);

/// Times the first readings, and speaks once.
pub(super) struct Countdown {
    readings: f64,
    /// Of a sweep, if the readings come in sweeps.
    codewords: Option<usize>,
    /// The end of the first reading, which may have waited for the operator.
    start: Option<Instant>,
    timed: u32,
    has_spoken: bool,
}

impl Countdown {
    /// For `readings` in all, in sweeps of `codewords`.
    pub fn new(readings: f64, codewords: usize) -> Self {
        Self { codewords: Some(codewords), ..Self::at_one_place(readings) }
    }

    /// For `readings` between which the receiver stays where it is.
    pub fn at_one_place(readings: f64) -> Self {
        Self { readings, codewords: None, start: None, timed: 0, has_spoken: false }
    }

    /// The forecast, after the reading that settles it.
    pub fn after_reading(&mut self) -> Option<String> {
        let Some(start) = self.start else {
            self.start = Some(Instant::now());
            return None;
        };
        self.timed = self.timed.saturating_add(1);
        let is_sweep_over = self.codewords.is_some_and(|count| self.timed as usize + 1 >= count);
        let is_known = self.timed >= ENOUGH_READINGS || start.elapsed() > ENOUGH_TIME;
        if self.has_spoken || !(is_known || is_sweep_over) {
            return None;
        }
        self.has_spoken = true;
        Some(self.text(start.elapsed().as_secs_f64() / f64::from(self.timed)))
    }

    fn text(&self, seconds_each: f64) -> String {
        let time = |readings: f64| {
            let seconds = (readings * seconds_each).clamp(1.0, f64::from(u32::MAX));
            HumanDuration(Duration::from_secs_f64(seconds))
        };
        let whole = format!(
            "{} readings at {:.1} ms each will take about {}",
            self.readings,
            1e3 * seconds_each,
            time(self.readings)
        );
        let Some(codewords) = self.codewords else { return whole };
        format!("{whole} ({} a sweep), and the time to move the receiver", time(codewords as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::Countdown;

    #[test]
    fn the_time_is_the_readings_times_their_pace() {
        let text = Countdown::new(20.0 * 45_000.0, 45_000).text(0.012);
        assert!(text.contains("about 3 hours (9 minutes a sweep)"), "{text}");
    }
}
