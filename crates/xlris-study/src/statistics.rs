//! Means and their confidence intervals.

/// A mean over trials.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MeanEstimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of its 95% interval, by Student's t. One trial has none.
    pub ci95: Option<f64>,
}

impl MeanEstimate {
    /// A value without an interval.
    pub(crate) fn exact(mean: f64) -> Self {
        Self { mean, ci95: None }
    }

    /// The mean of independent values, such as two schemes' differences on the same users.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut moments = Moments::default();
        for value in values {
            moments.add(value);
        }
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
    /// mₙ = mₙ₋₁ + (x − mₙ₋₁)/n, and Sₙ = Sₙ₋₁ + (x − mₙ₋₁)(x − mₙ).
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squares += deviation * (value - self.mean);
    }

    /// mₙ ± t(n − 1) · √(Sₙ / (n(n − 1))).
    pub fn estimate(&self) -> MeanEstimate {
        let freedom = self.count - 1.0;
        if freedom < 1.0 {
            return MeanEstimate { mean: self.mean, ci95: None };
        }
        let standard_error = (self.squares / freedom / self.count).sqrt();
        MeanEstimate { mean: self.mean, ci95: Some(student_975(freedom) * standard_error) }
    }
}

/// The mean of values that come in independent groups, such as the users of one trial, who share
/// its fading and its pilots. Group g has n_g values, which add up to s_g. A value may count with a weight.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GroupedSums {
    groups: f64,
    /// Σ n_g and Σ s_g.
    count: f64,
    sum: f64,
    /// Σ n_g², Σ s_g² and Σ n_g·s_g.
    count_squares: f64,
    sum_squares: f64,
    products: f64,
}

impl GroupedSums {
    /// Adds the `terms`, each a weighted value and its weight, as one group.
    pub fn add_group(&mut self, terms: impl Iterator<Item = (f64, f64)>) {
        let mut sum = 0.0;
        let mut count = 0.0;
        for (value, weight) in terms {
            sum += value;
            count += weight;
        }
        if count > 0.0 {
            self.groups += 1.0;
            self.count += count;
            self.sum += sum;
            self.count_squares += count * count;
            self.sum_squares += sum * sum;
            self.products += count * sum;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.groups += other.groups;
        self.count += other.count;
        self.sum += other.sum;
        self.count_squares += other.count_squares;
        self.sum_squares += other.sum_squares;
        self.products += other.products;
    }

    /// The values in all groups.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// m = Σ s_g / Σ n_g, ± t(G − 1) · √(G/(G − 1) · Σ (s_g − m·n_g)²) / Σ n_g over G groups.
    pub fn estimate(&self) -> Option<MeanEstimate> {
        if self.groups == 0.0 {
            return None;
        }
        let mean = self.sum / self.count;
        let freedom = self.groups - 1.0;
        if freedom < 1.0 {
            return Some(MeanEstimate { mean, ci95: None });
        }
        let squares = self.sum_squares - mean * (2.0 * self.products - mean * self.count_squares);
        let standard_error = (squares.max(0.0) * self.groups / freedom).sqrt() / self.count;
        Some(MeanEstimate { mean, ci95: Some(student_975(freedom) * standard_error) })
    }
}

/// The 97.5% quantile of Student's t with ν degrees of freedom: from a table up to ν = 4, and
/// z + g₁/ν + g₂/ν² + g₃/ν³ beyond, which is its expansion about the normal quantile z.
fn student_975(freedom: f64) -> f64 {
    const TABLE: [f64; 4] = [12.706, 4.303, 3.182, 2.776];
    match TABLE.get(freedom as usize - 1) {
        Some(&quantile) => quantile,
        None => 1.959_964 + (2.372_271 + (2.822_499 + 2.555_85 / freedom) / freedom) / freedom,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_students_t() {
        for (freedom, quantile) in [(5.0, 2.571), (10.0, 2.228), (29.0, 2.045), (1999.0, 1.961)] {
            assert!((student_975(freedom) - quantile).abs() < 0.004);
        }
        let estimate = MeanEstimate::of([1.0, 2.0, 3.0]);
        assert_eq!(estimate.mean, 2.0);
        assert!((estimate.ci95.unwrap() - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(MeanEstimate::of([1.0]).ci95, None);
    }

    #[test]
    fn copies_within_a_group_do_not_narrow_the_interval() {
        let values = [1.0, 2.0, 4.0, 8.0];
        for copies in [1, 5] {
            let mut sums = GroupedSums::default();
            for value in values {
                sums.add_group(std::iter::repeat_n((value, 1.0), copies));
            }
            let grouped = sums.estimate().unwrap();
            assert_eq!(grouped.mean, 3.75);
            assert!((grouped.ci95.unwrap() - MeanEstimate::of(values).ci95.unwrap()).abs() < 1e-12);
        }
    }
}
