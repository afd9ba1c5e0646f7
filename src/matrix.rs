//! Matrices whose allocation can fail, and faer's views of their memory.

use std::ops::Range;

use faer::{ColMut, MatMut, MatRef};

use crate::error::Result;
use crate::memory::zeroed;
use crate::threads;

pub type Matrix = nalgebra::DMatrix<f64>;

pub fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
    Ok(Matrix::from_vec(rows, columns, zeroed(rows, columns)?))
}

pub fn copy_of(source: MatRef<f64>) -> Result<Matrix> {
    let mut copy = zeros(source.nrows(), source.ncols())?;
    view_mut(&mut copy).copy_from(source);
    Ok(copy)
}

pub fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

/// Vectors of this length, which lie one after another.
pub fn as_columns(values: &[f64], rows: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, rows, values.len() / rows)
}

pub fn view_mut(matrix: &mut Matrix) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

#[inline(always)]
pub(crate) fn contiguous<T>(column: ColMut<'_, T>) -> &mut [T] {
    column.try_as_col_major_mut().expect("matrices are column-major").as_slice_mut()
}

/// Cuts `range` into consecutive pieces of `step`, the last perhaps shorter.
pub(crate) fn pieces(range: Range<usize>, step: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + Send {
    let (end, step) = (range.end, step.max(1));
    range.step_by(step).map(move |start| start..end.min(start.saturating_add(step)))
}

/// Cuts a matrix into strips of `height` rows, each with its place.
pub(crate) fn strips<T>(mut rest: MatMut<'_, T>, height: usize) -> Vec<(Range<usize>, MatMut<'_, T>)> {
    let mut strips = Vec::new();
    for rows in pieces(0..rest.nrows(), height) {
        let strip;
        (strip, rest) = rest.split_at_row_mut(rows.len());
        strips.push((rows, strip));
    }
    strips
}

/// Calls `update(j, column)` on each column, in parallel when the matrix is large.
pub(crate) fn update_columns(matrix: &mut Matrix, update: impl Fn(usize, &mut [f64]) + Sync) -> Result<()> {
    let rows = matrix.nrows().max(1);
    let per_task = (1usize << 16).div_ceil(rows);
    threads::for_each(matrix.as_mut_slice().chunks_mut(per_task * rows).enumerate(), |(task, columns)| {
        columns.chunks_mut(rows).zip(task * per_task..).for_each(|(column, j)| update(j, column));
        Ok(())
    })
}

/// Copies the lower triangle over the upper one.
pub fn mirror(mut matrix: MatMut<f64>) {
    // Square blocks keep both the reads and the writes within the cache.
    const BLOCK: usize = 32;
    let n = matrix.nrows();
    for columns in pieces(0..n, BLOCK) {
        for rows in pieces(columns.start..n, BLOCK) {
            for i in rows {
                for j in columns.start..columns.end.min(i) {
                    matrix[(j, i)] = matrix[(i, j)];
                }
            }
        }
    }
}
