//! The person at the terminal, whom a program may ask to move the receiver.

/// How things stand between a program and the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// The program has not touched the terminal.
    NotAsked,
    /// The program has the terminal.
    Asked,
    /// The program waits for the terminal, which is not ours to give.
    OutOfReach,
    /// The operator answered with Ctrl-C, which has been passed on to this process.
    Interrupted,
}
