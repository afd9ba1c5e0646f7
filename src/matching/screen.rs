//! Lower bounds on distances, from cheap copies of the vectors. They only ever rule candidates out; what
//! they let through is measured exactly.
//!
//! A copy has single-precision coordinates, or bytes for all but a few that reach far. Two vectors are at
//! least as far apart as their copies, less the distance of each from its own copy.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef};

use super::distance::{Metric, inverse_length};
use super::grid::{self, Rounded};
use crate::error::Result;
use crate::images::Images;
use crate::matrix::{Matrix, view, zeros};
use crate::memory::{padded_lines, scratch};
use crate::products::float::serial;
use crate::products::vectors::dot;
use crate::products::{Centred, Part};
use crate::simd::{Kernel, LANES, vectorized};

/// Gallery vectors screened at a time: their terms with some queries stay in the cache.
pub(super) const MOST_KNOWN: usize = 64 * WORDS;
pub(super) const WORDS: usize = 3;
/// Gallery vectors from which the origin and the grid are chosen.
const SAMPLE: usize = 256;
/// With fewer queries, gallery vectors or coordinates, rounding to bytes costs more than it saves.
const FEWEST_QUERIES: usize = 64;
const FEWEST_KNOWN: usize = 1400;
const SHORTEST: usize = 32;
/// Covers the rounding of every single-precision step after the products.
const MARGIN: f64 = 1.0 + 1e-5;

/// How vectors are copied. Any choice is right; a good one keeps the bounds tight.
#[derive(Clone)]
pub(super) struct Frame {
    metric: Metric,
    origin: Vec<f64>,
    /// The unit of a copy: one step of the grid.
    step: f64,
    /// The coordinates that stay floats, if the others become bytes.
    wide: Option<Vec<usize>>,
}

/// The vector in double precision; for the cosine, at unit length.
#[inline(always)]
fn fetch(metric: Metric, vectors: Images, index: usize, out: &mut [f64]) {
    Centred::from(vectors).fetch(index * vectors.size, out);
    if metric == Metric::Cosine {
        let factor = inverse_length(out);
        out.iter_mut().for_each(|value| *value *= factor);
    }
}

impl Frame {
    pub fn new(metric: Metric, gallery: Images, queries: usize) -> Result<Self> {
        let (size, count) = (gallery.size, gallery.count.min(SAMPLE).min(queries));
        let mut sample: Matrix = zeros(size, count)?;
        for (at, vector) in sample.as_mut_slice().chunks_exact_mut(size).enumerate() {
            vectorized!(fetch(metric, gallery, at * gallery.count / count, vector));
        }
        let floats = Self { metric, origin: sample.column_mean().data.into(), step: 1.0, wide: None };
        // Kernels that take two pixels a word are no faster than floats.
        if Kernel::best().pixels_per_word < 4
            || queries < FEWEST_QUERIES
            || gallery.count < FEWEST_KNOWN
            || !(SHORTEST..=grid::LONGEST).contains(&size)
        {
            return Ok(floats);
        }
        let reach = |(row, origin): (faer::RowRef<f64>, &f64)| {
            row.iter().fold(0.0, |far: f64, value| far.max((value - origin).abs()))
        };
        let reaches: Vec<f64> = view(&sample).row_iter().zip(&floats.origin).map(reach).collect();
        let usual = *reaches.clone().select_nth_unstable_by(size / 8, |a, b| b.total_cmp(a)).1;
        // A few coordinates that reach much farther than the rest would make the grid coarse for all.
        let (wide, narrow): (Vec<_>, Vec<_>) = (0..size).partition(|&at| reaches[at] > 1.5 * usual);
        // The grid spans the sample. What lies beyond is clipped, and counts in its shift.
        let step = narrow.iter().map(|&at| reaches[at]).fold(0.0, f64::max) / 128.0;
        Ok(if step.is_normal() { Self { step, wide: Some(wide), ..floats } } else { floats })
    }

    pub fn has_bytes(&self) -> bool {
        self.wide.is_some()
    }

    pub fn without_bytes(&self) -> Self {
        Self { step: 1.0, wide: None, ..self.clone() }
    }

    fn floats(&self) -> usize {
        self.wide.as_ref().map_or(self.origin.len(), Vec::len)
    }
}

#[derive(Default)]
pub(super) struct Copies {
    /// Vector after vector. Beside bytes they follow again by coordinate, which so shallow a product needs.
    floats: Vec<f32>,
    rounded: Rounded,
    /// The floats' squared length, less all the rounding that they can bring to a distance, less the squared shift.
    squares: Vec<f32>,
    /// How far each vector is from its copy.
    shifts: Vec<f32>,
    buffer: Vec<f64>,
}

