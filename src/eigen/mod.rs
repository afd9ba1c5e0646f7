//! Leading eigenpairs. Order, sign and rank are decided here, for every method.

mod dense;
mod householder;
mod lanczos;
pub(crate) mod orthogonal;
mod selection;
mod sturm;
mod tridiagonal;

use faer::MatRef;

pub use lanczos::Operator;
pub use selection::{Amount, Wanted, fewest_reaching};

use crate::error::{Error, Result, require};
use crate::matrix::{Matrix, as_columns, pieces, update_columns};
use crate::products::symmetric::Symmetric;
use crate::products::vectors::largest_magnitude;
use crate::simd::vectorized;
use crate::threads;
use lanczos::Lanczos;
use selection::Selection;

/// Values in descending order, with their vectors as columns.
pub struct Eigenpairs {
    pub values: Vec<f64>,
    pub vectors: Matrix,
}

/// Principal directions. A null direction's value is exactly zero.
pub struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Matrix,
    /// The sum of all eigenvalues, kept or not.
    pub total: f64,
}

impl Spectrum {
    /// The spectrum of the matrix times `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        Self { total: self.total * factor, ..self }
    }
}

/// The `count` algebraically largest eigenpairs of a symmetric matrix.
pub fn largest(lower: MatRef<f64>, count: usize) -> Result<Eigenpairs> {
    let order = lower.nrows();
    require!((1..=order).contains(&count), "k={count} must be between 1 and the matrix's order, {order}");
    let mut pairs = solve(lower, Selection::count(count, order))?;
    fix_signs(&mut pairs.vectors)?;
    Ok(pairs)
}

/// The eigenpairs whose values exceed `floor`, and at least one.
pub(crate) fn above(lower: MatRef<f64>, floor: f64) -> Result<Eigenpairs> {
    dense::solve(lower, 1, |values| values.iter().position(|&value| value <= floor).map(|count| count.max(1)))
}

/// Fails unless the two triangles agree to within `tolerance` of the largest entry.
pub fn ensure_symmetric(matrix: MatRef<f64>, tolerance: f64) -> Result<()> {
    let order = matrix.nrows();
    require!(matrix.ncols() == order, "the matrix must be square");
    let allowed = tolerance * matrix.norm_max();
    // Square blocks keep the transposed reads in the cache.
    threads::for_each(pieces(0..order, 256), |columns| {
        for rows in pieces(columns.start..order, 16) {
            for (i, j) in columns.clone().flat_map(|j| rows.clone().map(move |i| (i, j))) {
                let gap = (matrix[(i, j)] - matrix[(j, i)]).abs();
                if !gap.is_finite() {
                    return Err(Error::NotFinite);
                }
                require!(
                    gap <= allowed,
                    "the matrix is not symmetric: entries ({i}, {j}) and ({j}, {i}) differ by {gap:e}"
                );
            }
        }
        Ok(())
    })
}

/// The wanted directions of a scatter matrix whose rank cannot exceed `most_rank`, skipped ones included.
pub fn principal(lower: MatRef<f64>, wanted: Wanted, most_rank: usize) -> Result<Spectrum> {
    let total = lower.diagonal().column_vector().sum();
    let selection = Selection::new(wanted, lower.nrows(), most_rank, total)?;
    selection.finish(solve(lower, selection)?)
}

/// As [`principal`], for a scatter matrix that is known only by its products with vectors.
pub fn principal_of_operator(
    times: &mut Operator,
    block: usize,
    order: usize,
    total: f64,
    wanted: Wanted,
    most_rank: usize,
) -> Result<Spectrum> {
    let selection = Selection::new(wanted, order, most_rank, total)?;
    let mut settings = Lanczos::for_passes(block);
    loop {
        match settings.solve(times, selection)? {
            Some(pairs) => return selection.finish(pairs),
            // An eigenvalue filled the whole block, so a wider one may find more copies of it.
            None if settings.block < order => settings.block *= 2,
            None => return Err(Error::NoConvergence),
        }
    }
}

fn solve(lower: MatRef<f64>, selection: Selection) -> Result<Eigenpairs> {
    if let Some(lanczos) = Lanczos::for_matrix(selection) {
        let matrix = Symmetric::new(lower)?;
        if let Some(pairs) =
            lanczos.solve(&mut |vectors, _| matrix.times(as_columns(vectors, lower.nrows())), selection)?
        {
            return Ok(pairs);
        }
    }
    crate::watch::stage_at("Finding components", 0.0);
    dense::solve(lower, selection.fewest(), |values| selection.needed(values))
}

/// Makes each column's entry of largest magnitude positive: the first such, where several tie.
pub(crate) fn fix_signs(vectors: &mut Matrix) -> Result<()> {
    update_columns(vectors, |_, vector| vectorized!(rescale_with_sign(vector, 1.0)))
}

#[inline(always)]
pub(crate) fn rescale_with_sign(vector: &mut [f64], factor: f64) {
    let largest = largest_magnitude(vector);
    let holds_largest = |values: &&[f64]| values.iter().fold(false, |found, value| found | (value.abs() == largest));
    let leader =
        vector.chunks(64).find(holds_largest).and_then(|values| values.iter().find(|value| value.abs() == largest));
    let factor = if leader.is_some_and(|&value| value < 0.0) { -factor } else { factor };
    if factor != 1.0 {
        vector.iter_mut().for_each(|value| *value *= factor);
    }
}

#[cfg(test)]
mod tests;
