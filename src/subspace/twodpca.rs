//! 2DPCA: principal directions of the images' rows or columns, and products with them from either side.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef};

use crate::eigen::{self, Amount, Spectrum, Wanted};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{Matrix, view};
use crate::memory::{scratch, zeroed};
use crate::moments::{Lines, Sums};
use crate::products::float::{Precision, serial};
use crate::products::vectors::all_finite;
use crate::products::{Centred, Direction, Part, Real};
use crate::simd::vectorized;
use crate::{threads, watch};

/// An iteration that keeps less than this share more of the variance is the last.
const CONVERGED: f64 = 1e-12;
/// Values in one block of projected images.
const BLOCK_VALUES: usize = 1 << 20;

/// The spectrum of each side in `sums`, with variances over N as in Yang et al. A pixel is `channels`
/// neighbouring values, which share the projections.
pub fn from_sums(sums: &Sums, amounts: &[Amount], channels: usize) -> Result<Vec<Spectrum>> {
    let (count, size) = (sums.count as usize, sums.first.len());
    require!(count >= 2, "a fit needs at least 2 images, got {count} sample(s)");
    let solve = |(index, ((lines, _), &amount)): (usize, (&(Lines, _), &Amount))| {
        let order = check(*lines, size, amount, channels)?;
        let mut scatter = sums.finish(index, count as f64)?;
        if order < scatter.nrows() {
            let entry = |i: usize, j: usize| (0..channels).map(|c| scatter[(channels * i + c, channels * j + c)]).sum();
            scatter = Matrix::from_fn(order, order, entry);
        }
        eigen::principal(view(&scatter), amount.into(), (count - 1).saturating_mul(size / order))
    };
    sums.second.iter().zip(amounts).enumerate().map(solve).collect()
}

/// Gives the length of that side, in pixels.
fn check(lines: Lines, size: usize, amount: Amount, channels: usize) -> Result<usize> {
    require!(channels > 0 && lines.width.is_multiple_of(channels), "the channels do not match the images");
    let (order, why) = match lines.direction {
        Direction::Rows => (lines.order(size), "the images' height"),
        Direction::Columns => (lines.width / channels, "the images' width"),
    };
    Wanted::from(amount).check(order, why).map(|()| order)
}

pub fn fit(
    source: &dyn Source,
    sides: &[Lines],
    amounts: &[Amount],
    channels: usize,
) -> Result<(Sums<'static>, Vec<Spectrum>)> {
    for (&lines, &amount) in sides.iter().zip(amounts) {
        check(lines, source.extent().size, amount, channels)?;
    }
    let sums = Sums::accumulate(source, sides, Precision::Double)?;
    let spectra = from_sums(&sums, amounts, channels)?;
    Ok((sums, spectra))
}

/// GLRAM (Ye, 2005): each side in turn becomes the best one for the images as the other side sees them,
/// so the error never rises. Takes the left and the right spectrum, and gives the number of iterations.
pub fn alternate(source: &dyn Source, mean: &[f64], spectra: &mut [Spectrum; 2], most: usize) -> Result<usize> {
    let (height, width) = (spectra[0].vectors.nrows(), spectra[1].vectors.nrows());
    let channels = source.extent().size / (height * width);
    let mut kept = 0.0;
    for iteration in 1..=most {
        for side in 0..2 {
            let other = &spectra[1 - side].vectors;
            let right = other.kronecker(&Matrix::identity(channels, channels));
            let (left, right) =
                if side == 0 { (None, Some(view(&right))) } else { (Some(view(other).transpose()), None) };
            let congruence = Congruence { height, left, right, offset: None };
            let (rows, columns) = congruence.shape(source.extent().size)?;
            let lines = Lines { width: columns, direction: [Direction::Rows, Direction::Columns][side] };
            let projected = Projected { source, mean, congruence, size: rows * columns };
            let sums = Sums::accumulate(&projected, &[lines], Precision::Double)?;
            let amount = Amount::Count(spectra[side].values.len());
            let solved = from_sums(&sums, &[amount], channels)?.remove(0);
            spectra[side] = Spectrum { total: spectra[side].total, ..solved };
        }
        let before = std::mem::replace(&mut kept, spectra[1].values.iter().sum());
        if kept - before <= CONVERGED * kept {
            return Ok(iteration);
        }
    }
    Ok(most)
}

/// The centred images through one side's projection, made block by block.
struct Projected<'a> {
    source: &'a dyn Source,
    mean: &'a [f64],
    congruence: Congruence<'a, f64>,
    size: usize,
}

impl Source for Projected<'_> {
    fn extent(&self) -> Extent {
        let whole = self.source.extent();
        Extent {
            size: self.size,
            block: whole.block.min(BLOCK_VALUES.div_ceil(self.size)),
            holds_bytes: false,
            ..whole
        }
    }

    fn read(&self, images: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        let mut values = zeroed(images.len(), self.size)?;
        self.source.read(images, &mut |images| self.congruence.apply(Centred::new(images, self.mean), &mut values))?;
        visit(Images::new(&values, self.size))
    }
}

/// `left · A · right + offset` for each image `A`; a missing factor is the identity.
pub struct Congruence<'a, T> {
    pub height: usize,
    pub left: Option<MatRef<'a, T>>,
    pub right: Option<MatRef<'a, T>>,
    pub offset: Option<&'a [f64]>,
}

impl<T: Real> Congruence<'_, T> {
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
