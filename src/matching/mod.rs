//! Distances between feature vectors, and exact nearest-neighbour search.

mod bytes;
mod distance;
mod grid;
mod screen;
mod search;
mod table;
pub mod whitened;

pub use bytes::{byte_dot, byte_products};
pub use distance::{Metric, paired};
pub use search::{Neighbours, nearest};
pub use table::table;

#[cfg(test)]
mod tests;
