//! A program with all that it starts: a process group on Unix, a job object on Windows.

mod operator;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use operator::Operator;
#[cfg(unix)]
pub(crate) use unix::ProcessGroup as Group;
#[cfg(windows)]
pub(crate) use windows::JobGroup as Group;

/// Kills every program that this crate has started, and all that those started.
///
/// Call it before [`std::process::exit`], which drops nothing. It takes a lock, so it belongs on a
/// thread and not inside a raw signal handler.
pub fn kill_all_programs() {
    // On Windows the exit closes each job object, which does the same.
    #[cfg(unix)]
    unix::kill_all();
}
