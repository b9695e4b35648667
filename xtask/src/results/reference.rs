//! What a replay is compared with, and how. `xtask/README.md` gives the reasons.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::trials::{TrialGroup, ci95, known, mean, rounded};

/// Trials are dealt into at most this many groups, whose means are stored.
const GROUPS: usize = 64;
/// Fair signs pass this many deviations with a probability below 2·10⁻⁶, whatever their sizes.
const DEVIATIONS: f64 = 5.0;
/// This many 95% intervals of a difference are about six deviations.
const INTERVALS: f64 = 3.0;
/// Rounding can move all trials one way, but by less than this share of the mean, or of 1.
const ROUNDING: f64 = 0.002;

/// One metric of one row.
#[derive(Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
    /// Each group's mean, with spaces between them. It is NaN where none is known.
    groups: String,
}

/// How a mean has moved.
pub struct Change {
    pub description: String,
    /// Whether another CPU cannot be the cause.
    pub is_real: bool,
}

impl Reference {
    pub fn of_rows(rows: &[TrialGroup], keys: &[String], metrics: &[String]) -> Vec<Self> {
        let mut references = Vec::new();
        for row in rows {
            let mut label = String::new();
            for (key, value) in keys.iter().zip(&row.keys).filter(|(_, value)| !value.is_empty()) {
                label += &format!(" {key}={value}");
            }
            for (number, metric) in metrics.iter().enumerate() {
                references.push(Self::new(format!("{metric} of{label}"), &row.values(number)));
            }
        }
        references
    }

    fn new(name: String, trials: &[f64]) -> Self {
        let mut groups = Vec::new();
        for first in 0..GROUPS.min(trials.len()) {
            let members: Vec<f64> = trials[first..].iter().step_by(GROUPS).copied().collect();
            groups.push(rounded(mean(&members)));
        }
        Self { name, groups: groups.join(" ") }
    }

    fn values(&self) -> Result<Vec<f64>> {
        Ok(self.groups.split(' ').map(str::parse).collect::<Result<_, _>>()?)
    }

    /// Whether enough trials have the metric that chance cannot take it from all of them.
    pub fn is_comparable(&self) -> bool {
        self.values().is_ok_and(|values| 2 * known(&values).len() > values.len())
    }

    /// The change to `replay`, if it is real or leaves the stored interval.
    ///
    /// Another CPU gives the groups' differences d fair signs, so |Σd| > 5·√(Σd²) is real. That
    /// takes over 25 groups. With fewer, only a change far beyond both intervals is.
    pub fn change(&self, replay: &Self) -> Result<Option<Change>> {
        let old = self.values()?;
        let new = replay.values()?;
        let differences: Vec<f64> = new.iter().zip(&old).map(|(new, old)| new - old).collect();
        let differences = known(&differences);
        let squares: f64 = differences.iter().map(|difference| difference.powi(2)).sum();
        let is_one_sided = differences.iter().sum::<f64>().abs() > DEVIATIONS * squares.sqrt();

        let [old_ci95, new_ci95] = [&old, &new].map(|values| ci95(values).max(0.0));
        let shift = (mean(&new) - mean(&old)).abs();
        if shift <= ROUNDING * mean(&old).abs().max(1.0) {
            return Ok(None);
        }
        let is_far = shift.is_nan() || shift > INTERVALS * old_ci95.hypot(new_ci95);
        let is_real = is_one_sided || is_far;
        if !is_real && shift <= old_ci95 {
            return Ok(None);
        }
        let description = format!(
            "{} was {:.3} ± {old_ci95:.3}, and is {:.3} ± {new_ci95:.3}",
            self.name,
            mean(&old),
            mean(&new)
        );
        Ok(Some(Change { description, is_real }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users whose efficiency is spread from 0.2 to 0.8.
    fn users(count: usize) -> Vec<f64> {
        (0..count).map(|user| 0.2 + 0.6 * (user as f64 * 0.618).fract()).collect()
    }

    fn is_real(old: &[f64], change: impl Fn(usize, f64) -> f64) -> bool {
        let new: Vec<f64> = old.iter().enumerate().map(|(user, &old)| change(user, old)).collect();
        let [old, new] = [old, &new].map(|values| Reference::new(String::new(), values));
        old.change(&new).unwrap().is_some_and(|change| change.is_real)
    }

    #[test]
    fn a_small_change_of_most_users_is_real_although_it_is_within_the_interval() {
        assert!(is_real(&users(40), |_, old| old + 0.01));
        assert!(is_real(&users(400), |user, old| old - 0.01 * (user % 3) as f64));
    }

    #[test]
    fn rounding_a_few_lost_users_and_new_draws_for_all_are_not() {
        assert!(!is_real(&users(40), |_, old| old + 0.001));
        assert!(!is_real(&[1.0; 40], |user, old| if user < 6 { 0.0 } else { old }));
        assert!(!is_real(&users(40), |user, _| users(80)[40 + user]));
    }

    #[test]
    fn a_few_trials_show_a_collapse_and_a_metric_that_is_gone() {
        assert!(is_real(&[0.98, 0.99, 0.97, 0.99, 0.98], |_, old| old - 0.3));
        assert!(is_real(&[1.2], |_, _| 1.3));
        assert!(is_real(&users(8), |_, _| f64::NAN));
    }
}
