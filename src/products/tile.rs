//! The kernels' 32-bit sums for one tile of a byte product.

use bytemuck::Zeroable;

use super::packing::add_vector_sums;
use crate::error::Result;
use crate::matrix::pieces;
use crate::memory::scratch;
use crate::simd::{Block, GROUP, Kernel, LANES, Line, prefetch, vectorized};

/// A `u32` holds 66,051 worst-case products, so the sums must be read out this often.
pub const FLUSH_DEPTH: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Buffers {
    blocks: Vec<Block>,
    column_sums: Vec<Line>,
}

pub(super) struct Tile<'a> {
    kernel: Kernel,
    columns: usize,
    /// For each group of row panels, its blocks against every column panel in turn.
    blocks: &'a mut [Block],
    column_sums: &'a mut [Line],
    /// Until then the blocks hold leftovers.
    has_sums: bool,
}

impl<'a> Tile<'a> {
    pub fn new(kernel: Kernel, [rows, columns]: [usize; 2], buffers: &'a mut Buffers) -> Result<Self> {
        let across = columns.div_ceil(LANES);
        let blocks = scratch(&mut buffers.blocks, rows.div_ceil(GROUP * LANES) * GROUP * across)?;
        let column_sums = scratch(&mut buffers.column_sums, across)?;
        column_sums.fill(Line::zeroed());
        Ok(Self { kernel, columns, blocks, column_sums, has_sums: false })
    }

    /// Adds the products over one run of depths, from the columns' panels and each group of the rows' panels.
    /// With `lower`, blocks above the diagonal are left out.
    pub fn add<'r>(&mut self, groups: impl Iterator<Item = &'r [Line]>, columns: &[Line], lower: bool) {
        let across = self.column_sums.len();
        let steps = columns.len() / across;
        if self.kernel.offset != 0 {
            vectorized!(for (panel, sums) in columns.chunks_exact(steps).zip(&mut *self.column_sums) {
                add_vector_sums(panel, sums);
            });
        }
        let mut groups = groups.peekable();
        for (blocks, start) in self.blocks.chunks_exact_mut(GROUP * across).zip((0..).step_by(GROUP)) {
            let Some(rows) = groups.next() else { break };
            let group = start..start + rows.len() / steps;
            let reach = if lower { group.end } else { across };
            // The next group arrives, a part at a time, while this one is multiplied.
            let next = groups.peek().copied().unwrap_or_default();
            let mut next = next.chunks(next.len().div_ceil(reach).max(1));
            for (j, (column, vectors)) in
                columns.chunks_exact(steps).zip(pieces(0..self.columns, LANES)).enumerate().take(reach)
            {
                let first = if lower { j.saturating_sub(start) } else { 0 };
                prefetch(next.next().unwrap_or_default());
                self.kernel.multiply(
                    column,
                    vectors.len(),
                    &rows[first * steps..],
                    &mut blocks[GROUP * j..][first..group.len()],
                    self.has_sums,
                );
            }
        }
        self.has_sums = true;
    }

    /// The sums of one panel of rows with one column, modulo 2³².
    #[inline(always)]
    pub fn sums(&self, panel: usize, column: usize) -> [u32; LANES] {
        let (across, lane) = (self.column_sums.len(), column % LANES);
        let taken = self.column_sums[column / LANES].0[lane].wrapping_mul(self.kernel.offset);
        let mut sums = self.blocks[(panel / GROUP * across + column / LANES) * GROUP + panel % GROUP][lane].0;
        sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(taken));
        sums
    }
}
