//! Lower bounds on squared distances from single-precision matrix products. They only ever rule
//! candidates out; what they let through is measured exactly.

use faer::{Accum, MatMut, MatRef};

use super::distance::{Metric, inverse_length};
use crate::error::Result;
use crate::images::Pixel;
use crate::memory::scratch;
use crate::products::Part;
use crate::products::float::serial;
use crate::products::vectors::dot;
use crate::simd::vectorized;

/// Vectors in single precision: moved near the origin, or for the cosine scaled to unit length.
#[derive(Default)]
pub(super) struct Block {
    values: Vec<f32>,
    /// Each vector's squared length, less all the rounding that it can bring to a distance.
    pub squares: Vec<f32>,
}

impl Block {
    pub fn load<P: Pixel>(&mut self, metric: Metric, origin: &[f64], vectors: &[P]) -> Result<()> {
        let size = origin.len();
        // Conversion, a dot product of this length and the final sums, each at its worst.
        let kept = 1.0 - (size + 16) as f64 * f64::from(f32::EPSILON);
        self.squares.clear();
        let values = scratch(&mut self.values, vectors.len())?;
        vectorized!(for (out, vector) in values.chunks_exact_mut(size).zip(vectors.chunks_exact(size)) {
            if metric == Metric::Cosine {
                let factor = inverse_length(vector);
                out.iter_mut().zip(vector).for_each(|(out, value)| *out = (value.wide() * factor) as f32);
            } else {
                out.iter_mut()
                    .zip(vector)
                    .zip(origin)
                    .for_each(|((out, value), origin)| *out = (value.wide() - origin) as f32);
            }
            // Products may vanish below 1e-30 or overflow above 1e30; NaN rules nothing out.
            let square = dot(out, out);
            self.squares.push(if square < 1e30 { (square * kept - 1e-30) as f32 } else { f32::NAN });
        });
        Ok(())
    }

    fn matrix(&self, size: usize) -> MatRef<'_, f32> {
        MatRef::from_column_major_slice(&self.values[..size * self.squares.len()], size, self.squares.len())
    }

    /// `−2 g · q`, with the gallery's vectors down each query's column.
    pub fn cross_terms<'a>(&self, queries: &Block, size: usize, buffer: &'a mut Vec<f32>) -> Result<&'a [f32]> {
        let (rows, columns) = (self.squares.len(), queries.squares.len());
        let terms = scratch(buffer, rows * columns)?;
        let out = MatMut::from_column_major_slice_mut(terms, rows, columns);
        serial(out, Accum::Replace, self.matrix(size).transpose(), queries.matrix(size), -2.0, Part::All);
        Ok(terms)
    }
}

/// The value that `|g|² − 2 g · q` must exceed for `g` to be farther than `distance` from `q`.
pub(super) fn cut_off(metric: Metric, distance: f64, query_square: f32) -> f32 {
    let squared = if metric == Metric::Cosine { 2.0 * distance } else { distance * distance };
    ((squared - f64::from(query_square)) as f32).next_up()
}
