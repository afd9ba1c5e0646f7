//! The arithmetic of `facepca_rs`: exact products of pixels, leading eigenpairs, subspace methods
//! and nearest-neighbour search.
//!
//! Matrices are column-major and hold one vector a column, so a `D × k` matrix here is a C-ordered
//! `(k, D)` array in NumPy. Of a symmetric matrix only the lower triangle is read or written.

#[cfg(feature = "python")]
mod bindings;
pub mod eigen;
pub mod error;
pub mod images;
pub mod matching;
pub mod matrix;
pub mod memory;
pub mod moments;
pub mod pixels;
pub mod products;
pub mod simd;
pub mod subspace;
pub mod threads;
pub mod watch;

#[cfg(test)]
mod testing;
