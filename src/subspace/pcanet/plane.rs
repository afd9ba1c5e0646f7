//! An image with a border of zeros, and its patches.

use std::ops::Range;

use faer::MatRef;

use crate::error::Result;
use crate::memory::{padded_lines, scratch};
use crate::simd::vectorized;

/// Positions and filters computed together; their sums fit the registers of AVX2.
const LANES: usize = 8;
const FILTERS: usize = 6;

/// Rows follow one another at the padded width, so a tap is a fixed offset and a convolution is one
/// long run. Its results in the border's columns are never read.
#[derive(Default)]
pub(super) struct Plane {
    values: Vec<f64>,
    shape: (usize, usize),
    patch: usize,
}

impl Plane {
    pub fn stride(&self) -> usize {
        self.shape.1 + self.patch - 1
    }

    /// The length of a response.
    pub fn positions(&self) -> usize {
        (self.shape.0 * self.stride()).next_multiple_of(LANES)
    }

    pub fn load(&mut self, rows: &[f64], row_stride: usize, shape: (usize, usize), patch: usize) -> Result<()> {
        (self.shape, self.patch) = (shape, patch);
        let (stride, len) = (self.stride(), self.positions() + patch * self.stride());
        // A plane serves one shape, so the border keeps the zeros that it was made with.
        let inside = &mut scratch(&mut self.values, len)?[patch / 2 * (stride + 1)..];
        for (line, row) in inside.chunks_mut(stride).zip(rows.chunks(row_stride)).take(shape.0) {
            line[..shape.1].copy_from_slice(&row[..shape.1]);
        }
        Ok(())
    }

    fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.patch * self.patch).map(|tap| tap / self.patch * self.stride() + tap % self.patch)
    }

    /// The patches around the pixels of some rows, one a row.
    pub fn patches<'a>(&self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<MatRef<'a, f64>> {
        let (width, taps) = (self.shape.1, self.patch * self.patch);
        let (values, stride) = padded_lines(buffer, rows.len() * width, taps)?;
        for (column, offset) in values.chunks_exact_mut(stride).zip(self.offsets()) {
            for (run, row) in column.chunks_exact_mut(width).zip(rows.clone()) {
                run.copy_from_slice(&self.values[offset + row * self.stride()..][..width]);
            }
        }
        Ok(MatRef::from_column_major_slice_with_stride(values, rows.len() * width, taps, stride))
    }

    /// Each filter's response, one after another.
    pub fn convolve<'a>(&self, filters: &[f64], buffer: &'a mut Vec<f64>) -> Result<&'a [f64]> {
        let (taps, positions) = (self.patch * self.patch, self.positions());
        let count = filters.len() / taps;
        let responses = scratch(buffer, count.next_multiple_of(FILTERS) * positions)?;
        for (filters, responses) in filters.chunks(FILTERS * taps).zip(responses.chunks_exact_mut(FILTERS * positions))
        {
            let weights =
                |tap: usize| std::array::from_fn(|filter| filters.get(filter * taps + tap).copied().unwrap_or(0.0));
            let taps: Vec<(usize, [f64; FILTERS])> = self.offsets().zip((0..taps).map(weights)).collect();
            vectorized!(for start in (0..positions).step_by(LANES) {
                let mut sums = [[0.0; LANES]; FILTERS];
                for (offset, weights) in &taps {
                    let values: [f64; LANES] = self.values[start + offset..].as_chunks().0[0];
                    for filter in 0..FILTERS {
                        for lane in 0..LANES {
                            sums[filter][lane] += weights[filter] * values[lane];
                        }
                    }
                }
                for (filter, sums) in sums.iter().enumerate() {
                    responses[filter * positions + start..][..LANES].copy_from_slice(sums);
                }
            });
        }
        Ok(&responses[..count * positions])
    }
}
