//! Seeded inputs for the unit tests.

use crate::matrix::Matrix;

pub fn bytes(len: usize, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u8(..)).collect()
}

pub fn uniform(rows: usize, columns: usize, seed: u64) -> Matrix {
    let mut random = fastrand::Rng::with_seed(seed);
    Matrix::from_fn(rows, columns, |_, _| random.f64() - 0.5)
}
