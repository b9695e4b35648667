//! From paired differences to a verdict.

use xlris_study::{Estimate, Metric, Results, Row, Value};

/// One comparison that a claim needs: a quantity that must exceed a threshold.
pub(super) struct Test {
    /// What was measured.
    pub what: String,
    pub value: Estimate,
    pub threshold: f64,
}

impl Test {
    /// The lower and the upper end of the interval, less the threshold.
    fn margins(&self) -> (f64, f64) {
        let (excess, interval) = (self.value.mean - self.threshold, self.value.ci95.unwrap_or(0.0));
        (excess - interval, excess + interval)
    }
}

/// The weakest test's measurement, and the verdict of them all.
pub(super) fn judge(tests: &[Test]) -> (String, &'static str) {
    let weakest = |end: fn(&Test) -> f64| {
        tests.iter().min_by(|a, b| end(a).total_cmp(&end(b))).expect("a claim has a test")
    };
    let (lowest_upper, lowest_lower) =
        (weakest(|test| test.margins().1), weakest(|test| test.margins().0));
    let (shown, verdict) = match (lowest_upper.margins().1, lowest_lower.margins().0) {
        (upper, _) if upper < 0.0 => (lowest_upper, "fails"),
        (_, lower) if lower > 0.0 => (lowest_lower, "holds"),
        _ => (lowest_lower, "inconclusive"),
    };
    let measured = match shown.value.ci95 {
        Some(interval) => format!("{}: {:.3} ± {interval:.3}", shown.what, shown.value.mean),
        None => format!("{}: {}", shown.what, shown.value.mean),
    };
    (measured, verdict)
}

/// One number for each test user.
pub(super) struct PerUser(Vec<f64>);

impl PerUser {
    /// A metric of the rows of `scheme` that have all of `keys`, averaged over those rows.
    pub fn of(results: &Results, scheme: &str, keys: &[(&str, Value)], metric: Metric) -> Self {
        let has = |row: &Row, (key, wanted): &(&str, Value)| row.get(key).as_ref() == Some(wanted);
        let rows: Vec<&Row> = results
            .rows
            .iter()
            .filter(|row| row.scheme == scheme && keys.iter().all(|key| has(row, key)))
            .collect();
        let mut means =
            vec![0.0; rows.first().expect("the figure's study has this scheme").outcome.trials];
        for row in &rows {
            means
                .iter_mut()
                .zip(row.outcome.each_trial(metric))
                .for_each(|(mean, value)| *mean += value / rows.len() as f64);
        }
        Self(means)
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.iter().zip(other.0).map(|(a, b)| a - b).collect())
    }

    pub fn times(self, factor: f64) -> Self {
        Self(self.0.iter().map(|value| value * factor).collect())
    }

    pub fn mean(&self) -> f64 {
        Estimate::of(self.0.iter().copied()).mean
    }

    /// The test that the mean exceeds `threshold`.
    pub fn exceeds(self, threshold: f64, what: String) -> Test {
        Test { what, value: Estimate::of(self.0), threshold }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_the_whole_interval_on_one_side() {
        let test = |mean| Test {
            what: "d".to_owned(),
            value: Estimate { mean, ci95: Some(0.1) },
            threshold: 1.0,
        };
        assert_eq!(judge(&[test(1.5), test(1.2)]), ("d: 1.200 ± 0.100".to_owned(), "holds"));
        assert_eq!(judge(&[test(1.5), test(1.05)]).1, "inconclusive");
        assert_eq!(judge(&[test(0.95)]).1, "inconclusive");
        assert_eq!(
            judge(&[test(1.5), test(1.05), test(0.8)]),
            ("d: 0.800 ± 0.100".to_owned(), "fails")
        );
    }
}
