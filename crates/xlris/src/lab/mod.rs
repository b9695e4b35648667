//! A real surface, through the user's own driver program.

mod align;
mod beam_file;
mod calibrate;
mod driver;
mod forecast;
mod lock;
mod record;
mod report;
mod sweep_file;
mod track;
mod warnings;

pub(crate) use align::{AlignOptions, Untrusted, align};
pub(crate) use calibrate::{CalibrateOptions, calibrate};
pub(crate) use record::{RecordOptions, record};
pub(crate) use warnings::warn_of_difference;
