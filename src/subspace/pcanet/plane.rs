//! An image with a border of zeros, and its responses to filters in double precision.

use std::ops::Range;

use crate::error::Result;
use crate::memory::scratch;
use crate::simd::vectorized;

/// Positions and filters computed together; their sums fit the registers of AVX2.
pub(super) const LANES: usize = 8;
pub(super) const FILTERS: usize = 6;

/// Rows follow one another at the padded width, so a tap is a fixed offset and a convolution is one
/// long run. Its results in the border's columns are never read.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub height: usize,
    pub width: usize,
    pub patch: usize,
}

impl Layout {
    pub fn stride(self) -> usize {
        self.width + self.patch - 1
    }

    /// The length of a response.
    pub fn positions(self) -> usize {
        (self.height * self.stride()).next_multiple_of(LANES)
    }
}

/// Filters in groups. A group lists each tap's offset in a plane, and its filters' weights there.
pub(super) struct Bank {
    pub count: usize,
    groups: Vec<Vec<(usize, [f64; FILTERS])>>,
}

impl Bank {
    pub fn new(filters: &[f64], layout: Layout) -> Self {
        let (patch, taps) = (layout.patch, layout.patch * layout.patch);
        let group = |filters: &[f64]| {
            let weights = |tap| std::array::from_fn(|filter| filters.get(filter * taps + tap).copied().unwrap_or(0.0));
            (0..taps).map(|tap| (tap / patch * layout.stride() + tap % patch, weights(tap))).collect()
        };
        Self { count: filters.len() / taps, groups: filters.chunks(FILTERS * taps).map(group).collect() }
    }
}

#[derive(Default)]
pub(super) struct Plane {
    values: Vec<f64>,
    pub layout: Layout,
}

impl Plane {
    pub fn load(&mut self, rows: &[f64], row_stride: usize, layout: Layout) -> Result<()> {
        self.layout = layout;
        let Layout { height, width, patch } = layout;
        // Vector loops read a little past the last row.
        let len = layout.positions() + patch * layout.stride() + 32;
        // A plane serves one layout, so the border keeps the zeros that it was made with.
        let inside = &mut scratch(&mut self.values, len)?[patch / 2 * (layout.stride() + 1)..];
        for (line, row) in inside.chunks_mut(layout.stride()).zip(rows.chunks(row_stride)).take(height) {
            line[..width].copy_from_slice(&row[..width]);
        }
        Ok(())
    }

    /// The values from row `y` of the image on, starting with the border to its left.
    #[inline(always)]
    pub fn rows_from(&self, y: usize) -> &[f64] {
        &self.values[(y + self.layout.patch / 2) * self.layout.stride()..]
    }

    /// Each filter's response at these positions, one after another. Their number is a multiple of `LANES`.
    pub fn convolve<'a>(&self, bank: &Bank, positions: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<&'a [f64]> {
        let (values, len) = (&self.values[positions.start..], positions.len());
        let responses = scratch(buffer, bank.groups.len() * FILTERS * len)?;
        for (taps, responses) in bank.groups.iter().zip(responses.chunks_exact_mut(FILTERS * len)) {
            vectorized!(for start in (0..len).step_by(LANES) {
                let mut sums = [[0.0; LANES]; FILTERS];
                for (offset, weights) in taps {
                    let values: [f64; LANES] = values[start + offset..].as_chunks().0[0];
                    for filter in 0..FILTERS {
                        for lane in 0..LANES {
                            sums[filter][lane] += weights[filter] * values[lane];
                        }
                    }
                }
                for (filter, sums) in sums.iter().enumerate() {
                    responses[filter * len + start..][..LANES].copy_from_slice(sums);
                }
            });
        }
        Ok(&responses[..bank.count * len])
    }
}
