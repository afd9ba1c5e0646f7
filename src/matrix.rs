//! Matrices whose allocation can fail, and faer's views of their memory.

use std::ops::Range;

use bytemuck::Zeroable;
use faer::{ColMut, MatMut, MatRef};

use crate::error::{Error, Result};
use crate::products::kernels::advise_huge_pages;
use crate::threads;

pub type Matrix = nalgebra::DMatrix<f64>;

/// Fails unless the machine, or the container, has this much memory to spare.
///
/// Linux grants more than it has and kills the process when the pages are touched, so a failed
/// allocation is not warning enough. Small requests skip the look-up.
pub fn ensure_available(bytes: f64) -> Result<()> {
    if bytes < 256e6 || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let available = system.available_memory().min(container.unwrap_or(u64::MAX)) + system.free_swap();
    if bytes > available as f64 { Err(Error::OutOfMemory { bytes }) } else { Ok(()) }
}

pub fn zeroed<T: Zeroable>(rows: usize, columns: usize) -> Result<Vec<T>> {
    let bytes = rows as f64 * columns as f64 * size_of::<T>() as f64;
    ensure_available(bytes)?;
    let values = rows.checked_mul(columns).and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok());
    let mut values = values.ok_or(Error::OutOfMemory { bytes })?;
    if bytes >= 1e6 {
        ensure_headroom()?;
    }
    advise_huge_pages(&mut values);
    touch_ends(&mut values);
    Ok(values)
}

/// Sums read a page before they write it. A fresh page then faults twice, and the second fault
/// interrupts every other thread. Writing first avoids that at the ends, which huge pages miss.
fn touch_ends<T: Zeroable>(values: &mut [T]) {
    let (page, end) = (4096usize.div_ceil(size_of::<T>()), (2 << 20) / size_of::<T>());
    let (head, rest) = values.split_at_mut(end.min(values.len()));
    let tail = rest.len().saturating_sub(end);
    for value in head.iter_mut().step_by(page).chain(rest[tail..].iter_mut().step_by(page)) {
        // Otherwise the optimiser knows that the memory is zero already.
        *std::hint::black_box(value) = T::zeroed();
    }
}

/// Small allocations, and faer's buffer on each thread, abort the process if they fail. So a large
/// one counts as failed unless it leaves room for those.
pub(crate) fn ensure_headroom() -> Result<()> {
    let bytes = (32 + 6 * threads::count()) << 20;
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes: bytes as f64 })?;
    // Otherwise the optimiser removes an allocation that nothing uses.
    std::hint::black_box(&room);
    Ok(())
}

pub fn zeros(rows: usize, columns: usize) -> Result<Matrix> {
    Ok(Matrix::from_vec(rows, columns, zeroed(rows, columns)?))
}

pub fn copy_of(source: MatRef<f64>) -> Result<Matrix> {
    let mut copy = zeros(source.nrows(), source.ncols())?;
    view_mut(&mut copy).copy_from(source);
    Ok(copy)
}

/// The first `len` items of a reusable buffer, with whatever they held before.
pub(crate) fn scratch<T: Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = zeroed(len, 1)?;
    }
    Ok(&mut buffer[..len])
}

/// Room in a reusable buffer for `count` aligned lines of `len`, and the stride between them: an
/// odd number of cache lines, so that they fall in different cache sets.
pub(crate) fn padded_lines<T: Zeroable>(buffer: &mut Vec<T>, len: usize, count: usize) -> Result<(&mut [T], usize)> {
    let per_line = 64 / size_of::<T>();
    let stride = (len.div_ceil(per_line) | 1) * per_line;
    let room = scratch(buffer, stride * count + per_line)?;
    let aligned = room.as_ptr().align_offset(64).min(per_line);
    Ok((&mut room[aligned..][..stride * count], stride))
}

pub fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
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
