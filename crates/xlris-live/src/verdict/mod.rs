//! An alignment that checks its own result. `docs/hardware.md` says what it can tell, and what not.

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
