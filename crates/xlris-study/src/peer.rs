//! Another program that speaks JSON Lines on its standard input and output.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Observer;

/// The longest line that a program may send, in bytes.
pub const MAX_LINE_BYTES: u64 = 1 << 26;

const POLL: Duration = Duration::from_millis(20);
/// How long a program may take to end by itself before it is killed.
const GRACE: Duration = Duration::from_millis(500);

/// What went wrong with the program.
#[derive(Debug, thiserror::Error)]
pub enum PeerError {
    /// It could not be started.
    #[error("cannot start `{0}`: {1}")]
    Start(String, std::io::Error),
    /// It closed its output.
    #[error("the program ended without an answer ({})", .0.map_or("it closed its output".to_owned(), |status| status.to_string()))]
    Ended(Option<ExitStatus>),
    /// It said nothing in time.
    #[error("the program timed out after {} s without an answer: have it flush each line, or allow it more time", .0.as_secs_f64())]
    TimedOut(Duration),
    /// It said something else than the protocol allows.
    #[error("the program sent `{line}`, {problem}")]
    Nonsense {
        /// The start of its line.
        line: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The observer asked to stop.
    #[error("stopped")]
    Stopped,
}

impl PeerError {
    /// The refusal of a line. `problem` follows it after a comma.
    pub fn nonsense(line: impl ToString, problem: impl Into<String>) -> Self {
        Self::Nonsense {
            line: line
                .to_string()
                .trim()
                .chars()
                .filter(|letter| !letter.is_control())
                .take(200)
                .collect(),
            problem: problem.into(),
        }
    }
}

/// A running program. Dropping it ends the program and all that it started.
pub struct Peer {
    child: Child,
    input: Option<Sender<String>>,
    output: Receiver<Vec<u8>>,
    timeout: Duration,
    observer: Arc<dyn Observer>,
}

impl Peer {
    /// Starts `command`, without a shell. Its standard error stays ours.
    pub fn start(
        command: &[OsString],
        directory: Option<&Path>,
        timeout: Duration,
        observer: Arc<dyn Observer>,
    ) -> Result<Self, PeerError> {
        let program = command.first().cloned().unwrap_or_default();
        let mut builder = Command::new(&program);
        builder.args(command.iter().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
        if let Some(directory) = directory {
            builder.current_dir(directory);
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut builder, 0);
        let mut child = builder
            .spawn()
            .map_err(|cause| PeerError::Start(program.to_string_lossy().into_owned(), cause))?;

        // A thread for each pipe, so that a program that neither reads nor writes can time out.
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((input, to_write), (read, output)) =
            (mpsc::channel::<String>(), mpsc::sync_channel(1));
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let ended = !matches!(
                    stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line),
                    Ok(1..)
                );
                if ended || (!line.trim_ascii().is_empty() && read.send(line).is_err()) {
                    break;
                }
            }
        });
        Ok(Self { child, input: Some(input), output, timeout, observer })
    }

    /// Sends one line. A program that has died shows at the next [`Self::receive`].
    pub fn send(&mut self, message: &Value) {
        self.input.iter().for_each(|input| drop(input.send(format!("{message}\n"))));
    }

    /// Waits for one line.
    pub fn receive(&mut self) -> Result<Value, PeerError> {
        let (start, mut has_exited) = (Instant::now(), false);
        loop {
            match self.output.recv_timeout(POLL) {
                Ok(line) if line.len() as u64 == MAX_LINE_BYTES => {
                    return Err(PeerError::nonsense(
                        String::from_utf8_lossy(&line[..200]),
                        format!("which is longer than the limit of {MAX_LINE_BYTES} bytes"),
                    ));
                }
                Ok(line) => {
                    let text = encoding_rs::UTF_8.decode(&line).0;
                    return serde_json::from_str(&text).map_err(|cause| {
                        PeerError::nonsense(
                            &text,
                            format!(
                                "which is not JSON ({cause}): print anything else to standard error"
                            ),
                        )
                    });
                }
                Err(_) if self.observer.is_stopped() => return Err(PeerError::Stopped),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PeerError::Ended(self.wait(GRACE)));
                }
                Err(_) if start.elapsed() > self.timeout => {
                    return Err(if has_exited {
                        PeerError::Ended(self.wait(GRACE))
                    } else {
                        PeerError::TimedOut(self.timeout)
                    });
                }
                // What it started may keep the pipe open after it has gone.
                Err(_) => has_exited = self.child.try_wait().is_ok_and(|status| status.is_some()),
            }
        }
    }

    /// Closes the program's input, and waits for it to end. Gives the line that it sent meanwhile, if any.
    pub fn finish(&mut self) -> Result<(ExitStatus, Option<Value>), PeerError> {
        self.input = None;
        let status = self.wait(self.timeout).ok_or(PeerError::TimedOut(self.timeout))?;
        let line = self.output.recv_timeout(POLL).ok();
        Ok((status, line.and_then(|line| serde_json::from_slice(&line).ok())))
    }

    fn wait(&mut self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = self.child.try_wait().ok().flatten();
            if status.is_some()
                || start.elapsed() > patience
                || (self.observer.is_stopped() && start.elapsed() > GRACE)
            {
                return status;
            }
            std::thread::sleep(POLL / 10);
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.input = None;
        self.wait(GRACE);
        #[cfg(unix)]
        let _ = nix::sys::signal::killpg(
            nix::unistd::Pid::from_raw(self.child.id() as i32),
            nix::sys::signal::Signal::SIGKILL,
        );
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
