//! Weighted sums of byte images, on the byte kernels: each weight is written as 48 bits of digits.
//!
//! A digit is as wide as a pixel is in the kernel's words: six of 8 bits, or three of 16. Pixels lie along the
//! lanes, so the digits' sums are joined lane by lane, straight into the result.

use bytemuck::{Zeroable, cast_slice_mut};
use faer::{MatMut, MatRef};

use super::Centred;
use super::digits::Rounding;
use super::packing::{Packer, add_vector_sums};
use crate::error::Result;
use crate::matrix::{contiguous, pieces, strips};
use crate::memory::zeroed;
use crate::simd::{Block, GROUP, Kernel, LANES, Line, STEPS, vectorized};
use crate::{threads, watch};

/// Pixels multiplied at once.
const WIDTH: usize = GROUP * LANES;
/// Pixels in a task.
const STRIP: usize = 6 * WIDTH;

/// The weights of up to 16 sums, one a lane.
struct Weights<const DIGITS: usize> {
    /// A panel for each digit, the lowest first, as deep as all the images.
    panels: Vec<Line>,
    /// What each sum's lowest digit is worth.
    units: [f64; LANES],
    /// Each sum's rounded weights, added up.
    totals: [f64; LANES],
}

/// Adds to each column of `out` the sum of the images, weighted by that column of `loadings`. They must be bytes.
pub fn add(kernel: Kernel, out: MatMut<f64>, data: Centred, loadings: MatRef<f64>) -> Result<()> {
    match kernel.pixels_per_word {
        2 => add_digits::<3, 2>(kernel, out, data, loadings),
        _ => add_digits::<6, 4>(kernel, out, data, loadings),
    }
}

fn add_digits<const DIGITS: usize, const PER_WORD: usize>(
    kernel: Kernel,
    out: MatMut<f64>,
    data: Centred,
    loadings: MatRef<f64>,
) -> Result<()> {
    // The sums are joined 16 bits of a weight at a time, which over a run of images must fit an `i32`.
    let largest_product = (1 << 15) * 257 / 256 * kernel.offset.max(255 - kernel.offset) as usize;
    let run = ((i32::MAX as usize / largest_product) / 32 * 32).min(STEPS * PER_WORD);
    let (count, sums) = loadings.shape();
    let mut all: Vec<_> = pieces(0..sums, LANES).map(|_| Weights::<DIGITS>::default()).collect();
    threads::for_each(all.iter_mut().zip(pieces(0..sums, LANES)), |(weights, columns)| {
        weights.cut::<PER_WORD>(loadings.get(.., columns), data.weights)
    })?;

    let size = data.images.size;
    let strip = size.div_ceil(size.div_ceil(STRIP).next_multiple_of(threads::count())).next_multiple_of(WIDTH);
    threads::for_each_with(strips(out, strip), |packer: &mut Packer, (pixels, mut out)| {
        let mut blocks = [[Block::zeroed(); GROUP]; DIGITS];
        for images in pieces(0..count, run) {
            let packed = packer.pack(&kernel, &data.by_pixel(), pixels.clone(), images.clone())?;
            let (stride, steps) =
                (packed.len() / pixels.len().div_ceil(LANES), images.start / PER_WORD..images.end.div_ceil(PER_WORD));
            // `biases` undo those of two byte digits. The kernel also takes `offset` from each pixel: the first
            // run's `levels` give that back, and take the mean.
            let (mut biases, mut levels) = ([Line::zeroed(); STRIP / LANES], [0.0; STRIP]);
            if PER_WORD == 4 {
                let taken = kernel.offset * (PER_WORD * steps.len()) as u32;
                vectorized!(for (panel, sums) in packed.chunks(stride).zip(&mut biases) {
                    add_vector_sums(panel, sums);
                });
                cast_slice_mut(&mut biases)
                    .iter_mut()
                    .for_each(|sum: &mut u32| *sum = taken.wrapping_sub(*sum).wrapping_mul(128 * 257));
            }
            if images.start == 0 {
                levels.fill(f64::from(kernel.offset));
                levels
                    .iter_mut()
                    .zip(data.mean.map_or(&[][..], |mean| &mean[pixels.clone()]))
                    .for_each(|(level, mean)| *level -= mean);
            }
            for (weights, columns) in all.iter().zip(pieces(0..sums, LANES)) {
                for (at, (group, own)) in packed.chunks(GROUP * stride).zip(pieces(0..pixels.len(), WIDTH)).enumerate()
                {
                    let out = out.as_mut().get_mut(own, columns.clone());
                    for (digits, blocks) in weights.panels.chunks_exact(count.div_ceil(PER_WORD)).zip(&mut blocks) {
                        kernel.multiply(
                            &digits[steps.clone()],
                            columns.len(),
                            group,
                            &mut blocks[..group.len() / stride],
                            false,
                        );
                    }
                    vectorized!(weights.join(&blocks, &biases.as_chunks().0[at], &levels.as_chunks().0[at], out));
                }
            }
            watch::advance(pixels.len() * images.len() * sums)?;
        }
        Ok(())
    })
}

