//! Bytes times floats, on the byte kernels: each float is written as a few digits.
//!
//! A digit is as wide as a pixel is in the kernel's words, 8 bits or 16. The pixels' vectors lie along the lanes, so
//! the digits' sums are joined lane by lane, straight into the result.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use faer::{MatMut, MatRef};

use super::packing::{Packer, add_vector_sums};
use super::vectors::{TO_LOW_BITS, largest_magnitude};
use super::{Direction, Operand};
use crate::error::Result;
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::{contiguous, pieces, strips};
use crate::memory::{scratch, zeroed};
use crate::simd::{Block, GROUP, Kernel, LANES, Line, STEPS, prefetch, vectorized};
use crate::{threads, watch};

/// As good as a sum in `f64`.
pub const MOST_BITS: usize = 48;
/// Vectors of pixels that are multiplied at once, and the most in a task.
const WIDTH: usize = GROUP * LANES;
const STRIP: usize = 16 * WIDTH;
/// The bias of two byte digits together, which is also their largest magnitude.
const PAIR_BIAS: u32 = 0x8080;
/// Weights that are cut at a time, in the first-level cache.
const PIECE: usize = 128;

/// Up to 16 vectors of floats, one a lane.
struct Weights<'a> {
    /// A panel for each digit, the lowest first, as deep as the vectors.
    panels: &'a mut [Line],
    /// What each vector's lowest digit is worth.
    units: [f64; LANES],
    /// In that unit: each rounded vector's sum, and its product with the mean if that runs along it.
    totals: [f64; LANES],
    of_mean: [f64; LANES],
}

/// Adds to `out[(i, j)]` the product of vector `i` of `pixels`, which must be bytes and lose their mean, with vector
/// `j` of `weights`, rounded to at least `bits` bits of its largest entry. The operand's own weights are ignored.
pub fn add_product(kernel: Kernel, out: MatMut<f64>, pixels: &Operand, weights: Images, bits: usize) -> Result<()> {
    let add = match (kernel.pixels_per_word, bits.min(MOST_BITS).div_ceil(8)) {
        (2, ..=2) => add_digits::<1, 2>,
        (2, ..=4) => add_digits::<2, 2>,
        (2, _) => add_digits::<3, 2>,
        (_, ..=1) => add_digits::<1, 4>,
        (_, 2) => add_digits::<2, 4>,
        (_, 3) => add_digits::<3, 4>,
        (_, 4) => add_digits::<4, 4>,
        (_, 5) => add_digits::<5, 4>,
        _ => add_digits::<6, 4>,
    };
    add(kernel, out, pixels, weights)
}

fn add_digits<const DIGITS: usize, const PER_WORD: usize>(
    kernel: Kernel,
    out: MatMut<f64>,
    pixels: &Operand,
    weights: Images,
) -> Result<()> {
    let (along, across) = match pixels.direction {
        Direction::Rows => (pixels.data.mean, None),
        Direction::Columns => (None, pixels.data.mean),
    };
    let blank = |panels| Weights { panels, units: [0.0; LANES], totals: [0.0; LANES], of_mean: [0.0; LANES] };
    let lines = DIGITS * weights.size.div_ceil(PER_WORD);
    let mut panels = zeroed(weights.count.div_ceil(LANES), lines)?;
    let mut all: Vec<_> = panels.chunks_mut(lines.max(1)).map(blank).collect();
    threads::for_each(all.iter_mut().zip(pieces(0..weights.count, LANES)), |(own, columns)| {
        with_pixels!(weights.slice(columns).pixels, values => own.cut::<_, DIGITS, PER_WORD>(values, weights.size, along));
        Ok(())
    })?;

    // Long strips read the memory best, but their results must stay in the cache.
    let (count, longest) = (pixels.count(), if weights.count <= 2 * LANES { STRIP } else { STRIP / 2 });
    let strip = count.div_ceil(count.div_ceil(longest).next_multiple_of(threads::count())).next_multiple_of(LANES);
    threads::for_each_with(strips(out, strip), |(packer, buffer): &mut (Packer, Vec<f64>), (vectors, mut out)| {
        // The kernel takes `offset` from each pixel. The first run gives that back, and takes the mean.
        let mut levels = [f64::from(kernel.offset); STRIP];
        let mean = across.map_or(&[][..], |mean| &mean[vectors.clone()]);
        levels.iter_mut().zip(mean).for_each(|(level, mean)| *level -= mean);
        let strip = Strip { kernel, pixels, vectors, levels };
        if out.row_stride() == 1 {
            return strip.add::<DIGITS, PER_WORD>(&all, packer, out);
        }
        let values = scratch(buffer, out.nrows() * out.ncols())?;
        values.fill(0.0);
        strip.add::<DIGITS, PER_WORD>(
            &all,
            packer,
            MatMut::from_column_major_slice_mut(values, out.nrows(), out.ncols()),
        )?;
        out += MatRef::from_column_major_slice(values, out.nrows(), out.ncols());
        Ok(())
    })
}

