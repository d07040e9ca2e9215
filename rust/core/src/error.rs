//! The one error type of the crate.

use std::collections::TryReserveError;

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job failed.
#[derive(Debug)]
pub enum Error {
    /// The input is not valid, for the reason given.
    Invalid(String),
    /// This feature holds infinity.
    Infinite(usize),
    /// A buffer could not be allocated.
    OutOfMemory,
    /// The job was asked to stop.
    Interrupted,
    /// Raised by the caller's own code: a criterion, a stopping rule or an interrupt check.
    Callback(Box<dyn std::error::Error + Send + Sync>),
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Invalid(reason) => out.write_str(reason),
            Self::Infinite(feature) => write!(out, "feature {feature} contains infinity"),
            Self::OutOfMemory => out.write_str("not enough memory for this job"),
            Self::Interrupted => out.write_str("the job was interrupted"),
            Self::Callback(cause) => cause.fmt(out),
        }
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// Returns [`Error::Invalid`] with the given message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
