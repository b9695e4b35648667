//! A process group.
//!
//! On Linux, a program that handles SIGTERM gets it just before its input closes. Any other has its
//! input closed first, since SIGTERM would cut a `finally` short. SIGTERM and a second time-out
//! follow if it has not ended in time, or after 1 s if it is stuck in a reading.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::operator::Operator;
use super::terminal::Terminal;

static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn running() -> MutexGuard<'static, Vec<Pid>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn kill_all() {
    for &group in running().iter() {
        let _ = killpg(group, Signal::SIGKILL);
    }
}

/// A program in a process group apart from ours. Dropping it kills the group.
pub(crate) struct ProcessGroup {
    program: Child,
    id: Pid,
    terminal: Option<Terminal>,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // Held throughout, so that `kill_all` misses no program that is just starting.
        let mut running = running();
        let terminal = Terminal::open()?;
        let existing = terminal.as_ref().map(Terminal::group);
        let program = command.process_group(existing.map_or(0, Pid::as_raw)).spawn()?;
        let id = existing.unwrap_or(Pid::from_raw(program.id().cast_signed()));
        running.push(id);
        Ok(Self { program, id, terminal })
    }

    pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout)> {
        self.program.stdin.take().zip(self.program.stdout.take())
    }

    /// The program's own status, once it has ended.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.program.try_wait().ok().flatten()
    }

    /// Lends the terminal to a program that asks for it.
    pub fn operator(&mut self) -> Operator {
        self.terminal.as_mut().map_or(Operator::NotAsked, Terminal::attend)
    }

    pub fn reclaim_terminal(&mut self) -> Operator {
        self.terminal.as_mut().map_or(Operator::NotAsked, Terminal::reclaim)
    }

    /// Sends SIGTERM to a program that handles it, and says whether it did. Any other would die on
    /// the spot, without the clean-up that it runs when its input closes.
    pub fn ask_program_to_end(&mut self) -> bool {
        let program = Pid::from_raw(self.program.id().cast_signed());
        if self.status().is_some() || !handles_sigterm(program) {
            return false;
        }
        let _ = kill(program, Signal::SIGTERM);
        // A program that waits for the terminal is suspended.
        let _ = killpg(self.id, Signal::SIGCONT);
        true
    }

    /// Sends SIGTERM to the whole group, and says whether anything was left to get it.
    pub fn ask_all_to_end(&mut self) -> bool {
        let is_sent = killpg(self.id, Signal::SIGTERM).is_ok();
        let _ = killpg(self.id, Signal::SIGCONT);
        is_sent
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = killpg(self.id, Signal::SIGKILL);
        running().retain(|&group| group != self.id);
        // The program may have left its group.
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}

/// Only Linux tells: `SigCgt` is a hexadecimal mask with bit n − 1 for each handled signal n.
fn handles_sigterm(process: Pid) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigCgt:")) else {
        return false;
    };
    let bit = 1 << (Signal::SIGTERM as u32 - 1);
    u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & bit != 0)
}
