//! Blocked products of images: exact for bytes, and centred before multiplying for other numbers.

pub mod digits;
pub mod exact;
pub mod float;
mod operand;
mod packing;
pub mod symmetric;
mod tile;
mod tiling;
pub mod triangular;
pub(crate) mod vectors;

pub use operand::{Centred, Direction, Operand, Real};
pub(crate) use packing::Packer;
pub(crate) use tile::FLUSH_DEPTH;
pub use tiling::Part;

#[cfg(test)]
mod tests;
