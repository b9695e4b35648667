//! Means and their confidence intervals.

/// A mean over trials.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of its 95% interval, by Student's t. One trial has none.
    pub ci95: Option<f64>,
}

impl Estimate {
    /// The mean of independent values, such as two schemes' differences on the same users.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut moments = Moments::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments.estimate()
    }
}

/// Welford's running mean and sum of squared deviations.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squares += deviation * (value - self.mean);
    }

    pub fn estimate(&self) -> Estimate {
        let freedom = self.count - 1.0;
        Estimate {
            mean: self.mean,
            ci95: (freedom >= 1.0)
                .then(|| student_975(freedom) * (self.squares / freedom / self.count).sqrt()),
        }
    }
}

/// The 97.5% quantile of Student's t: exact for few degrees of freedom, and by its series beyond.
fn student_975(freedom: f64) -> f64 {
    let series = 1.959_964 + (2.372_271 + (2.822_499 + 2.555_85 / freedom) / freedom) / freedom;
    [12.706, 4.303, 3.182, 2.776].get(freedom as usize - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_students_t() {
        for (freedom, quantile) in [(5.0, 2.571), (10.0, 2.228), (29.0, 2.045), (1999.0, 1.961)] {
            assert!((student_975(freedom) - quantile).abs() < 0.004);
        }
        let estimate = Estimate::of([1.0, 2.0, 3.0]);
        assert!(
            estimate.mean == 2.0 && (estimate.ci95.unwrap() - 4.303 / 3f64.sqrt()).abs() < 1e-9
        );
        assert_eq!(Estimate::of([1.0]).ci95, None);
    }
}