impl Copies {
    pub fn load(&mut self, frame: &Frame, vectors: Images) -> Result<()> {
        let (size, depth, kernel) = (vectors.size, frame.floats(), Kernel::best());
        // Conversion, a dot product of this length and the final sums, each at its worst.
        let (kept, per_step) = (1.0 - (depth + 16) as f64 * f64::from(f32::EPSILON), 1.0 / frame.step);
        let stride = vectors.count.next_multiple_of(LANES);
        let (floats, across) = scratch(&mut self.floats, 2 * depth * stride)?.split_at_mut(depth * stride);
        let bytes = scratch(&mut self.rounded.bytes, if frame.has_bytes() { size * vectors.count } else { 0 })?;
        let (steps, rounded) = scratch(&mut self.buffer, 2 * size)?.split_at_mut(size);
        self.squares.clear();
        self.shifts.clear();
        self.rounded.terms.iter_mut().for_each(Vec::clear);
        vectorized!(for index in 0..vectors.count {
            let (floats, mut shift) = (&mut floats[index * depth..][..depth], 0.0);
            if frame.metric == Metric::Cosine || frame.has_bytes() {
                fetch(frame.metric, vectors, index, steps);
            }
            if let Some(wide) = &frame.wide {
                steps.iter_mut().zip(&frame.origin).for_each(|(value, origin)| *value = (*value - origin) * per_step);
                floats.iter_mut().zip(wide).for_each(|(float, &at)| *float = std::mem::take(&mut steps[at]) as f32);
                floats.iter().zip(across.chunks_exact_mut(stride)).for_each(|(&float, line)| line[index] = float);
                let point = grid::round(steps, rounded, &mut bytes[index * size..][..size]);
                shift = point.shift * MARGIN + 1e-9;
                self.rounded.terms.iter_mut().zip(point.terms(&kernel, size)).for_each(|(all, term)| all.push(term));
            } else if frame.metric == Metric::Cosine {
                Centred::new(Images::new(steps, size), &frame.origin).fetch(0, floats);
            } else {
                Centred::new(vectors, &frame.origin).fetch(index * size, floats);
            }
            // Products may vanish below 1e-30 or overflow above 1e30; NaN rules nothing out.
            let square = dot(floats, floats);
            let is_safe = square + shift * shift < 1e30;
            self.squares.push(if is_safe { (square * kept - shift * shift - 1e-30) as f32 } else { f32::NAN });
            self.shifts.push(shift as f32);
        });
        if frame.has_bytes() { self.rounded.pack(&kernel, size) } else { Ok(()) }
    }

    /// The length of each query's run of terms.
    pub fn stride(&self) -> usize {
        self.squares.len().next_multiple_of(LANES)
    }

    /// For some queries, from a multiple of 16 on: the copies' squared distances, but for the floats' squared lengths.
    pub fn terms<'a>(
        &self,
        frame: &Frame,
        queries: &Self,
        asked: Range<usize>,
        buffer: &'a mut Vec<f32>,
    ) -> Result<&'a [f32]> {
        let (depth, stride) = (frame.floats(), self.stride());
        let terms = &mut padded_lines(buffer, stride * asked.len(), 1)?.0[..stride * asked.len()];
        if depth == 0 {
            terms.fill(0.0);
        } else {
            let (floats, across) = self.floats[..2 * stride * depth].split_at(stride * depth);
            let known = match frame.has_bytes() {
                true => MatRef::from_column_major_slice(across, stride, depth),
                false => MatRef::from_row_major_slice(floats, stride, depth),
            };
            let own = MatRef::from_column_major_slice(
                &queries.floats[asked.start * depth..asked.end * depth],
                depth,
                asked.len(),
            );
            serial(
                MatMut::from_column_major_slice_mut(terms, stride, asked.len()),
                Accum::Replace,
                known,
                own,
                -2.0,
                Part::All,
            );
        }
        if frame.has_bytes() {
            for (terms, panel) in terms.chunks_mut(LANES * stride).zip(asked.start / LANES..) {
                self.rounded.add_squared_distances(&Kernel::best(), &queries.rounded, panel, terms, stride);
            }
        }
        Ok(terms)
    }

    /// A bit for each vector whose copy is not surely more than `radius + shift` from the query's, if there is any.
    #[inline(always)]
    pub fn open(&self, terms: &[f32], CutOff { slope, limit }: CutOff) -> Option<[u64; WORDS]> {
        let is_out = |((term, square), shift): ((&f32, &f32), &f32)| term + (square - slope * shift) > limit;
        let all = terms.iter().zip(&self.squares).zip(&self.shifts);
        if all.clone().fold(true, |all, vector| all & is_out(vector)) {
            return None;
        }
        let mut flags = [0u8; MOST_KNOWN];
        flags.iter_mut().zip(all).for_each(|(flag, vector)| *flag = u8::from(!is_out(vector)));
        let mut words = [0; WORDS];
        for (word, flags) in words.iter_mut().zip(flags.as_chunks::<64>().0) {
            // The product gathers the lowest bits of eight bytes in its highest byte.
            let gather = |bits, eight: &[u8; 8]| {
                bits << 8 | u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            *word = flags.as_chunks().0.iter().rfold(0, gather);
        }
        Some(words)
    }

    /// The test by which a gallery vector is farther than `distance` from this query.
    #[inline(always)]
    pub fn cut_off(&self, frame: &Frame, query: usize, distance: f64) -> CutOff {
        let distance = if frame.metric == Metric::Cosine { (2.0 * distance).sqrt() } else { distance };
        let shift = f64::from(self.shifts[query]);
        // An infinite radius would give NaN with a shift of zero, which rules nothing out either.
        let radius = (distance / frame.step + shift) * MARGIN;
        let limit = radius * radius - f64::from(self.squares[query]) - shift * shift;
        CutOff { slope: 2.0 * radius as f32, limit: (limit as f32).next_up() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct CutOff {
    slope: f32,
    limit: f32,
}
