//! Products of bytes without rounding.
//!
//! The results are whole numbers kept in `f64`, which holds them exactly up to 2⁵³: the sum of
//! [`MOST_TERMS`] products of 255 × 255.

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::operand::Operand;
use super::packing::{Packer, steps};
use super::tile::{Buffers, FLUSH_DEPTH, Tile};
use super::tiling::{Part, Tiling};
use crate::error::Result;
use crate::matrix::{contiguous, pieces};
use crate::simd::{GROUP, Kernel, LANES, STEPS, vectorized};
use crate::{threads, watch};

pub const MOST_TERMS: u64 = (1 << 53) / (255 * 255);
/// The longest edge of a tile.
const EDGE: usize = 768;

/// Adds to `out[(i, j)]` the dot product of vector `i` of `rows` with vector `j` of `columns`.
/// The operands' means and weights are ignored.
pub fn add_product(kernel: Kernel, out: MatMut<f64>, rows: &Operand, columns: &Operand, part: Part) -> Result<()> {
    let tiling = Tiling { edge: EDGE, chunk_size: 20 << 20, tasks: 4 * threads::count() };
    tiling.run(
        out,
        rows.depth(),
        part,
        |([row_packer, column_packer], buffers): &mut ([Packer; 2], Buffers), mut task| {
            let lower = task.part == Part::Lower;
            for depths in pieces(task.depths.clone(), FLUSH_DEPTH) {
                let mut tile = Tile::new(kernel, [task.rows.len(), task.columns.len()], buffers)?;
                for depths in pieces(depths, STEPS * kernel.pixels_per_word) {
                    let across = column_packer.pack(&kernel, columns, task.columns.clone(), depths.clone())?;
                    let down = if lower {
                        across
                    } else {
                        row_packer.pack(&kernel, rows, task.rows.clone(), depths.clone())?
                    };
                    tile.add(down.chunks(GROUP * steps(&kernel, depths.len())), across, lower);
                    watch::advance(task.part.work(task.rows.len(), task.columns.len(), depths.len()))?;
                }
                vectorized!(flush(task.out.rb_mut(), &tile, lower));
            }
            Ok(())
        },
    )
}

#[inline(always)]
fn flush(out: MatMut<f64>, tile: &Tile, lower: bool) {
    for (j, column) in out.col_iter_mut().enumerate() {
        let first_row = if lower { j } else { 0 };
        for (panel, entries) in contiguous(column).chunks_mut(LANES).enumerate().skip(first_row / LANES) {
            let above = first_row.saturating_sub(panel * LANES);
            for (entry, &sum) in entries[above..].iter_mut().zip(&tile.sums(panel, j)[above..]) {
                *entry += f64::from(sum);
            }
        }
    }
}
