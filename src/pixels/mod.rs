//! Work on single pictures.

mod bytes;
mod resampling;
mod table;
mod warp;

pub use bytes::as_bytes;
pub use resampling::Resampling;
pub use table::read_rows;
pub use warp::{Affine, Picture, warp};
