//! A look at a search while it runs.

use xlris_geometry::Point;

/// Whoever wants to see where a scheme believes its user to be. The scheme learns nothing from it.
pub trait Watcher {
    /// The belief after so many `pilots`, of which `draw` gives about as many samples as it is asked
    /// for. It `is_last` if the scheme answers from it.
    fn see(&self, pilots: usize, is_last: bool, draw: &dyn Fn(usize) -> Vec<Point>);
}
