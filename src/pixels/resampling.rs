//! Brings every image to the network's own size, level and contrast.

use faer::{Accum, MatMut, MatRef};

use crate::error::{Error, Result};
use crate::images::Images;
use crate::matrix::{Matrix, view, zeros};
use crate::memory::scratch;
use crate::products::float::serial;
use crate::products::vectors::{largest_magnitude, smallest, sum_pairs};
use crate::products::{Centred, Part};
use crate::simd::vectorized;

pub struct Resampling {
    down: Matrix,
    across: Matrix,
}

/// Linear interpolation, widened when shrinking so that every source pixel counts.
fn weights(from: usize, to: usize) -> Result<Matrix> {
    let (scale, mut weights) = (from as f64 / to as f64, zeros(to, from)?);
    for (i, mut row) in weights.row_iter_mut().enumerate() {
        let (centre, radius) = ((i as f64 + 0.5) * scale, scale.max(1.0));
        let near = (centre - radius) as usize..from.min((centre + radius).ceil() as usize);
        let mut row = row.columns_range_mut(near.clone());
        for (j, weight) in near.zip(row.iter_mut()) {
            *weight = (1.0 - (j as f64 + 0.5 - centre).abs() / radius).max(0.0);
        }
        row /= row.sum();
    }
    Ok(weights)
}

impl Resampling {
    /// For images of this shape, whose longer side is to become `side`.
    pub fn new((height, width): (usize, usize), side: usize) -> Result<Self> {
        let (rows, columns) = Self::resized((height, width), side);
        Ok(Self { down: weights(height, rows)?, across: weights(width, columns)? })
    }

    pub fn resized((height, width): (usize, usize), side: usize) -> (usize, usize) {
        let longer = height.max(width).max(1);
        let scaled = |length: usize| ((2 * length * side + longer) / (2 * longer)).max(1);
        (scaled(height), scaled(width))
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.down.nrows(), self.across.nrows())
    }

    /// One image, stretched to 0…1 and resized, then its square root (which lifts detail out of
    /// shadows) less the mean (so that the border of zeros is a middle grey).
    pub(crate) fn apply<'a>(&self, images: Images, index: usize, buffer: &'a mut Vec<f64>) -> Result<&'a [f64]> {
        let ((rows, height), (columns, width)) = (self.down.shape(), self.across.shape());
        let (image, rest) = scratch(buffer, images.size + rows * (width + columns))?.split_at_mut(images.size);
        let (half, out) = rest.split_at_mut(rows * width);
        Centred::from(images).fetch(index * images.size, image);
        if !vectorized!(largest_magnitude(image) * 2.0).is_finite() {
            return Err(Error::NotFinite);
        }
        vectorized!({
            let darkest = smallest(image);
            image.iter_mut().for_each(|value| *value -= darkest);
            let factor = 1.0 / largest_magnitude(image).max(f64::MIN_POSITIVE);
            image.iter_mut().for_each(|value| *value *= factor);
        });

        let mut half = MatMut::from_row_major_slice_mut(half, rows, width);
        serial(
            half.as_mut(),
            Accum::Replace,
            view(&self.down),
            MatRef::from_row_major_slice(image, height, width),
            1.0,
            Part::All,
        );
        serial(
            MatMut::from_row_major_slice_mut(out, rows, columns),
            Accum::Replace,
            half.as_ref(),
            view(&self.across).transpose(),
            1.0,
            Part::All,
        );
        vectorized!({
            out.iter_mut().for_each(|value| *value = value.sqrt());
            let mean = sum_pairs(out, out, |value, _| value) / out.len() as f64;
            out.iter_mut().for_each(|value| *value -= mean);
        });
        Ok(out)
    }
}
