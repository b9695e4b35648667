//! The learning rate, as a function of what has happened so far.

use xlris_dataset::{Schedule, Training};

use crate::Epoch;

/// The plateau schedule stops once the rate is below this.
const LOWEST_RATE: f64 = 1e-6;
/// It halves the rate after this many epochs without a better validation accuracy.
const PATIENCE: usize = 2;
/// The share of one cycle over which the rate rises.
const WARM_SHARE: f64 = 0.3;

/// The learning rate and Adam's β₁ once `progress` (0 to 1) of all planned steps are done.
pub(crate) fn rate_and_momentum(
    training: &Training,
    history: &[Epoch],
    progress: f64,
) -> (f64, f64) {
    if training.schedule == Schedule::Plateau {
        return (plateau_rate(training, history), 0.9);
    }
    // PyTorch's `OneCycleLR`: half cosines up from a 25th of the peak and down to nearly 0, with β₁ against them.
    let (floor, distance) = if progress < WARM_SHARE {
        (0.04, 1.0 - progress / WARM_SHARE)
    } else {
        (4e-6, (progress - WARM_SHARE) / (1.0 - WARM_SHARE))
    };
    let height = 0.5 + 0.5 * (std::f64::consts::PI * distance).cos();
    (training.peak_rate() * (floor + (1.0 - floor) * height), 0.95 - 0.1 * height)
}

pub(crate) fn is_finished(training: &Training, history: &[Epoch]) -> bool {
    history.len() >= training.epochs
        || (training.schedule == Schedule::Plateau && plateau_rate(training, history) < LOWEST_RATE)
}

fn plateau_rate(training: &Training, history: &[Epoch]) -> f64 {
    let (mut rate, mut best, mut stale) = (training.peak_rate(), f64::NEG_INFINITY, 0);
    for epoch in history {
        stale = if epoch.validation_accuracy > best { 0 } else { stale + 1 };
        best = best.max(epoch.validation_accuracy);
        if stale == PATIENCE {
            (rate, stale) = (rate / 2.0, 0);
        }
    }
    rate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plateau_halves_the_rate_until_training_stops() {
        let training = Training { schedule: Schedule::Plateau, epochs: 120, ..Training::default() };
        let history = |accuracies: &[f64]| -> Vec<Epoch> {
            accuracies
                .iter()
                .map(|&validation_accuracy| Epoch { validation_accuracy, ..Epoch::default() })
                .collect()
        };
        assert_eq!(plateau_rate(&training, &history(&[0.1, 0.1, 0.2, 0.2])), 0.005);
        assert_eq!(plateau_rate(&training, &history(&[0.1, 0.2, 0.2, 0.15])), 0.0025);
        assert!(
            !is_finished(&training, &history(&[0.5; 26]))
                && is_finished(&training, &history(&[0.5; 27]))
        );
    }

    #[test]
    fn one_cycle_peaks_after_three_tenths() {
        let rates = [0.0, 0.3, 1.0]
            .map(|progress| rate_and_momentum(&Training::default(), &[], progress).0);
        assert!(
            (rates[0] - 8e-5).abs() < 1e-12 && (rates[1] - 0.002).abs() < 1e-12 && rates[2] < 1e-8
        );
    }
}
