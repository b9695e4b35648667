//! The learning rate, as a function of what has happened so far.

use xlris_schemes::learned::{Schedule, Training};

use crate::EpochSummary;

/// The plateau schedule stops once the rate is below this.
const LOWEST_RATE: f64 = 1e-6;
/// It halves the rate after this many epochs without a better validation accuracy.
const PATIENCE: usize = 2;
/// Its β₁, which is PyTorch's default.
const PLATEAU_BETA1: f64 = 0.9;

// One cycle has the defaults of PyTorch's `OneCycleLR`.
/// The share of the cycle over which the rate rises.
const WARM_SHARE: f64 = 0.3;
/// The first rate, as a share of the peak.
const FIRST_SHARE: f64 = 0.04;
/// The last rate, as a share of the peak.
const LAST_SHARE: f64 = 4e-6;
/// β₁ at the cycle's ends.
const HIGHEST_BETA1: f64 = 0.95;
/// How much lower β₁ is at the peak.
const BETA1_SWING: f64 = 0.1;

/// What the schedule sets for one step of Adam.
pub(crate) struct Rates {
    pub learning_rate: f64,
    pub beta1: f64,
}

/// `progress` is the share of all planned steps that are done.
pub(crate) fn rates(training: &Training, history: &[EpochSummary], progress: f64) -> Rates {
    match training.schedule {
        Schedule::OneCycle => one_cycle(training.peak_rate(), progress),
        Schedule::Plateau => {
            Rates { learning_rate: plateau_rate(training, history), beta1: PLATEAU_BETA1 }
        }
    }
}

pub(crate) fn is_finished(training: &Training, history: &[EpochSummary]) -> bool {
    history.len() >= training.epochs
        || (training.schedule == Schedule::Plateau && plateau_rate(training, history) < LOWEST_RATE)
}

/// rate = peak · (floor + (1 − floor) · h), with h = (1 + cos πd) / 2 at d from the peak.
fn one_cycle(peak_rate: f64, progress: f64) -> Rates {
    let is_rising = progress < WARM_SHARE;
    let floor = if is_rising { FIRST_SHARE } else { LAST_SHARE };
    let distance = if is_rising {
        1.0 - progress / WARM_SHARE
    } else {
        (progress - WARM_SHARE) / (1.0 - WARM_SHARE)
    };
    let height = 0.5 + 0.5 * (std::f64::consts::PI * distance).cos();
    Rates {
        learning_rate: peak_rate * (floor + (1.0 - floor) * height),
        beta1: HIGHEST_BETA1 - BETA1_SWING * height,
    }
}

fn plateau_rate(training: &Training, history: &[EpochSummary]) -> f64 {
    let mut rate = training.peak_rate();
    let mut best_accuracy = f64::NEG_INFINITY;
    let mut stale_epochs = 0;
    for epoch in history {
        if epoch.validation_accuracy > best_accuracy {
            best_accuracy = epoch.validation_accuracy;
            stale_epochs = 0;
        } else {
            stale_epochs += 1;
        }
        if stale_epochs == PATIENCE {
            rate /= 2.0;
            stale_epochs = 0;
        }
    }
    rate
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(accuracies: &[f64]) -> Vec<EpochSummary> {
        let epoch =
            |&validation_accuracy| EpochSummary { validation_accuracy, ..EpochSummary::default() };
        accuracies.iter().map(epoch).collect()
    }

    #[test]
    fn a_plateau_halves_the_rate_until_training_stops() {
        let training = Training { schedule: Schedule::Plateau, epochs: 120, ..Training::default() };
        assert_eq!(plateau_rate(&training, &history(&[0.1, 0.1, 0.2, 0.2])), 0.005);
        assert_eq!(plateau_rate(&training, &history(&[0.1, 0.2, 0.2, 0.15])), 0.0025);
        assert!(!is_finished(&training, &history(&[0.5; 26])));
        assert!(is_finished(&training, &history(&[0.5; 27])));
    }

    #[test]
    fn one_cycle_peaks_after_three_tenths() {
        let rate_at = |progress| rates(&Training::default(), &[], progress).learning_rate;
        assert!((rate_at(0.0) - 8e-5).abs() < 1e-12);
        assert!((rate_at(0.3) - 0.002).abs() < 1e-12);
        assert!(rate_at(1.0) < 1e-8);
    }
}
