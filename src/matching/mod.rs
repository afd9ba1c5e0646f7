//! Distances between feature vectors, and exact nearest-neighbour search.

mod distance;
mod screen;
mod search;
mod table;

pub use distance::{Metric, paired};
pub use search::{Neighbours, nearest};
pub use table::table;

#[cfg(test)]
mod tests;