impl<const DIGITS: usize> Default for Weights<DIGITS> {
    fn default() -> Self {
        Self { panels: Vec::new(), units: [0.0; LANES], totals: [0.0; LANES] }
    }
}

impl<const DIGITS: usize> Weights<DIGITS> {
    const BITS: usize = 48 / DIGITS;

    fn cut<const PER_WORD: usize>(&mut self, loadings: MatRef<f64>, factors: Option<&[f64]>) -> Result<()> {
        let steps = loadings.nrows().div_ceil(PER_WORD);
        let (mut rows, mut largest) = (zeroed::<[f64; LANES]>(steps, PER_WORD)?, [0.0f64; LANES]);
        for (lane, column) in loadings.col_iter().enumerate() {
            for (image, (row, loading)) in rows.iter_mut().zip(column.iter()).enumerate() {
                row[lane] = loading * factors.map_or(1.0, |factors| factors[image]);
            }
        }
        self.panels = zeroed(DIGITS, steps)?;
        vectorized!({
            for row in &rows {
                largest.iter_mut().zip(row).for_each(|(largest, weight)| *largest = largest.max(weight.abs()));
            }
            let roundings = largest.map(|largest| Rounding::new(largest, DIGITS, Self::BITS));
            self.units = roundings.map(|rounding| rounding.unit);
            for (step, rows) in rows.as_chunks::<PER_WORD>().0.iter().enumerate() {
                let mut words = [[0; LANES]; DIGITS];
                for (at, row) in rows.iter().enumerate() {
                    for lane in 0..LANES {
                        let (rounded, bits) = roundings[lane].apply(row[lane]);
                        self.totals[lane] += rounded;
                        for (place, words) in words.iter_mut().enumerate() {
                            words[lane] |=
                                ((bits >> (Self::BITS * place)) as u32 & ((1 << Self::BITS) - 1)) << (Self::BITS * at);
                        }
                    }
                }
                // The kernels read bytes as unsigned, so these keep their bias. They read 16 bits as signed.
                let signs = if PER_WORD == 2 { 0x8000_8000 } else { 0 };
                for (place, words) in words.iter().enumerate() {
                    self.panels[place * steps + step] = Line(words.map(|word| word ^ signs));
                }
            }
        });
        Ok(())
    }

    /// Adds the sums to `out`, from those of their digits. Each pixel also gains its level times
    /// the weights' total.
    #[inline(always)]
    fn join(&self, blocks: &[[Block; GROUP]; DIGITS], biases: &[Line; GROUP], levels: &[f64; WIDTH], out: MatMut<f64>) {
        for (lane, column) in out.col_iter_mut().enumerate().take(LANES) {
            let (total, unit) = (self.totals[lane], self.units[lane]);
            let (lines, rest) = contiguous(column).as_chunks_mut::<LANES>();
            let sum = |panel: usize, at: usize| {
                let third = |third: usize| {
                    let digit = |place: usize| blocks[DIGITS / 3 * third + place][panel][lane].0[at];
                    let sum = if DIGITS == 3 {
                        digit(0)
                    } else {
                        (digit(1) << 8).wrapping_add(digit(0)).wrapping_add(biases[panel].0[at])
                    };
                    f64::from(sum as i32)
                };
                ((third(2) * 65536.0 + third(1)) * 65536.0 + third(0) + levels[panel * LANES + at] * total) * unit
            };
            for (panel, line) in lines.iter_mut().enumerate() {
                let mut entries = *line;
                for at in 0..LANES {
                    entries[at] += sum(panel, at);
                }
                *line = entries;
            }
            rest.iter_mut().enumerate().for_each(|(at, entry)| *entry += sum(lines.len(), at));
        }
    }
}
