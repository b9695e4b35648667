//! A job object. The program shares our console, so it reads it freely and gets Ctrl-C with us.

use std::io;
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::operator::Operator;

/// A program in a job object. Dropping it, or the end of this process, kills the job.
pub(crate) struct JobGroup(Box<dyn ChildWrapper>);

impl JobGroup {
    pub fn spawn(command: Command) -> io::Result<Self> {
        CommandWrap::from(command).wrap(JobObject).wrap(KillOnDrop).spawn().map(Self)
    }

    pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout)> {
        self.0.stdin().take().zip(self.0.stdout().take())
    }

    /// The program's own status, once it has ended. The job's would wait for its children too.
    pub fn status(&mut self) -> Option<ExitStatus> {
        let job = self.0.inner_mut();
        job.inner_mut().try_wait().ok().flatten()
    }

    pub fn operator(&mut self) -> Operator {
        Operator::NotAsked
    }

    pub fn reclaim_terminal(&mut self) -> Operator {
        Operator::NotAsked
    }

    /// There is no SIGTERM: the closing of its input is all the notice that a program gets.
    pub fn ask_program_to_end(&mut self) -> bool {
        true
    }

    pub fn ask_all_to_end(&mut self) -> bool {
        false
    }
}
