//! Images seen as the vectors that a product multiplies.

use std::ops::Range;

use bytemuck::Pod;
use faer::MatRef;

use crate::error::Result;
use crate::images::{Images, Pixel, with_pixels};
use crate::memory::padded_lines;
use crate::simd::vectorized;

/// A float type that products are computed in.
pub trait Real: Pixel + Pod + faer::traits::RealField {
    fn narrowed(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn narrowed(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn narrowed(value: f64) -> Self {
        value
    }
}

/// Images less a mean image, each then multiplied by its own weight. Nothing is computed until
/// a piece is fetched, so no float copy of the whole ever exists.
#[derive(Clone, Copy)]
pub struct Centred<'a> {
    pub images: Images<'a>,
    pub mean: Option<&'a [f64]>,
    pub weights: Option<&'a [f64]>,
}

impl<'a> From<Images<'a>> for Centred<'a> {
    fn from(images: Images<'a>) -> Self {
        Self { images, mean: None, weights: None }
    }
}

impl<'a> Centred<'a> {
    pub fn new(images: Images<'a>, mean: &'a [f64]) -> Self {
        Self { images, mean: Some(mean), weights: None }
    }

    pub fn weighted(self, weights: Option<&'a [f64]>) -> Self {
        Self { weights, ..self }
    }

    /// Fills `out` with the values from position `start` of the stack, all within one image.
    pub fn fetch<T: Real>(&self, start: usize, out: &mut [T]) {
        let size = self.images.size;
        let weight = self.weights.map_or(1.0, |weights| weights[start / size]);
        with_pixels!(self.images.pixels, pixels => {
            let pairs = pixels[start..][..out.len()].iter().zip(out);
            match self.mean {
                Some(mean) => vectorized!(for ((pixel, out), mean) in pairs.zip(&mean[start % size..]) {
                    *out = T::narrowed((pixel.wide() - mean) * weight);
                }),
                None => vectorized!(for (pixel, out) in pairs {
                    *out = T::narrowed(pixel.wide() * weight);
                }),
            }
        });
    }

    /// One vector for each image, as a Gram matrix needs.
    pub fn by_image(self) -> Operand<'a> {
        Operand { data: self, height: self.images.count, width: self.images.size, direction: Direction::Rows }
    }

    /// One vector for each pixel, as a covariance needs.
    pub fn by_pixel(self) -> Operand<'a> {
        self.by_line(self.images.size, Direction::Columns)
    }

    /// One vector for each row, or column, of images `width` wide, running on through all of them.
    pub fn by_line(self, width: usize, direction: Direction) -> Operand<'a> {
        Operand { data: self, height: self.images.size / width, width, direction }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Rows,
    Columns,
}

/// The values read as a run of `height × width` matrices. Vector `i` is row `i`, or column `i`,
/// of each matrix in turn; a position along a vector is a *depth*.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub(super) data: Centred<'a>,
    height: usize,
    width: usize,
    pub(super) direction: Direction,
}

impl Operand<'_> {
    pub fn count(&self) -> usize {
        match self.direction {
            Direction::Rows => self.height,
            Direction::Columns => self.width,
        }
    }

    pub fn depth(&self) -> usize {
        (self.data.images.count * self.data.images.size).checked_div(self.count()).unwrap_or(0)
    }

    /// Where these depths of a row vector start, and the step to the next vector, if they are one run in memory.
    pub(super) fn in_place(&self, vector: usize, depths: &Range<usize>) -> Option<(usize, usize)> {
        (depths.end <= self.width).then_some((vector * self.width + depths.start, self.width))
    }

    /// The runs of bytes in a block of whole images, as they lie in memory.
    pub(super) fn lines(&self, vectors: Range<usize>, depths: Range<usize>) -> impl ExactSizeIterator<Item = &[u8]> {
        let (lines, across) = if self.direction == Direction::Rows { (vectors, depths) } else { (depths, vectors) };
        let bytes = self.data.images.bytes().unwrap_or_default();
        lines.map(move |line| {
            bytes.get(line * self.width + across.start..line * self.width + across.end).unwrap_or_default()
        })
    }

    /// Copies a block in its order in memory, each line `stride` after the last: a line is a vector
    /// for `Rows` and a depth for `Columns`. `copy(start, out)` moves one contiguous run.
    #[inline(always)]
    pub(super) fn copy_block<T>(
        &self,
        vectors: Range<usize>,
        depths: Range<usize>,
        out: &mut [T],
        stride: usize,
        copy: impl Fn(usize, &mut [T]),
    ) {
        if self.direction == Direction::Columns {
            for (row, line) in depths.zip(out.chunks_mut(stride)) {
                copy(row * self.width + vectors.start, &mut line[..vectors.len()]);
            }
            return;
        }
        let mut depth = depths.start;
        while depth < depths.end {
            let (matrix, column) = (depth / self.width, depth % self.width);
            let len = (self.width - column).min(depths.end - depth);
            for (row, line) in vectors.clone().zip(out.chunks_mut(stride)) {
                copy((matrix * self.height + row) * self.width + column, &mut line[depth - depths.start..][..len]);
            }
            depth += len;
        }
    }

    /// The block as a `vectors × depths` matrix: borrowed if it needs no arithmetic, else in `buffer`.
    pub fn block<'s, T: Real>(
        &'s self,
        vectors: Range<usize>,
        depths: Range<usize>,
        buffer: &'s mut Vec<T>,
    ) -> Result<MatRef<'s, T>> {
        let by_rows = self.direction == Direction::Rows;
        let (lines, across) =
            if by_rows { (vectors.clone(), depths.clone()) } else { (depths.clone(), vectors.clone()) };
        let as_stored = self.data.mean.is_none() && self.data.weights.is_none() && across.end <= self.width;
        let block =
            match T::untagged(self.data.images.pixels).filter(|_| as_stored) {
                Some(values) => MatRef::from_column_major_slice(values, self.width, values.len() / self.width)
                    .submatrix(across.start, lines.start, across.len(), lines.len()),
                None => {
                    let (out, stride) = padded_lines(buffer, across.len(), lines.len())?;
                    self.copy_block(vectors, depths, out, stride, |start, run| self.data.fetch(start, run));
                    MatRef::from_column_major_slice_with_stride(out, across.len(), lines.len(), stride)
                }
            };
        Ok(if by_rows { block.transpose() } else { block })
    }
}
