//! The other side of the protocol: waiting for it, and ending it.

use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::connection::{Connection, Incoming};
use crate::error::{Error, Result};
use crate::group::{Group, Operator};
use crate::program::{POLL, ProgramConfig};
use crate::protocol::Line;
use crate::remote::Remote;

/// Time enough for what takes no time, such as an exit, on a busy machine.
pub(crate) const MOMENT: Duration = Duration::from_secs(1);

enum FarEnd {
    Program(Group),
    Server(Remote),
}

/// A program that we started, or a server that we connected to. Dropping it closes the connection,
/// and ends a program with all that it started.
pub(crate) struct Peer {
    pub config: ProgramConfig,
    connection: Connection,
    end: FarEnd,
    /// The time that a program gets to tidy up before it is killed.
    grace: Duration,
    /// Whether we wait for it, so that it may be stuck where it cannot see its input close.
    is_awaited: bool,
    /// Whether a Ctrl-C has reached the program itself.
    is_interrupted: bool,
}

impl Peer {
    pub fn start(config: &ProgramConfig, grace: Duration) -> Result<Self> {
        config.check_stop()?;
        let (end, connection) = match &config.connect {
            Some(address) => {
                let (remote, connection) = Remote::connect(address, config)?;
                (FarEnd::Server(remote), connection)
            }
            None => spawn(config)?,
        };
        let config = config.clone();
        Ok(Self { config, connection, end, grace, is_awaited: true, is_interrupted: false })
    }

