//! Why there is no calibration.

use xlris_base::Invalid;
use xlris_geometry::Point;

use super::result::PlaceReport;

/// Why there is no calibration.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CalibrationError {
    /// A setting is impossible at this site.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The sounder gave no readings.
    #[error(transparent)]
    Sounding(#[from] xlris_schemes::Error),
    /// The fit does not predict the readings that it was not given.
    #[error(
        "at {}, the fit predicts only {:.0}% of the variation in readings that it did not see. \
         Check that the transmitter is on, that the panel switches, that nothing moves, that the \
         meter does not answer late, and the study's states. If noise or the direct path drowns \
         the panel, bring the receiver closer, or take more probes",
        metres(.0.receiver),
        100.0 * .0.predicted.max(0.0)
    )]
    Unpredicted(PlaceReport),
    /// The readings leave the factors too uncertain.
    #[error(
        "at {}, the readings leave errors of at least {:.0}% of the factors' power. Take more \
         probes, or bring the receiver closer and out of the direct path and the mirror direction",
        metres(.0.receiver),
        100.0 * .0.uncertainty.min(1.0)
    )]
    Uncertain(PlaceReport),
    /// Two sets of factors fit the readings alike.
    #[error(
        "with two states, powers cannot tell the elements' phases from their opposites, and here \
         the geometry cannot either: add a place, 20° or more away from the first"
    )]
    Twin,
    /// A place gives other factors than the first.
    #[error(
        "the factors at {} agree only {:.0}% with those at the first place. Check both positions, \
         the panel's layout and its wiring in the study, or pick places with fewer echoes",
        metres(.0.receiver),
        100.0 * .0.agreement.unwrap_or(0.0)
    )]
    Disagreement(PlaceReport),
    /// The user asked to stop.
    #[error("stopped")]
    Stopped,
}

impl CalibrationError {
    /// Whether all was measured, and it is the result that cannot be trusted.
    pub fn is_distrust(&self) -> bool {
        !matches!(self, Self::Invalid(_) | Self::Sounding(_) | Self::Stopped)
    }
}

fn metres(Point { x, y, z }: Point) -> String {
    format!("({x}, {y}, {z}) m")
}
