//! The protocol's messages, one JSON value a line.
//!
//! The side that looks for a beam says `hello` and sends [`ProbeRequest`]s. The side that plays the
//! surface says `ready` and answers with [`Reading`]s. In what is received, `null` counts as a key
//! left out, `7.0` as 7, and an unknown key is an error.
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
pub use messages::{ProbeRequest, Reading, VERSION};
pub(crate) use messages::{answer, briefing, hello};
