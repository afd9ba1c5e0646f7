//! Float products: faer's serial kernels on our own fixed tiles.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

use super::operand::{Operand, Real};
use super::tiling::{MOST_TASKS, Part, Task, Tiling};
use crate::error::Result;
use crate::matrix::{Matrix, contiguous, pieces, view_mut, zeros};
use crate::memory::scratch;
#[cfg(target_arch = "x86_64")]
use crate::simd::narrow_floats;
use crate::watch;

const TILING: Tiling = Tiling { edge: 1056, chunk_size: 2 << 20, tasks: MOST_TASKS };
/// Values converted at a time for one operand, within the depth limits below.
const BLOCK_VALUES: usize = 1 << 15;
/// In bytes and in values: shallower blocks spend their time on the result; deeper ones let single precision drift.
const SHALLOWEST_BYTES: usize = 2048;
const DEEPEST: usize = 1024;

/// The precision of the multiplications. Sums over blocks of depth are always double.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Precision {
    Single,
    Double,
    /// Double for floats. Beside bytes, the floats may be rounded to this many bits.
    Bits(usize),
}

impl Precision {
    pub fn bits(self) -> usize {
        match self {
            Self::Single => f32::MANTISSA_DIGITS as usize,
            Self::Double => super::digits::MOST_BITS,
            Self::Bits(bits) => bits,
        }
    }
}

/// Adds to `out[(i, j)]` the dot product of vector `i` of `rows` with vector `j` of `columns`.
pub fn add_product(
    precision: Precision,
    out: MatMut<f64>,
    rows: &Operand,
    columns: &Operand,
    part: Part,
) -> Result<()> {
    match precision {
        Precision::Double | Precision::Bits(_) => add_blocks(out, rows, columns, part, |out, a, b, part, _| {
            serial(out, Accum::Add, a, b, 1.0, part);
            Ok(())
        }),
        Precision::Single => add_blocks(out, rows, columns, part, add_single),
    }
}

fn add_blocks<T: Real>(
    out: MatMut<f64>,
    rows: &Operand,
    columns: &Operand,
    part: Part,
    add: impl Fn(MatMut<f64>, MatRef<T>, MatRef<T>, Part, &mut Vec<T>) -> Result<()> + Sync,
) -> Result<()> {
    TILING.run(out, rows.depth(), part, |[a, b, spare]: &mut [Vec<T>; 3], mut task: Task| {
        let step =
            (BLOCK_VALUES / task.rows.len().max(task.columns.len())).clamp(SHALLOWEST_BYTES / size_of::<T>(), DEEPEST);
        let step = task.depths.len().div_ceil(task.depths.len().div_ceil(step)).next_multiple_of(16);
        for depths in pieces(task.depths.clone(), step) {
            let a = rows.block(task.rows.clone(), depths.clone(), a)?;
            let b =
                if task.part == Part::Lower { a } else { columns.block(task.columns.clone(), depths.clone(), b)? };
            add(task.out.rb_mut(), a, b.transpose(), task.part, spare)?;
            watch::advance(task.part.work(a.nrows(), b.nrows(), depths.len()))?;
        }
        Ok(())
    })
}

fn add_single(out: MatMut<f64>, a: MatRef<f32>, b: MatRef<f32>, part: Part, buffer: &mut Vec<f32>) -> Result<()> {
    let (rows, columns) = out.shape();
    let product = scratch(buffer, rows * columns)?;
    serial(MatMut::from_column_major_slice_mut(product, rows, columns), Accum::Replace, a, b, 1.0, part);
    crate::simd::vectorized!(
        for (j, (column, terms)) in out.col_iter_mut().zip(product.chunks_exact(rows)).enumerate() {
            let column = contiguous(column);
            let first = if part == Part::Lower { j } else { 0 };
            for (entry, &term) in column[first..].iter_mut().zip(&terms[first..]) {
                *entry += f64::from(term);
            }
        }
    );
    Ok(())
}

/// `out += factor · a · b`, for matrices that are already in memory.
pub fn add_scaled(out: MatMut<f64>, factor: f64, a: MatRef<f64>, b: MatRef<f64>, part: Part) -> Result<()> {
    TILING.run(out, a.ncols(), part, |(), mut task: Task| {
        for depths in pieces(task.depths.clone(), 4096) {
            let a = a.get(task.rows.clone(), depths.clone());
            serial(task.out.rb_mut(), Accum::Add, a, b.get(depths.clone(), task.columns.clone()), factor, task.part);
            watch::advance(task.part.work(task.rows.len(), task.columns.len(), depths.len()))?;
        }
        Ok(())
    })
}

pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Result<Matrix> {
    let mut out = zeros(a.nrows(), b.ncols())?;
    add_scaled(view_mut(&mut out), 1.0, a, b, Part::All)?;
    Ok(out)
}

/// `out = factor · a · b`, or `+=`, on this thread.
pub fn serial<T: Real>(out: MatMut<T>, accumulate: Accum, a: MatRef<T>, b: MatRef<T>, factor: T, part: Part) {
    #[cfg(target_arch = "x86_64")]
    if narrow_floats::applies(a.nrows(), b.ncols(), a.ncols()) {
        return narrow_floats::multiply(out, accumulate == Accum::Add, a, b, factor, part == Part::Lower);
    }
    let whole = BlockStructure::Rectangular;
    match part {
        Part::All => faer::linalg::matmul::matmul(out, accumulate, a, b, factor, Par::Seq),
        Part::Lower => {
            triangular::matmul(out, BlockStructure::TriangularLower, accumulate, a, whole, b, whole, factor, Par::Seq)
        }
    }
}
