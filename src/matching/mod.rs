//! Distances between feature vectors, and exact nearest-neighbour search.

mod distance;
mod screen;
mod search;

pub use distance::{Metric, paired};
pub use search::{Neighbours, nearest};

#[cfg(test)]
mod tests;
