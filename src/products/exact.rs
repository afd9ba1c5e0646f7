//! Products of bytes without rounding.
//!
//! The results are whole numbers kept in `f64`, which holds them exactly up to 2⁵³: the sum of
//! [`MOST_TERMS`] products of 255 × 255.

use std::ops::Range;

use bytemuck::Zeroable;
use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::operand::Operand;
use super::packing::{Packer, add_vector_sums, steps};
use super::tiling::{Part, Task, Tiling};
use crate::error::{Error, Result};
use crate::matrix::{contiguous, pieces};
use crate::memory::scratch;
use crate::simd::{Block, GROUP, Kernel, LANES, Line, STEPS, vectorized};
use crate::{threads, watch};

pub const MOST_TERMS: u64 = (1 << 53) / (255 * 255);
/// A `u32` holds 66,051 worst-case products, so the kernels' sums move to the result this often.
const FLUSH_DEPTH: usize = 1 << 16;
/// The longest edge of a tile.
pub(super) const EDGE: usize = 768;

#[derive(Default)]
pub(super) struct Scratch {
    packers: [Packer; 2],
    /// For each group of row panels, its blocks against every column panel in turn.
    blocks: Vec<Block>,
    column_sums: Vec<Line>,
}

/// Adds to `out[(i, j)]` the dot product of vector `i` of `rows` with vector `j` of `columns`.
/// The operands' means and weights are ignored.
pub fn add_product(kernel: Kernel, out: MatMut<f64>, rows: &Operand, columns: &Operand, part: Part) -> Result<()> {
    let product = Product::new(kernel, rows, columns, false)?;
    let tiling = Tiling { edge: EDGE, grain: 20 << 20, tasks: 4 * threads::count() };
    tiling.run(out, rows.depth(), part, |scratch, task| product.add(scratch, task))
}

pub(super) struct Product<'a> {
    kernel: Kernel,
    rows: &'a Operand<'a>,
    row_bytes: &'a [u8],
    columns: &'a Operand<'a>,
    column_bytes: &'a [u8],
    signed_rows: bool,
}

impl<'a> Product<'a> {
    /// With `signed_rows`, each byte of `rows` stands for 128 less.
    pub fn new(kernel: Kernel, rows: &'a Operand, columns: &'a Operand, signed_rows: bool) -> Result<Self> {
        let (Some(row_bytes), Some(column_bytes)) = (rows.data.images.bytes(), columns.data.images.bytes()) else {
            return Err(Error::Invalid("an exact product needs 8-bit pixels in every block".into()));
        };
        Ok(Self { kernel, rows, row_bytes, columns, column_bytes, signed_rows })
    }

    /// Adds one tile, on this thread.
    pub fn add(&self, buffers: &mut Scratch, mut task: Task) -> Result<()> {
        pieces(task.depths.clone(), FLUSH_DEPTH).try_for_each(|depths| self.add_depths(buffers, &mut task, depths))
    }

    fn add_depths(&self, buffers: &mut Scratch, task: &mut Task, depths: Range<usize>) -> Result<()> {
        let kernel = &self.kernel;
        let (down, across) = (task.rows.len().div_ceil(LANES), task.columns.len().div_ceil(LANES));
        let blocks = scratch(&mut buffers.blocks, down.next_multiple_of(GROUP) * across)?;
        let column_sums = scratch(&mut buffers.column_sums, across)?;
        blocks.fill(Block::zeroed());
        column_sums.fill(Line::zeroed());
        let [row_packer, column_packer] = &mut buffers.packers;
        let lower = task.part == Part::Lower;
        let offset = kernel.offset.wrapping_sub(if self.signed_rows { 128 } else { 0 });

        for depths in pieces(depths, STEPS * kernel.pixels_per_word) {
            let steps = steps(kernel, depths.len());
            let columns =
                column_packer.pack(kernel, self.columns, self.column_bytes, task.columns.clone(), depths.clone())?;
            let rows = match task.part {
                Part::Lower => columns,
                Part::All => row_packer.pack(kernel, self.rows, self.row_bytes, task.rows.clone(), depths.clone())?,
            };
            if offset != 0 {
                vectorized!(for (panel, sums) in columns.chunks_exact(steps).zip(&mut *column_sums) {
                    add_vector_sums(panel, sums);
                });
            }
            for (group, blocks) in pieces(0..down, GROUP).zip(blocks.chunks_exact_mut(GROUP * across)) {
                let reach = if lower { group.end } else { across };
                for (j, column) in columns.chunks_exact(steps).enumerate().take(reach) {
                    let first = if lower { group.start.max(j) } else { group.start };
                    let sums = &mut blocks[GROUP * j..][first - group.start..group.len()];
                    kernel.multiply(column, &rows[first * steps..group.end * steps], sums);
                }
            }
            watch::advance(task.part.work(task.rows.len(), task.columns.len(), depths.len()))?;
        }
        vectorized!(flush(task.out.rb_mut(), lower, blocks, column_sums, offset, self.signed_rows));
        Ok(())
    }
}

/// Adds the blocks to the tile, giving back what the kernel's offset took.
#[inline(always)]
fn flush(out: MatMut<f64>, lower: bool, blocks: &[Block], column_sums: &[Line], offset: u32, signed: bool) {
    // Moved up by this much, a signed sum is in the range of an unsigned one.
    let lift = u32::from(signed) << 31;
    let across = column_sums.len();
    for (j, column) in out.col_iter_mut().enumerate() {
        let column = contiguous(column);
        let taken = column_sums[j / LANES].0[j % LANES].wrapping_mul(offset).wrapping_add(lift);
        let first_row = if lower { j } else { 0 };
        for (panel, entries) in column.chunks_mut(LANES).enumerate().skip(first_row / LANES) {
            let sums = &blocks[(panel / GROUP * across + j / LANES) * GROUP + panel % GROUP][j % LANES].0;
            let above = first_row.saturating_sub(panel * LANES);
            for (entry, sum) in entries[above..].iter_mut().zip(&sums[above..]) {
                *entry += f64::from(sum.wrapping_add(taken)) - f64::from(lift);
            }
        }
    }
}
