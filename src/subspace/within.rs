//! Shrunk linear discriminant analysis, from the principal directions of the within-class scatter.
//!
//! With `S_w = U diag(w) Uᵀ` and a ridge `λ`, the map `x − U diag(1 − √(λ / (w + λ))) Uᵀ x` is
//! `(S_w + λ)^(−1/2)` up to a constant. So no D × D matrix is needed when D exceeds N.

use std::ops::Range;

use super::eigenfaces::{self, Settings};
use super::projection::project;
use crate::eigen::{Amount, Spectrum};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{Matrix, update_columns, view, view_mut, zeros};
use crate::memory::{scratch, zeroed};
use crate::products::float::{Precision, add_scaled};
use crate::products::{Centred, Part};
use crate::threads;

/// Values in one block of residuals.
const BLOCK_VALUES: usize = 1 << 24;

/// Each class's mean image, one a column, and how many images it has.
pub struct ClassMeans {
    pub means: Matrix,
    pub counts: Vec<usize>,
}

impl ClassMeans {
    /// `classes` numbers each image's class from 0, leaving no number out.
    pub fn new(source: &dyn Source, classes: &[usize]) -> Result<Self> {
        let Extent { count, size, .. } = source.extent();
        require!(classes.len() == count && classes.iter().all(|&class| class < count), "each image needs one class");
        let mut members = vec![Vec::new(); classes.iter().max().map_or(0, |last| last + 1)];
        classes.iter().enumerate().for_each(|(image, &class)| members[class].push(image));
        let mut means = zeros(size, members.len())?;
        source.scan(&mut |range, images| {
            let tasks = means.as_mut_slice().chunks_mut(size).zip(&members);
            threads::for_each_with(tasks, |buffer: &mut Vec<f64>, (mean, members)| {
                let image = scratch(buffer, size)?;
                for (seen, index) in members.iter().enumerate().filter(|(_, index)| range.contains(index)) {
                    Centred::from(images).fetch((index - range.start) * size, image);
                    // A running mean is exact for identical images, so they leave no false residual.
                    let share = 1.0 / (seen + 1) as f64;
                    mean.iter_mut().zip(&*image).for_each(|(mean, value)| *mean += (value - *mean) * share);
                }
                Ok(())
            })
        })?;
        if !view(&means).is_all_finite() {
            return Err(Error::NotFinite);
        }
        Ok(Self { means, counts: members.iter().map(Vec::len).collect() })
    }

    fn overall(&self) -> Vec<f64> {
        let total: usize = self.counts.iter().sum();
        let shares = nalgebra::DVector::from_iterator(
            self.counts.len(),
            self.counts.iter().map(|&count| count as f64 / total as f64),
        );
        (&self.means * shares).data.into()
    }
}

/// The images less their own class's mean, made block by block.
struct Residuals<'a> {
    source: &'a dyn Source,
    /// The images whose class has others, ascending. The rest would be rows of zeros.
    kept: Vec<usize>,
    classes: &'a [usize],
    means: &'a Matrix,
}

impl Source for Residuals<'_> {
    fn extent(&self) -> Extent {
        let size = self.source.extent().size;
        Extent { count: self.kept.len(), size, block: (BLOCK_VALUES / size).max(256), holds_bytes: false }
    }

    fn read(&self, range: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        let mut kept = &self.kept[range];
        let Extent { size, block, .. } = self.source.extent();
        let mut values = zeroed::<f64>(kept.len(), size)?;
        let mut rest = values.as_mut_slice();
        while let Some(&first) = kept.first() {
            let run;
            (run, kept) = kept.split_at(kept.partition_point(|&index| index < first + block));
            let out = rest.split_off_mut(..run.len() * size).expect("there is room for every kept image");
            self.source.read(first..run[run.len() - 1] + 1, &mut |images| {
                threads::for_each(out.chunks_mut(16 * size).zip(run.chunks(16)), |(out, indices)| {
                    for (out, index) in out.chunks_mut(size).zip(indices) {
                        let mean = &self.means.as_slice()[self.classes[*index] * size..][..size];
                        Centred::new(images, mean).fetch((index - first) * size, out);
                    }
                    Ok(())
                })
            })?;
        }
        visit(Images::new(&values, size))
    }
}

/// Damps the directions in which one class's images differ, and leaves all others as they are.
pub struct Whitening {
    pub mean: Vec<f64>,
    /// One a column.
    pub directions: Matrix,
    /// The share of each direction that is removed.
    pub damping: Vec<f64>,
    /// The variance, within a class, that the result has in every direction.
    pub ridge: f64,
}

impl Whitening {
    /// `shrinkage` is the ridge over the mean within-class variance in the images' span.
    pub fn fit(source: &dyn Source, classes: &[usize], means: &ClassMeans, shrinkage: f64) -> Result<Self> {
        const NO_VARIATION: &str =
            "Fisherfaces learns how one person's pictures vary, so it needs 2 different pictures of someone";
        let Extent { count, size, .. } = source.extent();
        let kept: Vec<_> = (0..count).filter(|&image| means.counts[classes[image]] > 1).collect();
        require!(!kept.is_empty(), "{NO_VARIATION}");
        let residuals = Residuals { source, kept, classes, means: &means.means };
        let settings =
            Settings { wanted: Amount::Rank.into(), standardize: false, route: None, precision: Precision::Double };
        let Spectrum { values, vectors, total } = match eigenfaces::fit_once(&residuals, settings) {
            Err(Error::NoVariance) => return Err(Error::Invalid(NO_VARIATION.into())),
            fitted => fitted?.spectrum.scaled((residuals.kept.len() - 1) as f64 / (count - 1) as f64),
        };
        let ridge = shrinkage * total / size.min(count - 1) as f64;
        require!(ridge > 0.0, "shrinkage={shrinkage:e} is too small for these images");
        let damping = values.iter().map(|value| 1.0 - (ridge / (ridge + value)).sqrt()).collect();
        Ok(Self { mean: means.overall(), directions: vectors, damping, ridge })
    }

    pub(super) fn apply_in_place(&self, vectors: &mut Matrix) -> Result<()> {
        let size = vectors.nrows();
        let directions = Images::new(self.directions.as_slice(), size);
        let mut along = project(Images::new(vectors.as_slice(), size).into(), directions, Precision::Double)?;
        update_columns(&mut along, |_, column| {
            column.iter_mut().zip(&self.damping).for_each(|(value, share)| *value *= -share)
        })?;
        add_scaled(view_mut(vectors), 1.0, view(&self.directions), view(&along), Part::All)
    }
}
