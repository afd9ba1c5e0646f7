//! Counts of the pixels' codes in the cells of several grids.

use std::ops::Range;

use crate::error::Result;
use crate::memory::scratch;
use crate::simd::vectorized;

/// A count for every byte, so that a code needs no range check.
pub(super) type Histogram = [u32; 1 << super::MOST_BITS];

/// Pixels are counted once, in the pieces that all the grids' lines cut out together.
pub struct Pooling {
    /// The piece that each row belongs to.
    rows: Vec<usize>,
    /// Each piece's columns, and those that a mirror puts there.
    columns: Vec<[Range<usize>; 2]>,
    /// For each cell: the pieces that it covers, and their weight.
    cells: Vec<(Vec<usize>, f64)>,
    mirror: bool,
}

/// The piece of each position along an axis, and each piece's cell in every grid.
fn cut(length: usize, divisions: impl Iterator<Item = usize> + Clone) -> (Vec<usize>, Vec<Vec<usize>>) {
    let mut pieces: Vec<Vec<usize>> = Vec::new();
    let piece_of = |position: usize| {
        let cells: Vec<usize> = divisions.clone().map(|count| position * count / length).collect();
        if pieces.last() != Some(&cells) {
            pieces.push(cells);
        }
        pieces.len() - 1
    };
    ((0..length).map(piece_of).collect(), pieces)
}

/// With `mirror`, an image and its mirror image are counted together. The right half of a
/// grid would then repeat the left, so it is left out, and a middle column counts half.
pub fn kept_cells((down, across): (usize, usize), mirror: bool) -> impl ExactSizeIterator<Item = (usize, usize)> {
    let kept = if mirror { across.div_ceil(2) } else { across };
    (0..down * kept).map(move |cell| (cell / kept, cell % kept))
}

impl Pooling {
    pub fn new((height, width): (usize, usize), grids: &[(usize, usize)], mirror: bool) -> Self {
        let (row_pieces, rows) = cut(height, grids.iter().map(|grid| grid.0));
        let (column_pieces, columns) = cut(width, grids.iter().map(|grid| grid.1));
        let mut cells = Vec::new();
        for (grid, &(down, across)) in grids.iter().enumerate() {
            for (row, column) in kept_cells((down, across), mirror) {
                let covers = |piece: &usize| {
                    rows[piece / columns.len()][grid] == row && columns[piece % columns.len()][grid] == column
                };
                let weight = if mirror && 2 * column + 1 == across { 0.5 } else { 1.0 };
                cells.push(((0..rows.len() * columns.len()).filter(covers).collect(), weight));
            }
        }
        let run = |piece| {
            let [start, end] = [piece, piece + 1].map(|piece| column_pieces.partition_point(|&own| own < piece));
            [start..end, width - end..width - start]
        };
        Self { rows: row_pieces, columns: (0..columns.len()).map(run).collect(), cells, mirror }
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// `codes` are the image's and, at the same unmirrored positions, its mirror image's.
    pub(super) fn pool<T>(
        &self,
        codes: [&[u8]; 2],
        stride: usize,
        counts: &mut Vec<Histogram>,
        feature: impl Fn(f64) -> T,
        out: &mut [T],
    ) -> Result<()> {
        let bins = out.len() / self.cells.len();
        let rows = &self.rows;
        let counts = scratch(counts, (rows[rows.len() - 1] + 1) * self.columns.len())?;
        counts.iter_mut().for_each(|piece| piece[..bins].fill(0));
        for (side, codes) in codes.iter().enumerate().take(1 + usize::from(self.mirror)) {
            for (row, codes) in rows.iter().zip(codes.chunks(stride)) {
                for (counts, runs) in counts[row * self.columns.len()..].iter_mut().zip(&self.columns) {
                    codes[runs[side].clone()].iter().for_each(|&code| counts[usize::from(code)] += 1);
                }
            }
        }
        vectorized!(for ((pieces, weight), out) in self.cells.iter().zip(out.chunks_exact_mut(bins)) {
            let mut totals: Histogram = [0; _];
            for piece in pieces {
                totals.iter_mut().zip(&counts[*piece][..bins]).for_each(|(total, count)| *total += count);
            }
            out.iter_mut().zip(totals).for_each(|(out, total)| *out = feature(f64::from(total) * weight));
        });
        Ok(())
    }
}
