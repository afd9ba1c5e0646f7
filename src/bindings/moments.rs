//! Sums and covariances.

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Rows, Table, Vector, slice, slice_of, table, transposed};
use super::call::detached;
use super::source::Stack;
use crate::error::{Result, require};
use crate::images::Source;
use crate::matrix::{mirror, view_mut};
use crate::moments::{self, Lines, Sums};
use crate::products::Direction;
use crate::products::float::Precision;

/// The images' width, and whether the scatter is between their rows.
pub type Side = (usize, bool);
/// The fields of Python's `Sums`.
pub type SumsIn<'py> = (u64, bool, PyReadonlyArray1<'py, f64>, Vec<Side>, Vec<PyReadonlyArray2<'py, f64>>);
pub type SumsOut<'py> = (u64, bool, Vector<'py>, Vec<Side>, Vec<Table<'py>>);

pub fn lines(sides: &[Side], size: usize) -> Result<Vec<Lines>> {
    let convert = |&(width, by_rows): &Side| {
        require!(size > 0 && size.is_multiple_of(width), "images of {size} pixels cannot be {width} wide");
        Ok(Lines { width, direction: if by_rows { Direction::Rows } else { Direction::Columns } })
    };
    sides.iter().map(convert).collect()
}

pub fn borrow_sums<'a>((count, exact, first, sides, second): &'a SumsIn) -> Result<Sums<'a>> {
    require!(*count > 0 && !sides.is_empty() && sides.len() == second.len(), "the sums are incomplete");
    let matrix = |(lines, matrix): (Lines, &'a PyReadonlyArray2<f64>)| {
        require!(matrix.shape() == [lines.order(first.len()); 2], "the sums do not match the images' shape");
        Ok((lines, slice(matrix)?.into()))
    };
    let second = lines(sides, first.len())?.into_iter().zip(second).map(matrix).collect::<Result<_>>()?;
    Ok(Sums { count: *count, exact: *exact, first: slice(first)?.into(), second })
}

pub fn return_sums<'py>(py: Python<'py>, sums: Sums) -> PyResult<SumsOut<'py>> {
    let size = sums.first.len();
    let sides = sums.second.iter().map(|(lines, _)| (lines.width, lines.direction == Direction::Rows)).collect();
    let second = sums
        .second
        .into_iter()
        .map(|(lines, matrix)| table(py, matrix.into_owned(), lines.order(size), lines.order(size)));
    Ok((sums.count, sums.exact, sums.first.into_owned().into_pyarray(py), sides, second.collect::<PyResult<_>>()?))
}

#[pyfunction]
pub fn accumulate<'py>(
    py: Python<'py>,
    stack: Stack,
    sides: Vec<Side>,
    earlier: Option<SumsIn<'py>>,
) -> PyResult<SumsOut<'py>> {
    let (lines, earlier) = (lines(&sides, stack.extent().size)?, earlier.as_ref().map(borrow_sums).transpose()?);
    let sums = detached(py, || {
        let sums = Sums::accumulate(&stack, &lines, Precision::Double)?;
        if let Some(earlier) = &earlier { sums.merge(earlier) } else { Ok(sums) }
    })?;
    return_sums(py, sums)
}

#[pyfunction]
pub fn merge<'py>(py: Python<'py>, a: SumsIn<'py>, b: SumsIn<'py>) -> PyResult<SumsOut<'py>> {
    let (a, b) = (borrow_sums(&a)?, borrow_sums(&b)?);
    return_sums(py, detached(py, || a.merge(&b))?)
}

#[pyfunction]
pub fn as_float_sums<'py>(py: Python<'py>, sums: SumsIn<'py>) -> PyResult<SumsOut<'py>> {
    let sums = borrow_sums(&sums)?;
    return_sums(py, detached(py, || sums.as_floats())?)
}

#[pyfunction]
pub fn finish<'py>(py: Python<'py>, sums: SumsIn<'py>, divisor: f64) -> PyResult<Table<'py>> {
    let sums = borrow_sums(&sums)?;
    let matrix = detached(py, || {
        let mut matrix = sums.finish(0, divisor)?;
        mirror(view_mut(&mut matrix));
        Ok(matrix)
    })?;
    transposed(py, matrix)
}

#[pyfunction]
pub fn standardizing_weights<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    mean: PyReadonlyArray1<'py, f64>,
) -> PyResult<Vector<'py>> {
    let (images, mean) = (rows.images_of(mean.len())?, slice_of(&mean, mean.len())?);
    Ok(detached(py, || moments::standardizing_weights(&images, mean))?.into_pyarray(py))
}
