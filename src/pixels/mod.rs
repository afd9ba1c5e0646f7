//! Work on single pictures.

mod bytes;
mod resampling;
mod warp;

pub use bytes::as_bytes;
pub use resampling::Resampling;
pub use warp::{Affine, Picture, warp};
