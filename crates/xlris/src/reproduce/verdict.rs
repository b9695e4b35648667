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
    /// What was measured, as the subject of a sentence.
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
        self.margin() - self.value.ci95.unwrap_or(0.0)
    }

    /// The upper end of the interval, less the threshold.
    fn upper_margin(&self) -> f64 {
        self.margin() + self.value.ci95.unwrap_or(0.0)
    }

    /// The mean, less the threshold.
    fn margin(&self) -> f64 {
        self.value.mean - self.threshold
    }

    fn in_words(&self) -> String {
        let Self { what, value, threshold } = self;
        let value = match value.ci95 {
            Some(interval) => format!("{:.3} ± {interval:.3}", value.mean),
            None => value.mean.to_string(),
        };
        format!("{what} is {value}, and must exceed {threshold}.").replace(" -", " −")
    }
}

/// A claim's verdict, with the weakest of its comparisons.
pub(super) struct Judgement {
    pub verdict: ClaimVerdict,
    /// That comparison in a sentence, or why there is none.
    pub measured: String,
    /// By how much it exceeds its threshold.
    pub margin: Option<MeanEstimate>,
}

impl Judgement {
    pub fn of(comparisons: &[Comparison]) -> Self {
        let weakest_by = |margin: fn(&Comparison) -> f64| {
            let weakest = comparisons.iter().min_by(|a, b| margin(a).total_cmp(&margin(b)));
            weakest.expect("a claim has a comparison")
        };
        let mut weakest = weakest_by(Comparison::upper_margin);
        let mut verdict = ClaimVerdict::Fails;
        if weakest.upper_margin() >= 0.0 {
            weakest = weakest_by(Comparison::lower_margin);
            let holds = weakest.lower_margin() > 0.0;
            verdict = if holds { ClaimVerdict::Holds } else { ClaimVerdict::Inconclusive };
        }
        let margin = MeanEstimate { mean: weakest.margin(), ci95: weakest.value.ci95 };
        Self { verdict, measured: weakest.in_words(), margin: Some(margin) }
    }

    pub fn untold(reason: String) -> Self {
        Self { verdict: ClaimVerdict::Inconclusive, measured: reason, margin: None }
    }

    /// Whether it is so near its threshold that another training could turn it.
    pub fn is_close(&self) -> bool {
        self.margin.is_some_and(|margin| margin.mean.abs() < CLOSE_MARGIN)
    }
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

    /// As the paper would name them.
    pub fn in_words(&self) -> String {
        let mut words = match self.scheme {
            "fbt" => "FBT",
            "pnbt" => "PNBT",
            "improved-pnbt" => "improved PNBT",
            "sweep" => "the sweep",
            "hierarchical [25]" => "the hierarchical search",
            "fc [23]" => "[23]",
            "conv1d [20]" => "[20]",
            other => other,
        }
        .to_owned();
        let mut settings = Vec::new();
        for (key, value) in &self.keys {
            settings.push(match (*key, value.as_str()) {
                ("every", _) => format!("D = {value}"),
                ("top_x", _) => format!("K = {value}"),
                ("top_y", _) => format!("L = {value}"),
                (_, Some(network)) => network.replace("resnet", "ResNet-").replace("cnn", "CNN"),
                _ => format!("{key} = {value}"),
            });
        }
        if !settings.is_empty() {
            words += &format!(" ({})", settings.join(", "));
        }
        words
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

    fn judged(means: &[f64]) -> Judgement {
        Judgement::of(&comparisons(means))
    }

    #[test]
    fn trainings_that_disagree_widen_the_interval() {
        let over_seeds = |means: &[f64]| {
            Judgement::of(&[Comparison::over_seeds(&Vec::from_iter(&comparisons(means)))])
        };
        assert_eq!(over_seeds(&[1.2]).measured, judged(&[1.2]).measured);
        assert_eq!(over_seeds(&[1.2, 1.2, 1.2]).measured, judged(&[1.2]).measured);
        let disagreeing = over_seeds(&[1.1, 1.2, 1.3]);
        assert_eq!(disagreeing.measured, "d is 1.200 ± 0.268, and must exceed 1.");
        assert_eq!(disagreeing.verdict, ClaimVerdict::Inconclusive);
    }

    #[test]
    fn the_weakest_comparison_decides_whether_a_claim_is_close() {
        assert!(judged(&[1.5, 1.04]).is_close() && judged(&[0.96]).is_close());
        assert!(!judged(&[1.5, 1.06]).is_close() && !judged(&[1.0, 0.8]).is_close());
    }

    #[test]
    fn a_verdict_needs_the_whole_interval_on_one_side() {
        for (means, verdict, margin) in [
            (&[1.5, 1.2][..], ClaimVerdict::Holds, 0.2),
            (&[1.5, 1.05], ClaimVerdict::Inconclusive, 0.05),
            (&[0.95], ClaimVerdict::Inconclusive, -0.05),
            (&[1.5, 1.05, 0.8], ClaimVerdict::Fails, -0.2),
        ] {
            assert_eq!(judged(means).verdict, verdict);
            assert!((judged(means).margin.unwrap().mean - margin).abs() < 1e-9);
        }
    }
}
