//! The one error type.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("the input contains NaN, infinity or values too large to square (above about 1e150)")]
    NotFinite,
    #[error("the images are identical, blank or fainter than 1e-145, so there is no variance to decompose")]
    NoVariance,
    #[error("not enough memory for another {:.2} GB", *.bytes / 1e9)]
    OutOfMemory { bytes: f64 },
    #[error("the eigensolver did not converge")]
    NoConvergence,
    /// The caller's own code asked to stop, or failed; it keeps the reason.
    #[error("stopped by the caller")]
    Stopped,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::error::Error::Invalid(format!($($message)+))),
        }
    };
}
pub(crate) use require;
