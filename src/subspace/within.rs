//! Shrunk linear discriminant analysis, from the principal directions of the within-class scatter.
//!
//! With `S_w = U diag(w) Uᵀ` and a ridge `λ`, the map `x − U diag(1 − √(λ / (w + λ))) Uᵀ x` is
//! `(S_w + λ)^(−1/2)` up to a constant. So no D × D matrix is needed when D exceeds N.

use std::ops::Range;

use super::eigenfaces::{self, Settings};
use super::projection::{expand, project};
use crate::eigen::{Amount, Spectrum};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{Matrix, update_columns, view, view_mut, zeros};
use crate::memory::{scratch, zeroed};
use crate::products::float::{Precision, add_scaled};
use crate::products::{Centred, Part, Real};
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
    precision: Precision,
}

impl Residuals<'_> {
    fn visit_as<T: Real>(
        &self,
        mut kept: &[usize],
        visit: &mut (dyn FnMut(Images) -> Result<()> + Send),
    ) -> Result<()> {
        let Extent { size, block, .. } = self.source.extent();
        let mut values = zeroed::<T>(kept.len(), size)?;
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

impl Source for Residuals<'_> {
    fn extent(&self) -> Extent {
        let size = self.source.extent().size;
        Extent { count: self.kept.len(), size, block: (BLOCK_VALUES / size).max(256), holds_bytes: false }
    }

    fn read(&self, range: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        match self.precision {
            Precision::Single => self.visit_as::<f32>(&self.kept[range], visit),
            Precision::Double => self.visit_as::<f64>(&self.kept[range], visit),
        }
    }
}

/// Damps the directions in which one class's images differ, and leaves all others as they are.
pub struct Whitening {
    pub mean: Vec<f64>,
    /// One a column; none if no class has two different images.
    pub directions: Matrix,
    /// The share of each direction that is removed.
    pub damping: Vec<f64>,
    /// The variance, within a class, that the result has in every direction.
    pub ridge: f64,
}

impl Whitening {
    /// `shrinkage` is the ridge over the mean within-class variance in the images' span. Past
    /// `most` directions, the rest count as equal, and join the ridge.
    pub fn fit(
        source: &dyn Source,
        classes: &[usize],
        means: &ClassMeans,
        shrinkage: f64,
        most: usize,
        precision: Precision,
    ) -> Result<Self> {
        let Extent { count, size, .. } = source.extent();
        let most_rank = size.min(count - means.counts.len());
        let amount = if most < most_rank { Amount::Count(most) } else { Amount::Rank };
        let kept = (0..count).filter(|&image| means.counts[classes[image]] > 1).collect();
        let residuals = Residuals { source, kept, classes, means: &means.means, precision };
        let settings = Settings { wanted: amount.into(), standardize: false, route: None, precision };
        let Spectrum { values, vectors, total } = match (most_rank > 0).then(|| eigenfaces::fit(&residuals, settings)) {
            None | Some(Err(Error::NoVariance)) => {
                return Ok(Self {
                    mean: means.overall(),
                    directions: zeros(size, 0)?,
                    damping: Vec::new(),
                    ridge: 0.0,
                });
            }
            Some(fitted) => fitted?.spectrum.scaled((residuals.kept.len() - 1) as f64 / (count - 1) as f64),
        };
        let span = size.min(count - 1);
        let unmodelled =
            if most < most_rank { (total - values.iter().sum::<f64>()).max(0.0) / (size - most) as f64 } else { 0.0 };
        let ridge = shrinkage * total / span as f64;
        let damping =
            values.iter().map(|value| 1.0 - ((ridge + unmodelled) / (ridge + value.max(unmodelled))).sqrt()).collect();
        Ok(Self { mean: means.overall(), directions: vectors, damping, ridge: ridge + unmodelled })
    }

    pub(super) fn apply_in_place(&self, vectors: &mut Matrix) -> Result<()> {
        let size = vectors.nrows();
        let along = damped(
            Images::new(vectors.as_slice(), size).into(),
            Images::new(self.directions.as_slice(), size),
            &self.damping,
            Precision::Double,
        )?;
        add_scaled(view_mut(vectors), 1.0, view(&self.directions), view(&along), Part::All)
    }
}

/// What to add along each direction to damp it.
fn damped(data: Centred, directions: Images, damping: &[f64], precision: Precision) -> Result<Matrix> {
    let mut along = project(data, directions, precision)?;
    update_columns(&mut along, |_, column| column.iter_mut().zip(damping).for_each(|(value, share)| *value *= -share))?;
    Ok(along)
}

/// Applies a [`Whitening`], given by its parts, in single precision.
pub fn whiten(data: Centred, directions: Images, damping: &[f64], out: &mut [f32]) -> Result<()> {
    let size = data.images.size;
    if directions.count > 0 {
        let along = damped(data, directions, damping, Precision::Single)?;
        expand(Images::new(along.as_slice(), directions.count).into(), directions, &zeroed(size, 1)?, out)?;
    } else {
        out.fill(0.0);
    }
    threads::for_each_with(out.chunks_mut(16 * size).enumerate(), |buffer: &mut Vec<f32>, (task, out)| {
        let centred = scratch(buffer, size)?;
        for (out, index) in out.chunks_mut(size).zip(16 * task..) {
            data.fetch(index * size, centred);
            out.iter_mut().zip(&*centred).for_each(|(out, value)| *out += value);
        }
        Ok(())
    })
}
