//! Where the other side of the protocol is, and how long to wait for it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};

/// How often a wait looks up, which bounds the delay of a stop.
pub(crate) const POLL: Duration = Duration::from_millis(10);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How to run or reach a driver, or a scheme in another program. Its standard error stays ours.
#[derive(Clone)]
#[non_exhaustive]
pub struct ProgramConfig {
    /// The program and its arguments. No shell is involved.
    pub command: Vec<OsString>,
    /// `HOST:PORT` of a server to connect to over TCP. No program is started then.
    pub connect: Option<String>,
    /// The folder that it starts in, if not ours.
    pub directory: Option<PathBuf>,
    /// The time for each answer, and for a driver to switch the RF off. The default is 10 s.
    pub timeout: Duration,
    /// Once this is true, nothing more is sent and every wait gives [`Error::Stopped`].
    pub is_stopped: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl ProgramConfig {
    /// The defaults, for this program and its arguments.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            connect: None,
            directory: None,
            timeout: DEFAULT_TIMEOUT,
            is_stopped: Arc::new(|| false),
        }
    }

    /// The defaults, for the server at `HOST:PORT`.
    pub fn connecting(address: impl Into<String>) -> Self {
        Self { connect: Some(address.into()), ..Self::new(Vec::<OsString>::new()) }
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        if (self.is_stopped)() { Err(Error::Stopped) } else { Ok(()) }
    }
}
