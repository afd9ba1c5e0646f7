//! Mergeable sums, behind every covariance: one call, a stream and a cluster all use these.

use std::borrow::Cow;

use faer::{MatMut, MatRef};

use super::mean::{add_byte_sums, mean};
use super::{ensure_finite, rounded};
use crate::error::{Result, require};
use crate::images::{Images, Source};
use crate::matrix::{Matrix, update_columns, view_mut, zeros};
use crate::memory::zeroed;
use crate::products::exact::{self, MOST_TERMS};
use crate::products::float::{self, Precision};
use crate::products::{Centred, Direction, Operand, Part};
use crate::simd::{Kernel, vectorized};
use crate::{threads, watch};

/// Which scatter matrix: that between the rows, or the columns, of images `width` wide. The
/// ordinary covariance is that between the columns of images one row high.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    pub width: usize,
    pub direction: Direction,
}

impl Lines {
    pub fn pixels(size: usize) -> Self {
        Self { width: size, direction: Direction::Columns }
    }

    /// The side of the scatter matrix, for images of `size` pixels.
    pub fn order(self, size: usize) -> usize {
        match self.direction {
            Direction::Rows => size / self.width,
            Direction::Columns => self.width,
        }
    }

    fn of(self, data: Centred<'_>) -> Operand<'_> {
        data.by_line(self.width, self.direction)
    }
}

/// Exact sums hold whole numbers: each pixel's sum, and the raw products. Float sums hold the mean
/// and the products about that mean, because raw float products would cancel.
#[derive(Clone)]
pub struct Sums<'a> {
    pub count: u64,
    pub exact: bool,
    pub first: Cow<'a, [f64]>,
    /// Square and column-major, with the lower triangle filled.
    pub second: Vec<(Lines, Cow<'a, [f64]>)>,
}

fn square(values: &mut [f64]) -> MatMut<'_, f64> {
    let order = values.len().isqrt();
    MatMut::from_column_major_slice_mut(values, order, order)
}

