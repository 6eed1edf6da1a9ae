//! The error that every stage returns.

/// Why a module cannot be read or compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    offset: Option<u32>,
    help: Option<String>,
}

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with no place in the input yet.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), offset: None, help: None }))
    }

    /// Points the error at a byte of the input, unless it already points at one.
    #[must_use]
    pub fn at(mut self, offset: u32) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Points the error somewhere else, given where it points now.
    #[must_use]
    pub fn moved(mut self, place: impl FnOnce(Option<u32>) -> u32) -> Self {
        self.0.offset = Some(place(self.0.offset));
        self
    }

    /// Adds advice on what to change.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The cause, as one sentence.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The byte of the input at which the fault lies.
    pub fn offset(&self) -> Option<u32> {
        self.0.offset
    }

    /// Advice on what to change.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::Error::new(format!($($format)*))) };
}

/// Returns an [`Error`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => { if !$condition { $crate::bail!($($format)*) } };
}
