//! The scatter of all patches of some planes.
//!
//! Its entry for two taps is the sum of each pixel's product with the pixel at their lag. Pairs of taps
//! with one lag differ only in the rows and columns that they miss at the edges, so each lag is multiplied once.

use std::ops::Range;

use super::plane::{Layout, Plane};
use crate::error::Result;
use crate::matrix::{Matrix, zeros};
use crate::memory::zeroed;
use crate::products::vectors::sum_pairs;
use crate::simd::vectorized;

/// Columns summed together.
const RUN: usize = 32;

pub(super) struct LagSums {
    layout: Layout,
    /// Runs of rows that every tap sees whole or not at all.
    bands: Vec<Range<usize>>,
    /// For each lag down, lag across, band and column.
    sums: Vec<[f64; RUN]>,
}

impl LagSums {
    pub fn new(layout: Layout) -> Result<Self> {
        let Layout { height, width, patch } = layout;
        let cuts: Vec<_> = (0..=height).filter(|&y| y.min(height - y) <= patch / 2).collect();
        let bands: Vec<_> = cuts.array_windows().map(|&[start, end]| start..end).collect();
        Ok(Self { layout, sums: zeroed(patch * (2 * patch - 1), bands.len() * width.div_ceil(RUN))?, bands })
    }

    pub fn add(&mut self, plane: &Plane) {
        let Layout { height, width, patch } = self.layout;
        let (stride, values) = (self.layout.stride(), &plane.rows_from(0)[patch / 2..]);
        let runs = width.div_ceil(RUN);
        let lags = self.sums.chunks_exact_mut(self.bands.len() * runs).enumerate();
        // A lag to the left within one row is a lag to the right, seen from the other tap.
        vectorized!(for (lag, sums) in lags.skip(patch - 1) {
            let down = lag / (2 * patch - 1);
            let offset = down * stride + lag % (2 * patch - 1) - (patch - 1);
            for (band, sums) in self.bands.iter().zip(sums.chunks_exact_mut(runs)) {
                for (run, stored) in sums.iter_mut().enumerate() {
                    let mut sums = *stored;
                    for y in band.start..band.end.min(height.saturating_sub(down)) {
                        let values = &values[y * stride + run * RUN..];
                        for ((sum, value), other) in sums.iter_mut().zip(&values[..RUN]).zip(&values[offset..][..RUN]) {
                            *sum += value * other;
                        }
                    }
                    *stored = sums;
                }
            }
        });
    }

    /// The lower triangle.
    pub fn scatter(&self) -> Result<Matrix> {
        let Layout { height, width, patch } = self.layout;
        let seen = |tap: usize, length: usize| {
            tap.saturating_sub(patch / 2).min(length)..(length + tap).saturating_sub(patch / 2).min(length)
        };
        let (mut scatter, runs) = (zeros(patch * patch, patch * patch)?, width.div_ceil(RUN));
        vectorized!(for first in 0..patch * patch {
            let (rows, columns) = (seen(first / patch, height), seen(first % patch, width));
            for second in first..patch * patch {
                let lag =
                    (second / patch - first / patch) * (2 * patch - 1) + patch - 1 + second % patch - first % patch;
                for (band, sums) in self.bands.iter().zip(self.sums[lag * self.bands.len() * runs..].chunks(runs)) {
                    if rows.contains(&band.start) {
                        let sums = &sums.as_flattened()[columns.clone()];
                        scatter[(second, first)] += sum_pairs(sums, sums, |sum, _| sum);
                    }
                }
            }
        });
        Ok(scatter)
    }
}
