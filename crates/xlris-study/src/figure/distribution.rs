//! The distribution of one metric over a row's users and steps.

/// A distribution function keeps about this many evenly spaced steps.
const EVEN_STEPS: usize = 400;
/// In each tail it keeps a step whenever the rank has grown by this factor, for a logarithmic axis.
const TAIL_GROWTH: f64 = 1.1;
/// Its points at most, for the forecast.
pub(crate) const MOST_POINTS: usize = 700;

/// Values, in rising order.
pub(crate) struct Distribution(Vec<f32>);

impl Distribution {
    pub fn of(mut values: Vec<f32>) -> Self {
        values.sort_unstable_by(f32::total_cmp);
        Self(values)
    }

    /// The least value that `percent` of them do not pass. There is at least one.
    pub fn percentile(&self, percent: f64) -> f64 {
        let rank = (percent * self.0.len() as f64 / 100.0).ceil() as usize;
        self.0[rank.clamp(1, self.0.len()) - 1].into()
    }

    /// Points (x, F(x)) of the share F of the values that are x or less. Up to 400 values keep all.
    pub fn steps(&self) -> Vec<(f64, f64)> {
        let count = self.0.len();
        let widest_step = count.div_ceil(EVEN_STEPS);
        let mut points = Vec::new();
        let mut rank = 1;
        while rank <= count {
            let value = self.0[rank - 1];
            let first_equal = self.0.partition_point(|&other| other < value);
            rank = self.0.partition_point(|&other| other <= value);
            // A jump at a value that many share starts from its true foot.
            if rank - first_equal > widest_step && first_equal > 0 {
                points.push((self.0[first_equal - 1].into(), first_equal as f64 / count as f64));
            }
            points.push((f64::from(value) + 0.0, rank as f64 / count as f64));
            let from_end = rank.min(count - rank) as f64;
            rank += ((from_end * (TAIL_GROWTH - 1.0)) as usize).clamp(1, widest_step);
        }
        points.dedup();
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_is_exact_and_the_tails_keep_their_detail() {
        let values: Vec<f32> = (0..100_000).map(|n| (n as f32).clamp(0.0, 90_000.0)).collect();
        let steps = Distribution::of(values.iter().rev().copied().collect()).steps();
        assert!(steps.len() <= MOST_POINTS);
        for &(x, share) in &steps {
            let below = values.partition_point(|&value| f64::from(value) <= x);
            assert_eq!(share, below as f64 / 1e5);
        }
        assert_eq!(steps[..2], [(0.0, 1e-5), (1.0, 2e-5)]);
        assert_eq!(steps[steps.len() - 2..], [(89_999.0, 0.9), (90_000.0, 1.0)]);
    }

    #[test]
    fn a_percentile_is_one_of_the_values() {
        let distribution = Distribution::of(vec![4.0, 1.0, 3.0, 2.0]);
        let percentiles = [0.0, 25.0, 26.0, 50.0, 100.0].map(|own| distribution.percentile(own));
        assert_eq!(percentiles, [1.0, 1.0, 2.0, 2.0, 4.0]);
    }
}
