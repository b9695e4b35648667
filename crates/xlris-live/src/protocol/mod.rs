//! The protocol's messages, one JSON value a line.
//!
//! The side that looks for a beam sends [`Hello`] and [`ProbeRequest`]s. The side that plays the surface
//! sends [`Ready`], or to a scheme a [`Briefing`], and [`Answer`]s. In what is received, `null`
//! counts as a key left out, `7.0` as 7, and an unknown key is an error.
//!
//! ```
//! use xlris_live::protocol::{Line, Reading};
//!
//! let line = Line::parse(br#"{"probe": 3, "dbm": -61.5}"#)?;
//! assert_eq!(line.reading(3)?, Reading::Dbm(-61.5));
//! # Ok::<(), xlris_live::Error>(())
//! ```

mod line;
mod messages;

pub use line::{Line, MAX_LINE_BYTES, Turn};
pub(crate) use messages::frequencies_hz;
pub use messages::{Answer, Briefing, Hello, ProbeRequest, Reading, Ready, VERSION};
