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
use crate::images::Images;
use crate::matrix::{contiguous, pieces, strips};
use crate::memory::zeroed;
use crate::simd::{Block, GROUP, Kernel, LANES, Line, STEPS, vectorized};
use crate::{threads, watch};

/// Pixels multiplied at once.
const WIDTH: usize = GROUP * LANES;
/// Pixels in a task.
const STRIP: usize = 6 * WIDTH;
/// The bias of two byte digits together, which is also their largest magnitude.
const PAIR_BIAS: u32 = 0x8080;

/// The weights of up to 16 sums, one a lane.
struct Weights<const DIGITS: usize> {
    /// A panel for each digit, the lowest first, as deep as all the images.
    panels: Vec<Line>,
    /// What each sum's lowest digit is worth.
    units: [f64; LANES],
    /// Each sum's rounded weights, added up.
    totals: [f64; LANES],
}

/// Adds to each column of `out` the sum of the images less the mean, weighted by that column of `loadings`.
/// The images must be bytes.
pub fn add(
    kernel: Kernel,
    out: MatMut<f64>,
    images: Images,
    mean: Option<&[f64]>,
    loadings: MatRef<f64>,
) -> Result<()> {
    let data = Centred { images, mean, weights: None };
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
    let largest_product = (PAIR_BIAS * kernel.offset.max(255 - kernel.offset)) as usize;
    let run = ((i32::MAX as usize / largest_product) / 32 * 32).min(STEPS * PER_WORD);
    let (count, sums) = loadings.shape();
    let mut all: Vec<_> = pieces(0..sums, LANES).map(|_| Weights::<DIGITS>::default()).collect();
    threads::for_each(all.iter_mut().zip(pieces(0..sums, LANES)), |(weights, columns)| {
        weights.cut::<PER_WORD>(loadings.get(.., columns))
    })?;

    let size = data.images.size;
    let strip = size.div_ceil(size.div_ceil(STRIP).next_multiple_of(threads::count())).next_multiple_of(WIDTH);
    threads::for_each_with(strips(out, strip), |packer: &mut Packer, (pixels, mut out)| {
        let mut blocks = [[Block::zeroed(); GROUP]; DIGITS];
        for images in pieces(0..count, run) {
            let packed = packer.pack(&kernel, &data.by_pixel(), pixels.clone(), images.clone())?;
            let stride = packed.len() / pixels.len().div_ceil(LANES);
            let steps = images.start / PER_WORD..images.end.div_ceil(PER_WORD);
            let biases = biases(&kernel, packed, stride, steps.len());
            // The kernel takes `offset` from each pixel. The first run gives that back, and takes the mean.
            let mut levels = [0.0; STRIP];
            if images.start == 0 {
                levels.fill(f64::from(kernel.offset));
                let mean = data.mean.map_or(&[][..], |mean| &mean[pixels.clone()]);
                levels.iter_mut().zip(mean).for_each(|(level, mean)| *level -= mean);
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

/// For each pixel, what undoes the biases of two neighbouring byte digits over so many steps.
fn biases(kernel: &Kernel, panels: &[Line], stride: usize, steps: usize) -> [Line; STRIP / LANES] {
    let mut biases = [Line::zeroed(); STRIP / LANES];
    if kernel.pixels_per_word == 4 {
        vectorized!(for (panel, sums) in panels.chunks(stride).zip(&mut biases) {
            add_vector_sums(panel, sums);
        });
        let taken = kernel.offset * 4 * steps as u32;
        for sum in cast_slice_mut::<_, u32>(&mut biases) {
            *sum = taken.wrapping_sub(*sum).wrapping_mul(PAIR_BIAS);
        }
    }
    biases
}

impl<const DIGITS: usize> Default for Weights<DIGITS> {
    fn default() -> Self {
        Self { panels: Vec::new(), units: [0.0; LANES], totals: [0.0; LANES] }
    }
}

impl<const DIGITS: usize> Weights<DIGITS> {
    const BITS: usize = 48 / DIGITS;

    fn cut<const PER_WORD: usize>(&mut self, loadings: MatRef<f64>) -> Result<()> {
        let steps = loadings.nrows().div_ceil(PER_WORD);
        let (mut rows, mut largest) = (zeroed::<[f64; LANES]>(steps, PER_WORD)?, [0.0f64; LANES]);
        for (lane, column) in loadings.col_iter().enumerate() {
            rows.iter_mut().zip(column.iter()).for_each(|(row, &loading)| row[lane] = loading);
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

    /// Adds the sums to `out`, from those of their digits. Each pixel also gains its level times the weights' total.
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
                for (at, entry) in entries.iter_mut().enumerate() {
                    *entry += sum(panel, at);
                }
                *line = entries;
            }
            rest.iter_mut().enumerate().for_each(|(at, entry)| *entry += sum(lines.len(), at));
        }
    }
}
