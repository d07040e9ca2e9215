//! The one error type of the crate.

use std::collections::TryReserveError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("feature {0} contains infinity")]
    Infinite(usize),
    #[error("not enough memory for this job")]
    OutOfMemory,
    #[error("the job was interrupted")]
    Interrupted,
    /// Raised by the caller's own code: a criterion, a stopping rule or an interrupt check.
    #[error(transparent)]
    Callback(Box<dyn std::error::Error + Send + Sync>),
}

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
