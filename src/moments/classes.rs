//! Each class's mean image, and the scatter about those means.

use crate::error::{Result, require};
use crate::images::{Extent, Source};
use crate::matrix::{Matrix, zeros};
use crate::memory::scratch;
use crate::products::Centred;
use crate::products::vectors::dot;
use crate::simd::vectorized;
use crate::threads;

pub struct ClassMeans {
    /// One a column.
    pub means: Matrix,
    pub counts: Vec<usize>,
    /// The sum of the images' squared distances from their own class's mean.
    pub scatter_within: f64,
}

impl ClassMeans {
    /// `classes` numbers each image's class from 0, leaving no number out.
    pub fn new(source: &dyn Source, classes: &[usize]) -> Result<Self> {
        let Extent { count, size, .. } = source.extent();
        require!(classes.len() == count && classes.iter().all(|&class| class < count), "each image needs one class");
        let mut members = vec![Vec::new(); classes.iter().max().map_or(0, |last| last + 1)];
        classes.iter().enumerate().for_each(|(image, &class)| members[class].push(image));
        let (mut means, mut scatters) = (zeros(size, members.len())?, vec![0.0; members.len()]);
        source.scan(&mut |range, images| {
            let tasks = means.as_mut_slice().chunks_mut(size).zip(&members).zip(&mut scatters);
            threads::for_each_with(tasks, |buffer: &mut Vec<f64>, ((mean, members), scatter)| {
                let gap = scratch(buffer, size)?;
                for (seen, index) in members.iter().enumerate().filter(|(_, index)| range.contains(index)) {
                    Centred::new(images, mean).fetch((index - range.start) * size, gap);
                    // Welford's running mean is exact for identical images, so they leave no false scatter.
                    let share = 1.0 / (seen + 1) as f64;
                    vectorized!({
                        mean.iter_mut().zip(&*gap).for_each(|(mean, gap)| *mean += gap * share);
                        *scatter += (1.0 - share) * dot(gap, gap);
                    });
                }
                Ok(())
            })
        })?;
        let scatter_within = scatters.iter().sum();
        super::ensure_finite([scatter_within].into_iter())?;
        Ok(Self { means, counts: members.iter().map(Vec::len).collect(), scatter_within })
    }
}
