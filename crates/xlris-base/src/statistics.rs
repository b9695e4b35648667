//! Medians, sums of probabilities, and draws by weight.

/// The lower and the upper middle of some values, which are one value where their number is odd.
pub fn middles<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<[T; 2]> {
    let mut values: Vec<T> = values.into_iter().collect();
    let last = values.len().checked_sub(1)?;
    // NaN sorts last, so that the order is total and the selection cannot panic.
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)));
    Some([last / 2, last.div_ceil(2)].map(|rank| *values.select_nth_unstable_by(rank, order).1))
}

/// The middle one of some values, or the lower of two, and 0 of none.
pub fn median<T: Copy + PartialOrd + Default>(values: impl IntoIterator<Item = T>) -> T {
    middles(values).unwrap_or_default()[0]
}

/// ln Σ exp(x), without overflow.
pub fn log_sum(logs: &[f32]) -> f32 {
    let highest = logs.iter().copied().fold(f32::MIN, f32::max);
    highest + logs.iter().map(|log| (log - highest).exp()).sum::<f32>().ln()
}

/// Systematic resampling: the positions of `count` evenly spaced draws by `weights`, rising.
///
/// `offset`, from 0 to 1, places the first draw.
pub fn resample(weights: &[f64], count: usize, offset: f64) -> Vec<usize> {
    let step = weights.iter().sum::<f64>() / count as f64;
    let mut ahead = offset * step;
    let mut positions = Vec::with_capacity(count);
    for (position, weight) in weights.iter().enumerate() {
        while ahead < *weight && positions.len() < count {
            positions.push(position);
            ahead += step;
        }
        ahead -= weight;
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middles_of_an_even_number_of_values_are_neighbours() {
        assert_eq!(middles([4, 1, 3, 2]), Some([2, 3]));
        assert_eq!(middles([5.0, f64::NAN, 1.0]), Some([5.0, 5.0]));
        assert_eq!(median(Vec::<f32>::new()), 0.0);
    }

    #[test]
    fn a_log_sum_holds_where_the_sum_would_overflow() {
        assert!((log_sum(&[1000.0, 1000.0]) - 1000.0 - 2f32.ln()).abs() < 1e-3);
    }

    #[test]
    fn resampling_draws_each_as_often_as_its_weight_says() {
        for offset in [0.0, 0.5, 0.99] {
            assert_eq!(resample(&[1.0, 0.0, 3.0], 4, offset), [0, 2, 2, 2]);
        }
    }
}
