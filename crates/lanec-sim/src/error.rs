//! Why a run stopped.

use std::fmt::Display;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The case, the code or the command line is malformed.
    Input,
    /// The code did what hardware would refuse, or what the Language Reference leaves undefined.
    Fault,
    /// The code ran past [`Launch::step_limit`](crate::Launch::step_limit).
    Endless,
    /// The code may be right, but the engine does not model something that it uses.
    Unsupported,
}

/// Boxed, so that the `Result` of every simulated instruction fits in a register.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn fault(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fault, message)
    }

    pub fn endless(step_limit: u64) -> Self {
        Self::new(ErrorKind::Endless, format!("the kernel does not end: still running after {step_limit} instructions"))
    }

    /// `what` completes the sentence "cannot simulate ...".
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("cannot simulate {what}"))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// Puts the place (a file, a line) in front of the message.
    #[must_use]
    pub fn within(self, place: impl Display) -> Self {
        Self::new(self.kind(), format!("{place}: {self}"))
    }

    /// Names the instruction and the thread that were running.
    #[must_use]
    pub fn at(self, instruction: impl Display, block: [u32; 3], thread: [u32; 3]) -> Self {
        Self::new(self.kind(), format!("{self}\n  at {instruction}\n  in thread {thread:?} of block {block:?}"))
    }

    /// The exit status of the `lanec-sim` command.
    pub fn exit_status(&self) -> u8 {
        match self.kind() {
            ErrorKind::Fault | ErrorKind::Endless => 1,
            ErrorKind::Input => 2,
            ErrorKind::Unsupported => 3,
        }
    }
}
