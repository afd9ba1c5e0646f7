//! Counts of the pixels' codes in the cells of several grids.

use crate::error::Result;
use crate::memory::scratch;
use crate::simd::vectorized;

/// Pixels are counted once, in the pieces that all the grids' lines cut out together.
pub struct Pooling {
    /// The piece that each row, and each column, belongs to.
    pieces: [Vec<usize>; 2],
    across: usize,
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

impl Pooling {
    /// With `mirror`, an image and its mirror image are counted together. The right half of each
    /// grid would then repeat the left, so it is left out, and a middle column counts half.
    pub fn new((height, width): (usize, usize), grids: &[(usize, usize)], mirror: bool) -> Self {
        let (row_pieces, rows) = cut(height, grids.iter().map(|grid| grid.0));
        let (column_pieces, columns) = cut(width, grids.iter().map(|grid| grid.1));
        let mut cells = Vec::new();
        for (grid, &(down, across)) in grids.iter().enumerate() {
            let kept = if mirror { across.div_ceil(2) } else { across };
            for (row, column) in (0..down * kept).map(|cell| (cell / kept, cell % kept)) {
                let covers = |piece: &usize| {
                    rows[piece / columns.len()][grid] == row && columns[piece % columns.len()][grid] == column
                };
                let weight = if mirror && 2 * column + 1 == across { 0.5 } else { 1.0 };
                cells.push(((0..rows.len() * columns.len()).filter(covers).collect(), weight));
            }
        }
        Self { pieces: [row_pieces, column_pieces], across: columns.len(), cells, mirror }
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// `codes` are the image's and, at the same unmirrored positions, its mirror image's.
    pub(super) fn pool<T>(
        &self,
        codes: [&[u8]; 2],
        stride: usize,
        counts: &mut Vec<u32>,
        feature: impl Fn(f64) -> T,
        out: &mut [T],
    ) -> Result<()> {
        let bins = out.len() / self.cells.len();
        let [rows, columns] = &self.pieces;
        let counts = scratch(counts, (rows[rows.len() - 1] + 1) * self.across * bins)?;
        counts.fill(0);
        for ((row, plain), mirrored) in rows.iter().zip(codes[0].chunks(stride)).zip(codes[1].chunks(stride)) {
            let counts = &mut counts[row * self.across * bins..];
            for (((own, opposite), &plain), &mirrored) in
                columns.iter().zip(columns.iter().rev()).zip(plain).zip(mirrored)
            {
                counts[own * bins + usize::from(plain)] += 1;
                counts[opposite * bins + usize::from(mirrored)] += u32::from(self.mirror);
            }
        }
        vectorized!(for ((pieces, weight), out) in self.cells.iter().zip(out.chunks_exact_mut(bins)) {
            let mut totals = [0u32; 1 << super::MOST_BITS];
            for piece in pieces {
                totals.iter_mut().zip(&counts[piece * bins..][..bins]).for_each(|(total, count)| *total += count);
            }
            out.iter_mut().zip(totals).for_each(|(out, total)| *out = feature(f64::from(total) * weight));
        });
        Ok(())
    }
}