impl Sums<'_> {
    fn empty(size: usize, exact: bool, lines: &[Lines]) -> Result<Sums<'static>> {
        let matrix = |&lines: &Lines| Ok((lines, zeroed(lines.order(size), lines.order(size))?.into()));
        Ok(Sums {
            count: 0,
            exact,
            first: zeroed(size, 1)?.into(),
            second: lines.iter().map(matrix).collect::<Result<_>>()?,
        })
    }

    pub fn accumulate(source: &dyn Source, lines: &[Lines], precision: Precision) -> Result<Sums<'static>> {
        let extent = source.extent();
        let mut sums = Self::empty(extent.size, extent.holds_bytes, lines)?;
        sums.begin_stage(extent.count);
        source.scan(&mut |_, images| {
            let Some(bytes) = images.bytes().filter(|_| sums.exact) else {
                require!(!sums.exact, "the source's blocks differ in type");
                let mean = mean(&images)?;
                sums.add_float_products(Centred::new(images, &mean), precision)?;
                return sums.join_means(images.count as u64, &mean);
            };
            sums.count += images.count as u64;
            add_byte_sums(bytes, sums.first.to_mut())?;
            sums.second.iter_mut().try_for_each(|(lines, matrix)| {
                let operand = lines.of(images.into());
                exact::add_product(Kernel::best(), square(matrix.to_mut()), &operand, &operand, Part::Lower)
            })
        })?;
        // Refused now, so that a bad batch never reaches the sums that it would be merged with.
        for (lines, matrix) in &sums.second {
            ensure_finite(matrix.iter().step_by(lines.order(extent.size) + 1).copied())?;
        }
        Ok(sums)
    }

    /// The pixel scatter about a known mean, with each image weighted. It cannot be merged.
    pub fn weighted(source: &dyn Source, mean: &[f64], weights: &[f64], precision: Precision) -> Result<Sums<'static>> {
        let extent = source.extent();
        let mut sums = Self::empty(extent.size, false, &[Lines::pixels(extent.size)])?;
        sums.begin_stage(extent.count);
        source.scan(&mut |range, images| {
            sums.add_float_products(Centred::new(images, mean).weighted(Some(&weights[range])), precision)
        })?;
        Ok(Sums { count: extent.count as u64, first: mean.to_vec().into(), ..sums })
    }

    fn begin_stage(&self, count: usize) {
        let size = self.first.len();
        let orders: usize = self.second.iter().map(|(lines, _)| lines.order(size)).sum();
        watch::stage("Multiplying", Part::Lower.work(orders, size, count) as f64);
    }

    fn add_float_products(&mut self, data: Centred, precision: Precision) -> Result<()> {
        self.second.iter_mut().try_for_each(|(lines, matrix)| {
            let operand = lines.of(data);
            float::add_product(precision, square(matrix.to_mut()), &operand, &operand, Part::Lower)
        })
    }

    /// Completes a merge of float sums whose products are already added: the two groups' means
    /// scatter about the joint mean too (Chan, Golub and LeVeque, 1979).
    fn join_means(&mut self, count: u64, mean: &[f64]) -> Result<()> {
        let (before, share) = (self.count, count as f64 / (self.count + count) as f64);
        let gap: Vec<f64> = mean.iter().zip(self.first.iter()).map(|(other, own)| other - own).collect();
        self.first.to_mut().iter_mut().zip(&gap).for_each(|(own, gap)| *own += gap * share);
        self.count += count;
        if before == 0 {
            return Ok(());
        }
        let weight = [(before as f64 * share).sqrt()];
        self.add_float_products(Centred::from(Images::new(&gap, gap.len())).weighted(Some(&weight)), Precision::Double)
    }

    pub fn merge(self, other: &Sums) -> Result<Sums<'static>> {
        let shape =
            |sums: &Sums| (sums.first.len(), sums.second.iter().map(|(_, matrix)| matrix.len()).collect::<Vec<_>>());
        require!(shape(&self) == shape(other), "the sums are of different shapes");
        if self.exact != other.exact {
            return if self.exact { self.as_floats()?.merge(other) } else { self.merge(&other.as_floats()?) };
        }
        let mut merged = self.into_owned()?;
        for ((_, own), (_, other)) in merged.second.iter_mut().zip(&other.second) {
            add_lower(own.to_mut(), other)?;
        }
        if merged.exact {
            merged.count += other.count;
            merged.first.to_mut().iter_mut().zip(other.first.iter()).for_each(|(own, other)| *own += other);
        } else {
            merged.join_means(other.count, &other.first)?;
        }
        Ok(merged)
    }

    fn into_owned(self) -> Result<Sums<'static>> {
        let owned = |(lines, matrix): (Lines, Cow<[f64]>)| match matrix {
            Cow::Owned(values) => Ok((lines, values.into())),
            Cow::Borrowed(values) => {
                let mut copy = zeroed(values.len(), 1)?;
                add_lower(&mut copy, values)?;
                Ok((lines, copy.into()))
            }
        };
        let second = self.second.into_iter().map(owned).collect::<Result<_>>()?;
        Ok(Sums { count: self.count, exact: self.exact, first: self.first.into_owned().into(), second })
    }

    pub fn as_floats(&self) -> Result<Sums<'static>> {
        let scatter = |index: usize| Ok((self.second[index].0, Vec::from(self.finish(index, 1.0)?.data).into()));
        let second = (0..self.second.len()).map(scatter).collect::<Result<_>>()?;
        Ok(Sums { count: self.count, exact: false, first: self.mean().into(), second })
    }

    pub fn mean(&self) -> Vec<f64> {
        let divisor = if self.exact { self.count as f64 } else { 1.0 };
        self.first.iter().map(|value| value / divisor).collect()
    }

    /// The lower triangle of scatter matrix `index` about the mean, over `divisor`.
    pub fn finish(&self, index: usize, divisor: f64) -> Result<Matrix> {
        let (lines, products) = &self.second[index];
        let order = lines.order(self.first.len());
        let below = |j: usize| &products[j * order..][j..order];
        let mut scatter = zeros(order, order)?;
        if self.exact {
            self.centre_exactly(*lines, below, divisor, &mut scatter)?;
        } else {
            update_columns(&mut scatter, |j, column| {
                vectorized!(
                    column[j..].iter_mut().zip(below(j)).for_each(|(entry, product)| *entry = product / divisor)
                );
            })?;
        }
        ensure_finite([scatter.trace()].into_iter())?;
        Ok(scatter)
    }

    /// `(N · Σxy − Σx · Σy) / (N · divisor)`, with a numerator that is exact.
    fn centre_exactly<'s>(
        &self,
        lines: Lines,
        below: impl Fn(usize) -> &'s [f64] + Sync,
        divisor: f64,
        out: &mut Matrix,
    ) -> Result<()> {
        let totals = lines.of(Images::new(&self.first, self.first.len()).into());
        let (order, depth) = (totals.count(), totals.depth());
        let terms = self.count.saturating_mul(depth as u64);
        require!(terms <= MOST_TERMS, "exact sums hold at most {} images of this size", MOST_TERMS / depth as u64);
        let (count, denominator) = (self.count as f64, self.count as f64 * divisor);

        // While every intermediate is below 2⁵³, floats are exact too, and they vectorise.
        if terms.saturating_mul(self.count) <= MOST_TERMS {
            float::add_product(Precision::Double, view_mut(out), &totals, &totals, Part::Lower)?;
            return update_columns(out, |j, column| {
                vectorized!(for (entry, product) in column[j..].iter_mut().zip(below(j)) {
                    *entry = (count * product - *entry) / denominator;
                })
            });
        }
        let mut unused = Vec::new();
        let totals: MatRef<f64> = totals.block(0..order, 0..depth, &mut unused)?;
        let totals: Vec<u64> = totals.row_iter().flat_map(|line| line.iter().map(|&total| total as u64)).collect();
        update_columns(out, |j, column| {
            let lines = totals[j * depth..].chunks_exact(depth);
            for ((entry, &product), line) in column[j..].iter_mut().zip(below(j)).zip(lines) {
                let crossed: u128 =
                    line.iter().zip(&totals[j * depth..]).map(|(&a, &b)| u128::from(a) * u128::from(b)).sum();
                *entry = rounded(i128::from(self.count) * i128::from(product as i64) - crossed as i128) / denominator;
            }
        })
    }
}

/// Touches only the lower triangle, so that the upper one's pages are never made real.
fn add_lower(own: &mut [f64], other: &[f64]) -> Result<()> {
    const COLUMNS: usize = 128;
    let order = own.len().isqrt();
    let tasks = own.chunks_mut(COLUMNS * order).zip(other.chunks(COLUMNS * order)).enumerate();
    threads::for_each(tasks, |(task, (own, other))| {
        for ((own, other), j) in own.chunks_mut(order).zip(other.chunks(order)).zip(task * COLUMNS..) {
            vectorized!(own[j..].iter_mut().zip(&other[j..]).for_each(|(own, other)| *own += other));
        }
        Ok(())
    })
}
