//! From paired differences to a verdict.

use xlris_study::{MeanEstimate, Metric, Results, Row, Value};

/// Within this of its threshold, in gain or in bit/s/Hz, another training could turn a claim.
const CLOSE_MARGIN: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ClaimVerdict {
    Holds,
    Fails,
    Inconclusive,
}

impl ClaimVerdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// A quantity that must exceed a threshold for a claim to hold.
pub(super) struct Comparison {
    /// What was measured.
    pub what: String,
    pub value: MeanEstimate,
    pub threshold: f64,
}

impl Comparison {
    /// One comparison after several trainings, on the same users.
    ///
    /// The interval is √(u² + s²): u is the mean of those over the users, and s Student's over the seeds.
    pub fn over_seeds(each_seed: &[&Self]) -> Self {
        let first = each_seed[0];
        let seeds = MeanEstimate::of(each_seed.iter().map(|own| own.value.mean));
        let users: Option<f64> = each_seed.iter().map(|own| own.value.ci95).sum();
        let ci95 = users.map(|sum| (sum / each_seed.len() as f64).hypot(seeds.ci95.unwrap_or(0.0)));
        Self { what: first.what.clone(), value: MeanEstimate { mean: seeds.mean, ci95 }, ..*first }
    }

    /// The lower end of the interval, less the threshold.
    fn lower_margin(&self) -> f64 {
        self.value.mean - self.threshold - self.value.ci95.unwrap_or(0.0)
    }

    /// The upper end of the interval, less the threshold.
    fn upper_margin(&self) -> f64 {
        self.value.mean - self.threshold + self.value.ci95.unwrap_or(0.0)
    }

    fn measurement(&self) -> String {
        match self.value.ci95 {
            Some(interval) => format!("{}: {:.3} ± {interval:.3}", self.what, self.value.mean),
            None => format!("{}: {}", self.what, self.value.mean),
        }
    }
}

/// Whether the weakest comparison is so near its threshold that the training's variance matters.
pub(super) fn is_close(comparisons: &[Comparison]) -> bool {
    let margins = comparisons.iter().map(|own| own.value.mean - own.threshold);
    margins.fold(f64::INFINITY, f64::min).abs() < CLOSE_MARGIN
}

/// The weakest comparison's measurement, and the verdict of them all.
pub(super) fn judge(comparisons: &[Comparison]) -> (String, ClaimVerdict) {
    let weakest_by = |margin: fn(&Comparison) -> f64| {
        let weakest = comparisons.iter().min_by(|a, b| margin(a).total_cmp(&margin(b)));
        weakest.expect("a claim has a comparison")
    };
    let lowest_upper = weakest_by(Comparison::upper_margin);
    if lowest_upper.upper_margin() < 0.0 {
        return (lowest_upper.measurement(), ClaimVerdict::Fails);
    }
    let lowest_lower = weakest_by(Comparison::lower_margin);
    let verdict = if lowest_lower.lower_margin() > 0.0 {
        ClaimVerdict::Holds
    } else {
        ClaimVerdict::Inconclusive
    };
    (lowest_lower.measurement(), verdict)
}

/// The rows of one scheme that have some keys.
#[derive(Clone)]
pub(super) struct SchemeRows {
    scheme: &'static str,
    keys: Vec<(&'static str, Value)>,
}

impl SchemeRows {
    pub fn of(scheme: &'static str) -> Self {
        Self { scheme, keys: Vec::new() }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.keys.push((key, value.into()));
        self
    }

    pub fn at_snr(self, snr_db: f64) -> Self {
        self.with("snr_db", snr_db)
    }

    pub fn label(&self) -> String {
        let mut label = self.scheme.to_owned();
        for (key, value) in &self.keys {
            label += &format!(" {key}={}", value.to_string().trim_matches('"'));
        }
        label
    }

    /// A metric, averaged over these rows.
    pub fn per_user(&self, results: &Results, metric: Metric) -> PerUser {
        let rows: Vec<&Row> = results.rows.iter().filter(|row| self.contains(row)).collect();
        let first = rows.first().expect("the figure's study has this scheme");
        let mut means = vec![0.0; first.outcome.trials];
        for row in &rows {
            for (mean, value) in means.iter_mut().zip(row.outcome.each_trial(metric)) {
                *mean += value / rows.len() as f64;
            }
        }
        PerUser(means)
    }

    fn contains(&self, row: &Row) -> bool {
        row.scheme == self.scheme
            && self.keys.iter().all(|(key, wanted)| row.get(key).as_ref() == Some(wanted))
    }
}

/// One number for each test user.
#[derive(Clone)]
pub(super) struct PerUser(Vec<f64>);

impl PerUser {
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.iter().zip(other.0).map(|(a, b)| a - b).collect())
    }

    pub fn times(self, factor: f64) -> Self {
        Self(self.0.iter().map(|value| value * factor).collect())
    }

    pub fn mean(&self) -> f64 {
        MeanEstimate::of(self.0.iter().copied()).mean
    }

    /// The comparison of the mean with `threshold`.
    pub fn exceeds(self, threshold: f64, what: String) -> Comparison {
        Comparison { what, value: MeanEstimate::of(self.0), threshold }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comparisons(means: &[f64]) -> Vec<Comparison> {
        let comparison = |&mean: &f64| {
            let value = MeanEstimate { mean, ci95: Some(0.1) };
            Comparison { what: "d".to_owned(), value, threshold: 1.0 }
        };
        means.iter().map(comparison).collect()
    }

    fn judged(means: &[f64]) -> (String, ClaimVerdict) {
        judge(&comparisons(means))
    }

    #[test]
    fn trainings_that_disagree_widen_the_interval() {
        let over_seeds = |means: &[f64]| {
            judge(&[Comparison::over_seeds(&comparisons(means).iter().collect::<Vec<_>>())])
        };
        assert_eq!(over_seeds(&[1.2]), judged(&[1.2]));
        assert_eq!(over_seeds(&[1.2, 1.2, 1.2]), judged(&[1.2]));
        let disagreeing = ("d: 1.200 ± 0.268".to_owned(), ClaimVerdict::Inconclusive);
        assert_eq!(over_seeds(&[1.1, 1.2, 1.3]), disagreeing);
    }

    #[test]
    fn the_weakest_comparison_decides_whether_a_claim_is_close() {
        assert!(is_close(&comparisons(&[1.5, 1.04])) && is_close(&comparisons(&[0.96])));
        assert!(!is_close(&comparisons(&[1.5, 1.06])) && !is_close(&comparisons(&[1.0, 0.8])));
    }

    #[test]
    fn a_verdict_needs_the_whole_interval_on_one_side() {
        assert_eq!(judged(&[1.5, 1.2]), ("d: 1.200 ± 0.100".to_owned(), ClaimVerdict::Holds));
        assert_eq!(judged(&[1.5, 1.05]).1, ClaimVerdict::Inconclusive);
        assert_eq!(judged(&[0.95]).1, ClaimVerdict::Inconclusive);
        assert_eq!(judged(&[1.5, 1.05, 0.8]), ("d: 0.800 ± 0.100".to_owned(), ClaimVerdict::Fails));
    }
}
