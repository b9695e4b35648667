//! An alignment that checks its own result.
//!
//! The test needs no model of the room. Let h be the elements' channels, let their states have the
//! variance v, and count amplitudes in units of the beam's own.
//!
//! - A random beam reads |d + w|. Here d is all that does not switch, and w is complex Gaussian,
//!   with the surface's scatter c² = v·‖h‖² plus the noise σ² as its variance. The random beams'
//!   level tells d, their spread tells c² + σ², and reading one of them twice tells σ².
//! - The best beam reads d + √G·c. G depends only on the states and on how evenly the panel is lit,
//!   and the site gives both. So the beam's loss is 20·log₁₀(d + √G·c).
//! - The surface adds 1 − d to the beam. That is beyond chance if its square passes what the
//!   luckiest of N random beams and the noise would give together.
//!
//! Each random reading is divided by the beam's readings on both sides of it, so a drift of the
//! level cancels. After each round, Bayes' rule gives the probability that the beam meets its
//! requirements. Above 95% it is trusted, below 5% it fails, and in between another round is read.
//!
//! The test has these limits.
//!
//! - A beam that is just over 6 dB down is hard to tell from one just under, and passes now and
//!   then.
//! - A good beam may stay in doubt where random beams are below the noise, or where a strong direct
//!   path and a meter of whole dB hide their spread.
//! - The checks stop once the verdict is settled, so a good beam's interval is several dB wide. A
//!   beam that loses 3 to 6 dB passes mostly when its checks flatter it, so its interval is often
//!   too low.
//! - G is that of a line of sight. Strong echoes make the loss look up to 1 dB larger than it is.
//! - Over a band it takes the tones' mean power, which spreads less, so the loss may look too
//!   small.
//! - Codewords that point elsewhere cannot show a focus between the codewords, so checks with them
//!   bound the loss only from below. A controller's own codewords have no G, and so no loss.

mod align;
mod cause;
mod checks;
mod diagnosis;
mod history;
mod model;
mod posterior;
mod report;
mod rival;

pub(crate) use align::judge;
pub use align::{AlignConfig, align};
pub use cause::Cause;
pub use checks::MOST_CHECKS;
pub(crate) use checks::{Checks, is_same_level};
pub use report::{BeamLoss, Verdict};