/// One task's vectors of pixels.
struct Strip<'a> {
    kernel: Kernel,
    pixels: &'a Operand<'a>,
    vectors: Range<usize>,
    /// What each one's pixels gain.
    levels: [f64; STRIP],
}

impl Strip<'_> {
    fn add<const DIGITS: usize, const PER_WORD: usize>(
        &self,
        all: &[Weights],
        packer: &mut Packer,
        mut out: MatMut<f64>,
    ) -> Result<()> {
        let Self { kernel, pixels, vectors, .. } = self;
        // The sums are joined 16 bits of a weight at a time, which over a run must fit an `i32`.
        let largest_product = (PAIR_BIAS * kernel.offset.max(255 - kernel.offset)) as usize;
        let (depth, run) = (pixels.depth(), ((i32::MAX as usize / largest_product) / 64 * 64).min(STEPS * PER_WORD));
        let (mut blocks, groups) = ([[Block::zeroed(); GROUP]; DIGITS], vectors.len().div_ceil(WIDTH));
        for depths in pieces(0..depth, run) {
            let packed = packer.pack(kernel, pixels, vectors.clone(), depths.clone())?;
            let stride = packed.len() / vectors.len().div_ceil(LANES);
            let steps = depths.start / PER_WORD..depths.end.div_ceil(PER_WORD);
            let shortfalls = shortfalls(kernel, packed, stride, steps.len());
            // The next run arrives, a part at a time, while this one is multiplied.
            let mut next = pixels.lines(vectors.clone(), depths.end..depth.min(depths.end + run));
            let per_product = next.len().div_ceil((all.len() * groups * DIGITS).max(1));
            for (at, (group, own)) in packed.chunks(GROUP * stride).zip(pieces(0..vectors.len(), WIDTH)).enumerate() {
                for (weights, columns) in all.iter().zip(pieces(0..out.ncols(), LANES)) {
                    for (digits, blocks) in weights.panels.chunks_exact(depth.div_ceil(PER_WORD)).zip(&mut blocks) {
                        next.by_ref().take(per_product).for_each(prefetch);
                        let share = steps.len().div_ceil(groups);
                        prefetch(digits.get(steps.end + at * share..steps.end + (at + 1) * share).unwrap_or_default());
                        let blocks = &mut blocks[..group.len() / stride];
                        kernel.multiply(&digits[steps.clone()], columns.len(), group, blocks, false);
                    }
                    let levels = (depths.start == 0).then(|| &self.levels.as_chunks().0[at]);
                    let (shortfalls, out) =
                        (&shortfalls.as_chunks().0[at], out.as_mut().get_mut(own.clone(), columns.clone()));
                    vectorized!(weights.join::<DIGITS, PER_WORD>(&blocks, shortfalls, levels, out));
                }
            }
            watch::advance(vectors.len() * depths.len() * out.ncols())?;
        }
        Ok(())
    }
}

/// For each vector of pixels, minus its sum as the kernel sees it. That times a digit's bias undoes the bias.
fn shortfalls(kernel: &Kernel, panels: &[Line], stride: usize, steps: usize) -> [Line; STRIP / LANES] {
    let mut sums = [Line::zeroed(); STRIP / LANES];
    if kernel.pixels_per_word == 4 {
        vectorized!(for (panel, sums) in panels.chunks(stride).zip(&mut sums) {
            add_vector_sums(panel, sums);
        });
        let taken = kernel.offset * 4 * steps as u32;
        cast_slice_mut::<_, u32>(&mut sums).iter_mut().for_each(|sum| *sum = taken.wrapping_sub(*sum));
    }
    sums
}

