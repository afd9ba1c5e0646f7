//! Cuts a product into tasks. The cut depends on the shape alone, so sums keep their order, and
//! their bits, on any number of threads.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use crate::error::Result;
use crate::matrix::{contiguous, pieces, strips, view_mut, zeros};
use crate::simd::vectorized;
use crate::threads;

/// Enough tasks to keep an ordinary machine's cores evenly busy to the end.
pub(super) const MOST_TASKS: usize = 16;
/// Entries in all private copies of the result: 24 MB.
const MOST_COPIED: usize = 3 << 20;
/// Tiles are whole numbers of panels, and of faer's register tiles.
const HEIGHT_UNIT: usize = 48;
const WIDTH_UNIT: usize = 16;

/// Which part of the result to compute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    All,
    /// The lower triangle of an operand's product with itself.
    Lower,
}

impl Part {
    /// Multiply-adds in a product of this shape.
    pub fn work(self, rows: usize, columns: usize, depth: usize) -> usize {
        rows.saturating_mul(columns).saturating_mul(depth) / if self == Self::Lower { 2 } else { 1 }
    }
}

pub(super) struct Task<'a> {
    pub out: MatMut<'a, f64>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub depths: Range<usize>,
    /// `Lower` for a tile on the diagonal of a symmetric product.
    pub part: Part,
}

pub(super) struct Tiling {
    /// The longest tile edge. Each task converts its own operands, which longer edges repay better.
    pub edge: usize,
    /// The fewest multiply-adds worth waking a thread for.
    pub chunk_size: usize,
    /// The most tasks to aim for. Only sums that are exact may let it follow the thread count.
    pub tasks: usize,
}

impl Tiling {
    /// Adds to `out` what `run` adds to each task's tile.
    pub fn run<Scratch: Default>(
        &self,
        mut out: MatMut<f64>,
        depth: usize,
        part: Part,
        run: impl Fn(&mut Scratch, Task) -> Result<()> + Sync,
    ) -> Result<()> {
        let (rows, columns) = out.shape();
        if rows == 0 || columns == 0 || depth == 0 {
            return Ok(());
        }
        let (tile, shares) = self.plan(rows, columns, depth, part);
        let mut copies = (1..shares).map(|_| zeros(rows, columns)).collect::<Result<Vec<_>>>()?;
        let targets = std::iter::once(out.rb_mut()).chain(copies.iter_mut().map(view_mut));
        let mut tasks = Vec::new();
        for (target, depths) in targets.zip(pieces(0..depth, depth.div_ceil(shares).next_multiple_of(64))) {
            cut(target, tile, depths, part, &mut tasks);
        }
        // Largest first, so that the small ones fill the gaps at the end.
        tasks.sort_by_key(|task| {
            std::cmp::Reverse(task.part.work(task.rows.len(), task.columns.len(), task.depths.len()))
        });
        threads::for_each_with(tasks, run)?;
        if copies.is_empty() {
            return Ok(());
        }
        let mut strips = Vec::new();
        cut(out, [rows, (1usize << 17).div_ceil(rows * shares)], 0..0, Part::All, &mut strips);
        threads::for_each(strips, |Task { out, columns, .. }| {
            vectorized!(for (column, j) in out.col_iter_mut().map(contiguous).zip(columns) {
                let first = if part == Part::Lower { j } else { 0 };
                for copy in &copies {
                    column[first..]
                        .iter_mut()
                        .zip(&copy.as_slice()[j * rows + first..])
                        .for_each(|(sum, term)| *sum += term);
                }
            });
            Ok(())
        })
    }

    /// A tile's height and width, and how many shares the depth is cut into.
    fn plan(&self, rows: usize, columns: usize, depth: usize, part: Part) -> ([usize; 2], usize) {
        let wanted = (part.work(rows, columns, depth) / self.chunk_size).clamp(1, self.tasks).next_power_of_two();
        // A share costs a copy of the result, which only a long depth repays.
        let most_shares = (1 + MOST_COPIED / (rows * columns)).min(depth / (4 * rows.min(columns)).max(512)).max(1);
        let most_shares = 1 << most_shares.ilog2();
        let mut cuts = [rows, columns].map(|length| length.div_ceil(self.edge));
        loop {
            let height = rows.div_ceil(cuts[0]).next_multiple_of(HEIGHT_UNIT);
            let width =
                if part == Part::Lower { height } else { columns.div_ceil(cuts[1]).next_multiple_of(WIDTH_UNIT) };
            let (down, across) = (rows.div_ceil(height), columns.div_ceil(width));
            let tiles = if part == Part::Lower { down * (down + 1) / 2 } else { down * across };
            let shares = wanted.div_ceil(tiles).next_power_of_two().min(most_shares);
            // Half the wanted tasks will do, rather than smaller tiles.
            if tiles * shares >= wanted.min(self.tasks / 2) || height.max(width) <= 2 * HEIGHT_UNIT {
                return ([height, width], shares);
            }
            cuts[usize::from(width > height)] += 1;
        }
    }
}

fn cut<'a>(
    mut rest: MatMut<'a, f64>,
    [height, width]: [usize; 2],
    depths: Range<usize>,
    part: Part,
    tasks: &mut Vec<Task<'a>>,
) {
    for columns in pieces(0..rest.ncols(), width) {
        let strip;
        (strip, rest) = rest.split_at_col_mut(columns.len());
        for (rows, out) in strips(strip, height) {
            if part == Part::All || rows.start >= columns.start {
                let part = if rows == columns { part } else { Part::All };
                tasks.push(Task { out, rows, columns: columns.clone(), depths: depths.clone(), part });
            }
        }
    }
}
