//! 2DPCA: principal directions of the images' rows or columns, and products with them from either side.

use faer::{Accum, MatMut, MatRef};

use crate::eigen::{self, Amount, Spectrum, Wanted};
use crate::error::{Error, Result, require};
use crate::images::Source;
use crate::matrix::view;
use crate::memory::scratch;
use crate::moments::{Lines, Sums};
use crate::products::float::{Precision, serial};
use crate::products::vectors::all_finite;
use crate::products::{Centred, Direction, Part, Real};
use crate::simd::vectorized;
use crate::{threads, watch};

/// The spectrum of each side in `sums`, with variances over N as in Yang et al.
pub fn from_sums(sums: &Sums, amounts: &[Amount]) -> Result<Vec<Spectrum>> {
    let (count, size) = (sums.count as usize, sums.first.len());
    require!(count >= 2, "a fit needs at least 2 images, got {count} sample(s)");
    let solve = |(index, ((lines, _), &amount)): (usize, (&(Lines, _), &Amount))| {
        check(*lines, size, amount)?;
        let most_rank = (count - 1).saturating_mul(size / lines.order(size));
        eigen::principal(view(&sums.finish(index, count as f64)?), amount.into(), most_rank)
    };
    sums.second.iter().zip(amounts).enumerate().map(solve).collect()
}

fn check(lines: Lines, size: usize, amount: Amount) -> Result<()> {
    let why = if lines.direction == Direction::Rows { "the images' height" } else { "the images' width" };
    Wanted::from(amount).check(lines.order(size), why)
}

pub fn fit(source: &dyn Source, sides: &[Lines], amounts: &[Amount]) -> Result<(Sums<'static>, Vec<Spectrum>)> {
    sides.iter().zip(amounts).try_for_each(|(&lines, &amount)| check(lines, source.extent().size, amount))?;
    let sums = Sums::accumulate(source, sides, Precision::Double)?;
    let spectra = from_sums(&sums, amounts)?;
    Ok((sums, spectra))
}

/// `left · A · right + offset` for each image `A`; a missing factor is the identity.
pub struct Sandwich<'a, T> {
    pub height: usize,
    pub left: Option<MatRef<'a, T>>,
    pub right: Option<MatRef<'a, T>>,
    pub offset: Option<&'a [f64]>,
}

impl<T: Real> Sandwich<'_, T> {
    /// The height and width of a result.
    pub fn shape(&self, size: usize) -> Result<(usize, usize)> {
        let (height, width) = (self.height, size / self.height.max(1));
        let (rows, inner_rows) = self.left.map_or((height, height), |left| left.shape());
        let (inner_columns, columns) = self.right.map_or((width, width), |right| right.shape());
        require!(
            (inner_rows, inner_columns) == (height, width) && height * width == size,
            "the factors do not match the images"
        );
        Ok((rows, columns))
    }

    pub fn apply(&self, data: Centred, out: &mut [T]) -> Result<()> {
        let size = data.images.size;
        let (height, width) = (self.height, size / self.height);
        let (rows, columns) = self.shape(size)?;
        let per_task = (1usize << 17).div_ceil(size.max(rows * columns));
        watch::stage("Projecting", data.images.count as f64);
        let tasks = out.chunks_mut(per_task * rows * columns).enumerate();
        threads::for_each_with(tasks, |[a, b]: &mut [Vec<T>; 2], (task, out)| {
            for (out, index) in out.chunks_exact_mut(rows * columns).zip(task * per_task..) {
                let image = scratch(a, size)?;
                data.fetch(index * size, image);
                self.multiply(MatRef::from_row_major_slice(image, height, width), b, out)?;
                vectorized!(self.finish(out))?;
            }
            watch::advance(per_task)
        })
    }

    fn multiply(&self, image: MatRef<T>, buffer: &mut Vec<T>, out: &mut [T]) -> Result<()> {
        let product =
            |out: MatMut<T>, a: MatRef<T>, b: MatRef<T>| serial(out, Accum::Replace, a, b, T::narrowed(1.0), Part::All);
        let (rows, columns) = self.shape(image.nrows() * image.ncols())?;
        let mut out = MatMut::from_row_major_slice_mut(out, rows, columns);
        match (self.left, self.right) {
            (Some(left), Some(right)) => {
                let mut half =
                    MatMut::from_row_major_slice_mut(scratch(buffer, rows * image.ncols())?, rows, image.ncols());
                product(half.as_mut(), left, image);
                product(out, half.as_ref(), right);
            }
            (Some(left), None) => product(out, left, image),
            (None, Some(right)) => product(out, image, right),
            (None, None) => out.copy_from(image),
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(&self, out: &mut [T]) -> Result<()> {
        for (value, offset) in out.iter_mut().zip(self.offset.unwrap_or_default()) {
            *value = T::narrowed(value.wide() + offset);
        }
        if all_finite(out) { Ok(()) } else { Err(Error::NotFinite) }
    }
}