impl Weights<'_> {
    fn cut<P: Pixel, const DIGITS: usize, const PER_WORD: usize>(
        &mut self,
        vectors: &[P],
        depth: usize,
        mean: Option<&[f64]>,
    ) {
        let (bits, steps) = (32 / PER_WORD, depth.div_ceil(PER_WORD));
        // With half its range added to each digit, the low bits of the sum are the digits side by side.
        let shift = TO_LOW_BITS + (1..=DIGITS).map(|place| 1u64 << (bits * place - 1)).sum::<u64>() as f64;
        // The kernels read bytes as unsigned, so these keep their bias. They read 16 bits as signed.
        let signs = if PER_WORD == 2 { 0x8000_8000 } else { 0 };
        vectorized!({
            let mut per_unit = [0.0; LANES];
            for (lane, vector) in vectors.chunks_exact(depth).enumerate() {
                // Unlike `max`, this keeps a NaN, which the results then show.
                self.units[lane] =
                    largest_magnitude(vector) / (127u64 << (DIGITS * bits - 8)) as f64 + f64::MIN_POSITIVE;
                per_unit[lane] = 1.0 / self.units[lane];
            }
            let (mut rows, mut totals, mut of_mean) = ([[0.0; LANES]; PIECE], [0.0; LANES], [0.0; LANES]);
            for depths in pieces(0..depth, PIECE) {
                for (lane, vector) in vectors.chunks_exact(depth).enumerate() {
                    rows.iter_mut().zip(&vector[depths.clone()]).for_each(|(row, weight)| row[lane] = weight.wide());
                }
                rows[depths.len()..].fill([0.0; LANES]);
                let own_steps = depths.start / PER_WORD..depths.end.div_ceil(PER_WORD);
                for (step, rows) in own_steps.zip(rows.as_chunks::<PER_WORD>().0) {
                    let mut words = [[0; LANES]; DIGITS];
                    for (at, row) in rows.iter().enumerate() {
                        let level = mean.and_then(|mean| mean.get(step * PER_WORD + at)).copied().unwrap_or(0.0);
                        for lane in 0..LANES {
                            let shifted = row[lane] * per_unit[lane] + shift;
                            totals[lane] += shifted - shift;
                            of_mean[lane] += (shifted - shift) * level;
                            for (place, words) in words.iter_mut().enumerate() {
                                let digit = (shifted.to_bits() >> (bits * place)) as u32 & ((1 << bits) - 1);
                                words[lane] |= digit << (bits * at);
                            }
                        }
                    }
                    for (place, words) in words.iter().enumerate() {
                        self.panels[place * steps + step] = Line(words.map(|word| word ^ signs));
                    }
                }
            }
            (self.totals, self.of_mean) = (totals, of_mean);
        });
    }

    /// Adds the products to `out`, from those of their digits. With `levels`, it also adds what is due only once.
    #[inline(always)]
    fn join<const DIGITS: usize, const PER_WORD: usize>(
        &self,
        blocks: &[[Block; GROUP]; DIGITS],
        shortfalls: &[Line; GROUP],
        levels: Option<&[f64; WIDTH]>,
        out: MatMut<f64>,
    ) {
        let (once, levels) = levels.map_or((0.0, &[0.0; WIDTH]), |levels| (1.0, levels));
        let biases = shortfalls.map(|line| line.0.map(|shortfall| shortfall.wrapping_mul(PAIR_BIAS)));
        for (lane, column) in out.col_iter_mut().enumerate().take(LANES) {
            let (total, of_mean, unit) = (self.totals[lane], once * self.of_mean[lane], self.units[lane]);
            let (lines, rest) = contiguous(column).as_chunks_mut::<LANES>();
            let sum = |panel: usize, at: usize| {
                let digit = |place: usize| blocks[place][panel][lane].0[at];
                let mut whole = 0.0;
                for part in 0..DIGITS * 2 / PER_WORD {
                    let high = DIGITS - 1 - part * PER_WORD / 2;
                    let pair = || (digit(high) << 8).wrapping_add(digit(high - 1)).wrapping_add(biases[panel][at]);
                    let sum = f64::from(if PER_WORD == 2 { digit(high) } else { pair() } as i32);
                    whole = if part == 0 { sum } else { 65536.0 * whole + sum };
                }
                if PER_WORD == 4 && DIGITS % 2 == 1 {
                    whole = 256.0 * whole + f64::from(digit(0).wrapping_add(shortfalls[panel].0[at] << 7) as i32);
                }
                (whole + (levels[panel * LANES + at] * total - of_mean)) * unit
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