    /// Sends one line. That the other side has gone shows at the next [`Self::receive`].
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.check_stop()?;
        self.connection.send(message);
        self.is_awaited = true;
        Ok(())
    }

    /// Waits for one line.
    pub fn receive(&mut self) -> Result<Line> {
        let mut since = Instant::now();
        loop {
            self.check_stop()?;
            match self.connection.receive(POLL) {
                Incoming::Line(line) => {
                    self.is_awaited = false;
                    self.attend(Group::reclaim_terminal)?;
                    return Line::parse(&line);
                }
                Incoming::Closed if matches!(self.end, FarEnd::Server(_)) => {
                    return Err(Error::Disconnected);
                }
                Incoming::Closed => {
                    self.attend(Group::reclaim_terminal)?;
                    self.listen_until(MOMENT, |peer, _| peer.status().is_some());
                    return Err(Error::Ended(self.status()));
                }
                Incoming::Nothing if self.is_overdue(&mut since)? => {
                    // What a program started may keep its output open after it has gone.
                    return Err(match self.status() {
                        Some(status) => Error::Ended(Some(status)),
                        None => Error::TimedOut(self.config.timeout),
                    });
                }
                Incoming::Nothing => {}
            }
        }
    }

    /// Lets time pass, unless the user stops it.
    pub fn pause(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        self.check_stop()?;
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            thread::sleep(left.min(POLL));
            self.check_stop()?;
        }
        Ok(())
    }

    /// Ends what we send, and checks that the other side ends well. The first JSON that it sends
    /// meanwhile becomes its `last_words`.
    pub fn finish(&mut self, last_words: &mut Option<Line>) -> Result<()> {
        self.connection.close();
        self.is_awaited = true;
        let mut since = Instant::now();
        loop {
            self.check_stop()?;
            // The status is taken first, so that no line from before the exit is missed.
            let status = self.status();
            let incoming =
                if status.is_some() { self.connection.receive(MOMENT) } else { self.listen() };
            match (incoming, status, &self.end) {
                (Incoming::Line(line), ..) if last_words.is_none() => {
                    *last_words = Line::parse(&line).ok();
                }
                (Incoming::Closed, _, FarEnd::Server(remote)) => return remote.check_close(),
                (_, Some(status), _) => {
                    self.attend(Group::reclaim_terminal)?;
                    return if status.success() { Ok(()) } else { Err(Error::Failed(status)) };
                }
                _ => {}
            }
            if self.is_overdue(&mut since)? {
                return Err(Error::DidNotEnd(self.config.timeout));
            }
        }
    }

    fn check_stop(&self) -> Result<()> {
        if self.is_interrupted { Err(Error::Stopped) } else { self.config.check_stop() }
    }

    fn group(&mut self) -> Option<&mut Group> {
        match &mut self.end {
            FarEnd::Program(group) => Some(group),
            FarEnd::Server(_) => None,
        }
    }

    /// A program's, once it has ended.
    fn status(&mut self) -> Option<ExitStatus> {
        self.group()?.status()
    }

    /// Whether the time-out has passed `since`. It starts again while the operator is being asked.
    fn is_overdue(&mut self, since: &mut Instant) -> Result<bool> {
        let operator = self.attend(Group::operator)?;
        if operator == Operator::Asked {
            *since = Instant::now();
        }
        let is_late = since.elapsed() > self.config.timeout;
        if is_late && operator == Operator::OutOfReach {
            return Err(Error::NoTerminal);
        }
        Ok(is_late)
    }

    /// Lends or reclaims the terminal, and stops if the operator has pressed Ctrl-C there.
    fn attend(&mut self, action: fn(&mut Group) -> Operator) -> Result<Operator> {
        let operator = self.group().map_or(Operator::NotAsked, action);
        if operator != Operator::Interrupted {
            return Ok(operator);
        }
        // The Ctrl-C has been passed on to this process, whose handler may run on another thread.
        let _ = self.pause(MOMENT);
        self.is_interrupted = true;
        Err(Error::Stopped)
    }

    /// A short wait, for loops that look for the program's end.
    fn listen(&mut self) -> Incoming {
        let incoming = self.connection.receive(POLL);
        if matches!(incoming, Incoming::Closed) && self.status().is_none() {
            thread::sleep(POLL / 10);
        }
        incoming
    }

    /// Drops what comes for at most the time `limit`, and says whether it `is_over` by then.
    fn listen_until(
        &mut self,
        limit: Duration,
        is_over: impl Fn(&mut Self, Incoming) -> bool,
    ) -> bool {
        let start = Instant::now();
        while start.elapsed() < limit {
            let incoming = self.listen();
            self.is_awaited &= !matches!(incoming, Incoming::Line(_));
            if is_over(self, incoming) {
                return true;
            }
        }
        false
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let FarEnd::Program(group) = &mut self.end else { return };
        // A signal on top of a Ctrl-C would break into the clean-up that the Ctrl-C has started.
        let is_signalled = group.reclaim_terminal() == Operator::Interrupted
            || self.is_interrupted
            || group.ask_program_to_end();
        self.connection.close();
        let start = Instant::now();
        let is_in_time = self.listen_until(self.grace, |peer, _| {
            // Without a signal, one that stays silent although it is awaited will not see the close.
            let is_stuck = !is_signalled && peer.is_awaited && start.elapsed() > MOMENT;
            is_stuck || peer.status().is_some()
        });
        if (is_in_time || !is_signalled) && self.group().is_some_and(Group::ask_all_to_end) {
            // Whatever holds the program's output is waited for too, as a driver behind a script does.
            self.listen_until(self.grace, |peer, incoming| {
                matches!(incoming, Incoming::Closed) && peer.status().is_some()
            });
        }
        // Dropping the group kills what is left.
    }
}

fn spawn(config: &ProgramConfig) -> Result<(FarEnd, Connection)> {
    let program = config.command.first().cloned().unwrap_or_default();
    let mut command = Command::new(&program);
    command.args(config.command.iter().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
    if let Some(directory) = &config.directory {
        command.current_dir(directory);
    }
    let mut group = Group::spawn(command)
        .map_err(|cause| Error::Start { program: program.display().to_string(), cause })?;
    let (stdin, stdout) = group.take_pipes().expect("both streams are piped");
    Ok((FarEnd::Program(group), Connection::new(stdout, stdin, drop)))
}
