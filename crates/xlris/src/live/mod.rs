//! A real surface, through the user's own driver program.

mod align;
mod beam_file;
mod driver;
mod record;

pub(crate) use align::{AlignOptions, align};
pub(crate) use record::{RecordOptions, record};

use xlris_geometry::Cascade;
use xlris_schemes::Site;

/// The paper's presets subtract the two path lengths, and a real surface adds them.
pub(crate) fn warn_of_difference(site: &Site) {
    if !site.has_own_codebook()
        && site.layout().is_some_and(|layout| layout.cascade() == Cascade::Difference)
    {
        eprintln!(
            "note: this scenario has cascade = \"difference\", as the paper does. Its beams point elsewhere on a real surface, which needs \"sum\"."
        );
    }
}
