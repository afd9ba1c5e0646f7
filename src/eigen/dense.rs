//! The dense solver: nalgebra for small matrices, and tridiagonal reduction for the rest.

use faer::MatRef;

use super::{Eigenpairs, householder};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::products::vectors::largest_magnitude;
use crate::simd::vectorized;

/// nalgebra's solver serves up to the first order and, if many pairs are wanted, up to the second. Beyond that,
/// ours is the faster by half (`cargo bench eigensolver`).
const SMALL: (usize, usize) = (25, 32);

/// The leading eigenpairs, at least `fewest` of whose values it takes to decide how many.
/// `needed` decides, or answers `None` to be shown more values; if all do not suffice, all are kept.
pub(super) fn solve(lower: MatRef<f64>, fewest: usize, needed: impl Fn(&[f64]) -> Option<usize>) -> Result<Eigenpairs> {
    let (order, scale) = (lower.nrows(), scale_of(lower)?);
    let unscaled = |values: &[f64]| values.iter().map(|value| value * scale).collect::<Vec<_>>();

    let is_small = order <= if 3 * fewest > order { SMALL.1 } else { SMALL.0 };
    if let Some(Eigenpairs { values, vectors }) = is_small.then(|| with_nalgebra(lower, scale)).flatten() {
        let count = needed(&unscaled(&values)).unwrap_or(order);
        return Ok(Eigenpairs { values: unscaled(&values[..count]), vectors: vectors.columns(0, count).into() });
    }

    let (tridiagonal, reflections) = householder::reduce(lower, scale)?;
    let mut values = tridiagonal.values(0..fewest.clamp(1, order))?;
    let count = loop {
        match needed(&unscaled(&values)) {
            Some(count) => break count,
            None if values.len() == order => break order,
            None => values.extend(tridiagonal.values(values.len()..(2 * values.len()).max(64).min(order))?),
        }
    };
    let mut vectors = tridiagonal.vectors(&values[..count])?;
    reflections.apply(&mut vectors)?;
    Ok(Eigenpairs { values: unscaled(&values[..count]), vectors })
}

/// A power of two near the largest entry. The solvers square entries, and this division loses nothing.
fn scale_of(lower: MatRef<f64>) -> Result<f64> {
    let mut largest = f64::MIN_POSITIVE;
    for (j, column) in lower.col_iter().enumerate() {
        let column = column.try_as_col_major().expect("matrices are column-major").as_slice();
        let magnitude = vectorized!(largest_magnitude(&column[j..]));
        if !magnitude.is_finite() {
            return Err(Error::NotFinite);
        }
        largest = largest.max(magnitude);
    }
    Ok(f64::from_bits(largest.to_bits() >> 52 << 52))
}

/// `None` if the result fails its check, as it can on rank-deficient input or where squares underflow.
fn with_nalgebra(lower: MatRef<f64>, scale: f64) -> Option<Eigenpairs> {
    let order = lower.nrows();
    let full = Matrix::from_fn(order, order, |i, j| lower[(i.max(j), i.min(j))] / scale);
    let solved = full.clone().try_symmetric_eigen(f64::EPSILON, 30 * order)?;
    let residual = (solved.recompose() - &full).norm();
    let skew = (solved.eigenvectors.tr_mul(&solved.eigenvectors) - Matrix::identity(order, order)).amax();
    let allowed = 8.0 * f64::EPSILON * (order as f64).sqrt();
    (residual <= allowed * full.norm() && skew <= allowed).then(|| {
        let mut ranking: Vec<usize> = (0..order).collect();
        ranking.sort_by(|&a, &b| solved.eigenvalues[b].total_cmp(&solved.eigenvalues[a]));
        let values = ranking.iter().map(|&index| solved.eigenvalues[index]).collect();
        Eigenpairs { values, vectors: solved.eigenvectors.select_columns(&ranking) }
    })
}
