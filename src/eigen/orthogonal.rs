//! Block Gram–Schmidt, repeated until it has lost no digits.

use faer::{MatMut, MatRef};

use crate::error::{Error, Result};
use crate::matrix::{Matrix, pieces, view};
use crate::products::Part;
use crate::products::float::{add_scaled, product};
use crate::products::vectors::dot;
use crate::simd::vectorized;

/// A vector that keeps this much of its length in a round is orthogonal to within ten roundings.
const SAFE_LENGTH: f64 = 0.1;
/// What is left below this length is rounding error, which may well lie inside the basis.
const LOST_LENGTH: f64 = 1e-14;
const MOST_ROUNDS: usize = 20;
/// Vectors that meet the earlier ones in one product. A wide product repays the packing of its basis.
const PANEL: usize = 288;

/// Subtracts from `vectors` their parts along the orthonormal `basis`, and returns the coefficients.
pub fn project_out(basis: MatRef<f64>, vectors: MatMut<f64>) -> Result<Matrix> {
    let coefficients = product(basis.transpose(), vectors.as_ref())?;
    add_scaled(vectors, -1.0, basis, view(&coefficients), Part::All)?;
    Ok(coefficients)
}

/// Makes the columns from `first` on orthonormal, to each other and to those before. A column that
/// is zero or dependent becomes a new direction, the same on every run.
pub fn orthonormalize(columns: &mut [f64], rows: usize, first: usize) -> Result<()> {
    for panel in pieces(first..columns.len() / rows, PANEL) {
        let lengths = lengths(&columns[panel.start * rows..panel.end * rows], rows);
        let matrix = MatMut::from_column_major_slice_mut(&mut columns[..panel.end * rows], rows, panel.end);
        let (basis, vectors) = matrix.split_at_col_mut(panel.start);
        project_out(basis.as_ref(), vectors)?;
        // Short vectors spend their time waiting for one dot product after another, which narrow blocks have fewer of.
        let width = if rows < 512 { 16 } else { 48 };
        for (block, lengths) in pieces(panel.clone(), width).zip(lengths.chunks(width)) {
            let (basis, vectors) = columns[..block.end * rows].split_at_mut(block.start * rows);
            let basis = MatRef::from_column_major_slice(basis, rows, block.start);
            project_out(basis.get(.., panel.start..), MatMut::from_column_major_slice_mut(vectors, rows, block.len()))?;
            finish_block(basis, vectors, lengths.to_vec())?;
        }
    }
    Ok(())
}

pub fn lengths(vectors: &[f64], rows: usize) -> Vec<f64> {
    vectors.chunks_exact(rows).map(|vector| vectorized!(dot(vector, vector)).sqrt()).collect()
}

/// Orthonormalises `vectors`, which had these `lengths` before `basis` was projected out of them once.
pub fn finish_block(basis: MatRef<f64>, vectors: &mut [f64], mut lengths: Vec<f64>) -> Result<()> {
    let rows = basis.nrows();
    let mut random = fastrand::Rng::with_seed(basis.ncols() as u64);
    for _ in 0..MOST_ROUNDS {
        if vectorized!(orthonormalize_within(vectors, rows, &lengths, &mut random)) {
            return Ok(());
        }
        lengths.fill(1.0);
        project_out(basis, MatMut::from_column_major_slice_mut(vectors, rows, lengths.len()))?;
    }
    Err(Error::NoConvergence)
}

/// Modified Gram–Schmidt. Returns whether every vector kept a safe share of its length.
#[inline(always)]
fn orthonormalize_within(vectors: &mut [f64], rows: usize, lengths: &[f64], random: &mut fastrand::Rng) -> bool {
    let mut safe = true;
    for (index, &before) in lengths.iter().enumerate() {
        let (vector, later) = vectors[index * rows..].split_at_mut(rows);
        let mut length = dot(vector, vector).sqrt();
        safe &= length > SAFE_LENGTH * before;
        if length <= LOST_LENGTH * before || length < 1e-150 {
            vector.fill_with(|| random.f64() - 0.5);
            (length, safe) = (dot(vector, vector).sqrt(), false);
        }
        let factor = 1.0 / length;
        vector.iter_mut().for_each(|value| *value *= factor);
        // Taken from all later vectors at once, so that no dot product waits for the last.
        for later in later.chunks_exact_mut(rows) {
            let along = dot(vector, later);
            later.iter_mut().zip(&*vector).for_each(|(value, own)| *value -= along * own);
        }
    }
    safe
}
