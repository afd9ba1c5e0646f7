//! Rearranges bytes into the kernels' panels. Zero padding keeps the edges out of the kernels.

use std::ops::Range;

use super::operand::{Direction, Operand};
use crate::error::{Error, Result};
use crate::matrix::pieces;
use crate::memory::scratch;
use crate::simd::{Kernel, LANES, Line, vectorized};

/// Steps staged at a time for column vectors: few enough to stay in the first-level cache.
const STAGED_STEPS: usize = 8;

#[derive(Default)]
pub(crate) struct Packer {
    staged: Vec<u8>,
    panels: Vec<Line>,
}

/// Steps in each panel that holds this much depth.
pub(super) fn steps(kernel: &Kernel, depth: usize) -> usize {
    depth.div_ceil(kernel.pixels_per_word).next_multiple_of(STAGED_STEPS)
}

impl Packer {
    /// The panels of a block, one after another. Lanes past the last vector hold leftovers, whose
    /// products nobody reads.
    pub fn pack(
        &mut self,
        kernel: &Kernel,
        operand: &Operand,
        vectors: Range<usize>,
        depths: Range<usize>,
    ) -> Result<&[Line]> {
        let Some(bytes) = operand.data.images.bytes() else {
            return Err(Error::Invalid("an exact product needs 8-bit pixels in every block".into()));
        };
        let steps = steps(kernel, depths.len());
        let lanes = vectors.len().next_multiple_of(LANES);
        let panels = scratch(&mut self.panels, lanes / LANES * steps)?;
        let copy = |start: usize, run: &mut [u8]| run.copy_from_slice(&bytes[start..][..run.len()]);
        match operand.direction {
            Direction::Rows => {
                let stride = steps * kernel.pixels_per_word;
                let staged = scratch(&mut self.staged, LANES * stride)?;
                if depths.len() < stride {
                    staged.fill(0);
                }
                for (vectors, panel) in pieces(vectors, LANES).zip(panels.chunks_exact_mut(steps)) {
                    let is_whole = vectors.len() == LANES && depths.len() == stride;
                    if let Some((start, step)) = operand.in_place(vectors.start, &depths).filter(|_| is_whole) {
                        kernel.transpose(&bytes[start..], step, panel);
                    } else {
                        operand.copy_block(vectors, depths.clone(), staged, stride, copy);
                        kernel.transpose(staged, stride, panel);
                    }
                }
            }
            Direction::Columns => {
                let staged_depth = STAGED_STEPS * kernel.pixels_per_word;
                let staged = scratch(&mut self.staged, staged_depth * lanes)?;
                for (depths, step) in pieces(depths, staged_depth).zip((0..).step_by(STAGED_STEPS)) {
                    let is_whole = vectors.len() == lanes && depths.len() == staged_depth;
                    let (rows, stride) = if is_whole {
                        (&bytes[depths.start * operand.count() + vectors.start..], operand.count())
                    } else {
                        staged[depths.len() * lanes..].fill(0);
                        operand.copy_block(vectors.clone(), depths, staged, lanes, copy);
                        (&*staged, lanes)
                    };
                    match kernel.pixels_per_word {
                        2 => vectorized!(interleave::<2>(rows, stride, lanes, &mut panels[step..], steps)),
                        _ => vectorized!(interleave::<4>(rows, stride, lanes, &mut panels[step..], steps)),
                    }
                }
            }
        }
        Ok(panels)
    }
}

/// Joins every `PER_WORD` rows, which start `stride` apart, into one step of each panel.
#[inline(always)]
fn interleave<const PER_WORD: usize>(rows: &[u8], stride: usize, lanes: usize, panels: &mut [Line], steps: usize) {
    for step in 0..STAGED_STEPS {
        let rows: [&[[u8; LANES]]; PER_WORD] =
            std::array::from_fn(|row| rows[(step * PER_WORD + row) * stride..][..lanes].as_chunks().0);
        for panel in 0..lanes / LANES {
            let mut words = [0; LANES];
            for (at, row) in rows.iter().enumerate() {
                for (word, pixel) in words.iter_mut().zip(row[panel]) {
                    *word |= u32::from(pixel) << (32 / PER_WORD * at);
                }
            }
            panels[panel * steps + step] = Line(words);
        }
    }
}

/// Adds up each vector of a panel of four-byte words.
#[inline(always)]
pub(super) fn add_vector_sums(panel: &[Line], sums: &mut Line) {
    // Each 16-bit half takes two bytes a step, which is safe for 128 steps.
    const _: () = assert!(crate::simd::STEPS * 2 * 255 < 1 << 16);
    let mut halves = [0u32; LANES];
    for line in panel {
        for (half, word) in halves.iter_mut().zip(line.0) {
            *half += (word & 0x00ff_00ff) + ((word >> 8) & 0x00ff_00ff);
        }
        // Otherwise the optimiser vectorises across the lines, and gathers each lane's words.
        std::hint::black_box(());
    }
    for (sum, half) in sums.0.iter_mut().zip(std::hint::black_box(halves)) {
        *sum += (half & 0xffff) + (half >> 16);
    }
}
