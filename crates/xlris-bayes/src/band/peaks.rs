//! What a scan finds in a group of cells.

use crate::pack::Lanes;

/// The best path in each cell of a group.
#[derive(Clone, Copy, Default)]
pub(super) struct Peaks {
    /// X, the weighted power of the residuals that it explains.
    pub explained: Lanes,
    /// E, the weighted power of its response.
    pub energy: Lanes,
    /// |α|, and τ in taps.
    pub amplitude: Lanes,
    pub delay: Lanes,
}
