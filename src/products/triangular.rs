//! Triangular solves and Cholesky's factor. They halve the matrix until faer's own loops serve, so that nearly
//! all their work is our products: in parallel where it is large, and on the vectors that `FACEPCA_KERNEL` allows.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par, Side};

use super::Part;
use super::float::{add_scaled, serial};
use crate::error::{Error, Result};
use crate::matrix::{pieces, strips};
use crate::threads;

/// Up to this order faer calls none of its large kernels, for as many as `COLUMNS` right-hand sides.
const SMALL: usize = 16;
const COLUMNS: usize = 48;
/// From this order a block is worth a second thread.
const SHARED: usize = 256;

fn half(order: usize) -> usize {
    (order / 2).next_multiple_of(SMALL)
}

/// Multiplies `vectors` by the inverse of a lower triangle.
pub fn solve(lower: MatRef<f64>, mut vectors: MatMut<f64>) -> Result<()> {
    if lower.nrows() <= SMALL {
        for columns in pieces(0..vectors.ncols(), COLUMNS) {
            solve_lower_triangular_in_place(lower, vectors.rb_mut().get_mut(.., columns), Par::Seq);
        }
        return Ok(());
    }
    let at = half(lower.nrows());
    let ((first, _, below, second), (mut top, mut bottom)) = (lower.split_at(at, at), vectors.split_at_row_mut(at));
    solve(first, top.rb_mut())?;
    let subtract = |rows, out: MatMut<f64>| serial(out, Accum::Add, below.get(rows, ..), top.rb(), -1.0, Part::All);
    // One vector waits for the triangle to arrive from memory, which two threads make sooner.
    if top.ncols() == 1 && at >= SHARED {
        threads::for_each(strips(bottom.rb_mut(), at / 2), |(rows, out)| {
            subtract(rows, out);
            Ok(())
        })?;
    } else {
        subtract(0..below.nrows(), bottom.rb_mut());
    }
    solve(second, bottom)
}

/// Replaces the lower triangle of a positive definite matrix by `L`, where `L Lᵀ` is the matrix.
pub fn cholesky(mut matrix: MatMut<f64>) -> Result<()> {
    if matrix.nrows() <= SMALL {
        let factored = matrix.llt(Side::Lower).map_err(|_| Error::NotFinite)?;
        matrix.copy_from(factored.L());
        return Ok(());
    }
    let at = half(matrix.nrows());
    let (mut first, _, mut below, mut second) = matrix.split_at_mut(at, at);
    cholesky(first.rb_mut())?;
    threads::for_each(strips(below.rb_mut(), COLUMNS), |(_, rows)| solve(first.rb(), rows.transpose_mut()))?;
    add_scaled(second.rb_mut(), -1.0, below.rb(), below.rb().transpose(), Part::Lower)?;
    cholesky(second)
}
