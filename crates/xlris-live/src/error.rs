//! What can go wrong with another program.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

/// A message quotes this many characters of a line, which may hold thousands of phases.
const QUOTED_CHARACTERS: usize = 200;

/// The result of talking to another program.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong with another program.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It could not be started.
    #[error("cannot start `{program}`: {cause}")]
    Start {
        /// The first word of its command.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Its server could not be reached.
    #[error("cannot connect to {address}: {cause}. Start the server first, and check the address")]
    Connect {
        /// `HOST:PORT`.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Its server closed the connection, or the connection broke.
    #[error("the connection closed before the last message was dealt with")]
    Disconnected,
    /// It closed its output. The status is there if it has ended too.
    #[error("the program ended without an answer ({})", ending(.0))]
    Ended(Option<ExitStatus>),
    /// It said nothing in time.
    #[error(
        "the program timed out after {} s without an answer: have it flush each line, or allow \
         it more time",
        .0.as_secs_f64()
    )]
    TimedOut(Duration),
    /// It waited in vain for the terminal.
    #[error("the program asks for the terminal, which xlris has not: run xlris in the foreground")]
    NoTerminal,
    /// It went on after its input had closed.
    #[error("the program did not end within {} s after its input closed", .0.as_secs_f64())]
    DidNotEnd(Duration),
    /// It ended with a failure after its last answer.
    #[error("the program failed at the end ({0})")]
    Failed(ExitStatus),
    /// It sent `error`.
    #[error("it reported the error {0}")]
    Reported(String),
    /// It said something that the protocol does not allow.
    #[error("the program sent `{line}`, {problem}")]
    Protocol {
        /// The start of its line.
        line: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A driver failed before its first probe.
    #[error("the driver did not get ready: {0}")]
    NotReady(Box<Error>),
    /// A driver failed at the probe of this number.
    #[error("the driver failed at probe {0}: {1}")]
    AtProbe(u64, Box<Error>),
    /// The site has no such codeword, or cannot apply such a beam.
    #[error(transparent)]
    BadProbe(xlris_schemes::Error),
    /// The log could not be written.
    #[error("cannot write the log {}: {cause}", path.display())]
    Log {
        /// The log.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The log's file holds something else.
    #[error("{} exists and is no log of xlris: name another file for the log", .0.display())]
    NotALog(PathBuf),
    /// The user asked to stop.
    #[error("stopped")]
    Stopped,
}

impl Error {
    /// The refusal of a line. `problem` follows it after a comma.
    pub(crate) fn protocol(line: &str, problem: &str) -> Self {
        Self::Protocol { line: printable(line), problem: printable(problem) }
    }

    /// Says when a failure came. A stop is no failure, and stays as it is.
    pub(crate) fn placed(self, place: impl FnOnce(Box<Self>) -> Self) -> Self {
        match self {
            Self::Stopped => self,
            failure => place(Box::new(failure)),
        }
    }
}

impl From<Error> for xlris_schemes::Error {
    fn from(cause: Error) -> Self {
        Self::other(cause)
    }
}

/// The start of a program's text, without anything that a terminal would obey.
fn printable(text: &str) -> String {
    text.trim().chars().filter(|letter| !letter.is_control()).take(QUOTED_CHARACTERS).collect()
}

fn ending(status: &Option<ExitStatus>) -> String {
    match status {
        Some(status) => status.to_string(),
        None => "it closed its output".to_owned(),
    }
}
