//! Work on single pictures.

mod bytes;
mod resampling;

pub use bytes::as_bytes;
pub use resampling::Resampling;
