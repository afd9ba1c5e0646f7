//! Vectors rounded to a grid of bytes, whose distances the byte kernels give exactly.

use bytemuck::Zeroable;

use crate::error::Result;
use crate::images::Images;
use crate::matrix::pieces;
use crate::products::vectors::{TO_LOW_BITS, dot, sum_pairs};
use crate::products::{Centred, Packer};
use crate::simd::{Block, GROUP, Kernel, LANES, Line, vectorized};

/// Squared distances of this many bytes fit an `i32`.
pub(super) const LONGEST: usize = 1 << 15;
/// The byte that stands for zero.
const ZERO: f64 = 128.0;

/// A vector on the grid, in steps.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    /// How far rounding moved it.
    pub shift: f64,
    /// Its squared length, and the sum of its coordinates.
    pub square: f64,
    pub sum: f64,
}

/// Rounds coordinates, given in steps of the grid.
#[inline(always)]
pub(super) fn round(steps: &[f64], rounded: &mut [f64], bytes: &mut [u8]) -> Point {
    const SHIFT: f64 = TO_LOW_BITS + ZERO;
    for ((rounded, byte), step) in rounded.iter_mut().zip(bytes).zip(steps) {
        let shifted = step.clamp(-ZERO, ZERO - 1.0) + SHIFT;
        (*rounded, *byte) = (shifted - SHIFT, shifted.to_bits() as u8);
    }
    let shift = sum_pairs(steps, rounded, |a, b| (a - b) * (a - b)).sqrt();
    Point { shift, square: dot(rounded, rounded), sum: sum_pairs(rounded, rounded, |value, _| value) }
}

impl Point {
    /// Its own terms in [`Rounded::add_squared_distances`]: as a gallery vector, and as a query.
    #[inline(always)]
    pub fn terms(self, kernel: &Kernel, size: usize) -> [i32; 2] {
        let Self { square, sum, .. } = self;
        let unsigned_sum = sum + ZERO * size as f64;
        let terms = [square + 2.0 * ZERO * sum, square + 2.0 * (ZERO - f64::from(kernel.offset)) * unsigned_sum];
        terms.map(|term| term as i64 as i32)
    }
}

#[derive(Default)]
pub(super) struct Rounded {
    pub bytes: Vec<u8>,
    pub terms: [Vec<i32>; 2],
    packer: Packer,
    panels: Vec<Line>,
}

impl Rounded {
    /// Call this when `bytes` and `terms` are filled.
    pub fn pack(&mut self, kernel: &Kernel, size: usize) -> Result<()> {
        let (count, bytes) = (self.terms[0].len(), &self.bytes);
        let operand = Centred::from(Images::new(bytes, size)).by_image();
        self.panels.clear();
        self.panels.extend_from_slice(self.packer.pack(kernel, &operand, 0..count, 0..size)?);
        self.terms.iter_mut().for_each(|terms| terms.resize(count.next_multiple_of(LANES), 0));
        Ok(())
    }

    /// Adds the squared distances from the queries of one panel, each to its own run of `stride` in `out`.
    #[inline(always)]
    pub fn add_squared_distances(&self, kernel: &Kernel, queries: &Self, panel: usize, out: &mut [f32], stride: usize) {
        let terms = self.terms[0].as_chunks::<LANES>().0;
        let steps = self.panels.len() / terms.len();
        let mut blocks = [Block::zeroed(); GROUP];
        for group in pieces(0..terms.len(), GROUP) {
            let sums = &mut blocks[..group.len()];
            kernel.multiply(
                &queries.panels[panel * steps..][..steps],
                LANES,
                &self.panels[group.start * steps..group.end * steps],
                sums,
                false,
            );
            vectorized!(for (block, at) in sums.iter().zip(group) {
                for ((line, out), own) in
                    block.iter().zip(out.chunks_exact_mut(stride)).zip(&queries.terms[1][panel * LANES..])
                {
                    let (out, terms) = (&mut out.as_chunks_mut::<LANES>().0[at], terms[at]);
                    *out = std::array::from_fn(|lane| {
                        out[lane]
                            + terms[lane].wrapping_add(*own).wrapping_sub(line.0[lane].wrapping_mul(2) as i32) as f32
                    });
                }
            });
        }
    }
}
