//! Small variances beside a huge one. A scatter matrix holds its eigenvalues only to the rounding of the
//! largest, so the data are read again with the large directions taken out.

use std::ops::Range;

use faer::MatMut;

use super::projection::project;
use crate::eigen::orthogonal::orthonormalize;
use crate::eigen::{Amount, Spectrum, Wanted, fix_signs};
use crate::error::{Error, Result};
use crate::images::{Extent, Images, Source};
use crate::matrix::{Matrix, view};
use crate::memory::zeroed;
use crate::products::float::{Precision, add_scaled};
use crate::products::{Centred, Part};

/// Eigenvalues above this share of the largest have seven digits and more.
const RESOLVED: f64 = 1e-8;
/// Values in one block of residuals.
const BLOCK_VALUES: usize = 1 << 22;

struct Residuals<'a> {
    source: &'a dyn Source,
    mean: &'a [f64],
    basis: &'a Matrix,
}

impl Source for Residuals<'_> {
    fn extent(&self) -> Extent {
        let whole = self.source.extent();
        Extent { block: whole.block.min((BLOCK_VALUES / whole.size).max(256)), holds_bytes: false, ..whole }
    }

    fn read(&self, range: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        let (size, count) = (self.mean.len(), range.len());
        let mut values = zeroed::<f64>(count, size)?;
        self.source.read(range, &mut |images| {
            values
                .chunks_mut(size)
                .enumerate()
                .for_each(|(at, out)| Centred::new(images, self.mean).fetch(at * size, out));
            Ok(())
        })?;
        // Twice, because the first subtraction leaves its own rounding along the basis.
        for _ in 0..2 {
            let along = project(
                Images::new(&values, size).into(),
                Images::new(self.basis.as_slice(), size),
                Precision::Double,
            )?;
            let out = MatMut::from_column_major_slice_mut(&mut values, size, count);
            add_scaled(out, -1.0, view(self.basis), view(&along), Part::All)?;
        }
        visit(Images::new(&values, size))
    }
}

/// Replaces the directions of `spectrum` that were too small to resolve. `solve` decomposes other data, and
/// `epsilon` is that of the type in which the pixels came.
pub(super) fn refine(
    source: &dyn Source,
    mean: &[f64],
    mut spectrum: Spectrum,
    amount: Amount,
    epsilon: f64,
    solve: impl Fn(&dyn Source, Wanted) -> Result<Spectrum>,
) -> Result<Spectrum> {
    let Extent { count, size, .. } = source.extent();
    let wanted = if amount == Amount::Rank { count } else { spectrum.values.len() }.min(size).min(count - 1);
    let (largest, mut resolved) = (spectrum.values[0], 0);
    let blur = largest * f64::EPSILON * count.min(size).max(64) as f64;
    loop {
        let top = spectrum.values[resolved];
        resolved += spectrum.values[resolved..].iter().take_while(|&&value| value > RESOLVED * top).count();
        if resolved >= wanted {
            return Ok(spectrum);
        }
        let basis = spectrum.vectors.columns(0, resolved).into_owned();
        let rest = if amount == Amount::Rank { amount } else { Amount::Count(wanted - resolved) };
        let found = match solve(&Residuals { source, mean, basis: &basis }, rest.into()) {
            Err(Error::NoVariance) => return Ok(spectrum),
            found => found?,
        };

        // A true null direction is left with the rounding of the pixels that it runs through, and of our arithmetic.
        let squares: Vec<f64> = (0..size)
            .map(|j| mean[j].powi(2) + (0..resolved).map(|k| spectrum.values[k] * basis[(j, k)].powi(2)).sum::<f64>())
            .collect();
        let crowding = (1.0 + (size as f64 / count as f64).sqrt()).powi(2);
        let is_real = |&(k, &value): &(usize, &f64)| {
            let through: f64 = found.vectors.column(k).iter().zip(&squares).map(|(v, square)| v * v * square).sum();
            let rounding = crowding * ((4.0 * epsilon).powi(2) * through + (64.0 * f64::EPSILON).powi(2) * largest);
            value > rounding.min(blur)
        };
        let real = found.values.iter().enumerate().take(wanted - resolved).take_while(is_real).count();
        if real == 0 {
            return Ok(spectrum);
        }
        let kept = if amount == Amount::Rank { resolved + real } else { spectrum.values.len() };
        spectrum.values.truncate(resolved);
        spectrum.values.extend(&found.values[..real]);
        spectrum.values.resize(kept, 0.0);
        spectrum.vectors.resize_horizontally_mut(kept, 0.0);
        spectrum.vectors.columns_mut(resolved, real).copy_from(&found.vectors.columns(0, real));
        orthonormalize(spectrum.vectors.as_mut_slice(), size, resolved)?;
        fix_signs(&mut spectrum.vectors)?;
    }
}
