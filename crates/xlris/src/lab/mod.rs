//! A real surface, through the user's own driver program.

mod align;
mod beam_file;
mod calibrate;
mod driver;
mod forecast;
mod journal;
mod record;
mod report;
mod sweep_file;
mod track;

pub(crate) use align::{AlignOptions, Untrusted, align};
pub(crate) use calibrate::{CalibrateOptions, calibrate};
pub(crate) use driver::warn_of_difference;
pub(crate) use record::{RecordOptions, record};
