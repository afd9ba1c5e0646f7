//! PCANet (Chan et al., 2015): two stages of principal patch filters, the second stage's signs as a
//! code for each pixel, and the square roots of the codes' counts in each cell.

mod codes;
mod grain;
mod plane;
mod pooling;
mod scatter;

pub use pooling::{Pooling, kept_cells};

use crate::eigen::{self, Amount};
use crate::error::{Result, require};
use crate::images::Images;
use crate::matrix::{Matrix, pieces, view};
use crate::pixels::Resampling;
use crate::products::Real;
use crate::products::vectors::TO_LOW_BITS;
use crate::{threads, watch};
use codes::Coder;
use grain::Agreement;
use plane::{Bank, FILTERS, Layout, Plane};
use scatter::LagSums;

/// A code is one byte.
pub const MOST_BITS: usize = 8;

/// The filters of both stages, one after another, each `patch × patch`.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub resampling: &'a Resampling,
    pub patch: usize,
    pub first: &'a [f64],
    pub second: &'a [f64],
}

#[derive(Default)]
struct Scratch {
    pixels: Vec<f64>,
    planes: [Plane; 2],
    responses: Vec<f64>,
}

/// Learns the two stages' filters, one a column. With `mirror`, the patches' mirror images count
/// too, which makes each filter symmetric or antisymmetric.
pub fn fit(
    images: Images,
    resampling: &Resampling,
    patch: usize,
    counts: [usize; 2],
    mirror: bool,
) -> Result<[Matrix; 2]> {
    let learn = |first: &[f64], count: usize| {
        let scatter = Network { resampling, patch, first, second: &[] }.patch_scatter(images, mirror)?;
        let mut filters = eigen::principal(view(&scatter), Amount::Count(count).into(), patch * patch - 1)?.vectors;
        for mut filter in filters.column_iter_mut() {
            // An antisymmetric filter has two largest entries. Rounding, which differs between CPUs, must not pick one.
            let largest = filter.amax() * (1.0 - 1e-9);
            filter *= filter.iter().find(|weight| weight.abs() >= largest).map_or(1.0, |leader| leader.signum());
        }
        Result::Ok(filters)
    };
    watch::stage("Learning filters", (images.count * (1 + counts[0])) as f64);
    let first = learn(&[], counts[0])?;
    let second = learn(first.as_slice(), counts[1])?;
    Ok([first, second])
}

/// A histogram of the codes for each first-stage map and each cell.
pub fn feature_count([maps, bits]: [usize; 2], cells: usize) -> Result<usize> {
    require!(maps > 0 && (1..=MOST_BITS).contains(&bits), "the second stage has 1 to {MOST_BITS} filters");
    Ok((maps * cells) << bits)
}

impl Network<'_> {
    fn taps(&self) -> usize {
        self.patch * self.patch
    }

    fn layout(&self) -> Layout {
        let (height, width) = self.resampling.shape();
        Layout { height, width, patch: self.patch }
    }

    /// Shows `visit` each first-stage map of an image or, while there are no filters, the image itself.
    fn for_each_map(
        &self,
        first: &Bank,
        images: Images,
        index: usize,
        buffers: &mut Scratch,
        mut visit: impl FnMut(usize, &Plane) -> Result<()>,
    ) -> Result<()> {
        let (Scratch { pixels, planes: [image, map], responses }, layout) = (buffers, self.layout());
        image.load(self.resampling.apply(images, index, pixels)?, layout.width, layout)?;
        if first.count == 0 {
            return visit(0, image);
        }
        for (number, response) in
            image.convolve(first, 0..layout.positions(), responses)?.chunks_exact(layout.positions()).enumerate()
        {
            map.load(response, layout.stride(), layout)?;
            visit(number, map)?;
        }
        Ok(())
    }

    /// The scatter of all mean-removed patches of what [`Self::for_each_map`] shows.
    fn patch_scatter(&self, images: Images, mirror: bool) -> Result<Matrix> {
        let (taps, first) = (self.taps(), Bank::new(self.first, self.layout()));
        let mut shares: Vec<_> = pieces(0..images.count, 8).map(|range| (range, Matrix::zeros(0, 0))).collect();
        threads::for_each_with(shares.iter_mut(), |buffers: &mut Scratch, (range, scatter)| {
            let mut sums = LagSums::new(self.layout())?;
            for index in range.clone() {
                self.for_each_map(&first, images, index, buffers, |_, plane| {
                    sums.add(plane);
                    watch::advance(1)
                })?;
            }
            *scatter = sums.scatter()?;
            Ok(())
        })?;
        let mut raw = shares.into_iter().fold(Matrix::zeros(taps, taps), |total, (_, scatter)| total + scatter);
        raw.fill_upper_triangle_with_lower_triangle();
        if mirror {
            raw += Matrix::from_fn(taps, taps, |i, j| raw[(self.mirrored(i), self.mirrored(j))]);
        }
        let remove_mean = Matrix::identity(taps, taps).add_scalar(-1.0 / taps as f64);
        Ok(&remove_mean * raw * &remove_mean)
    }

    fn mirrored(&self, tap: usize) -> usize {
        tap - tap % self.patch + (self.patch - 1 - tap % self.patch)
    }

    /// Whether each filter changes sign in a mirror.
    fn antisymmetric(&self, filters: &[f64]) -> Vec<bool> {
        let overlap =
            |filter: &[f64]| (0..filter.len()).map(|tap| filter[tap] * filter[self.mirrored(tap)]).sum::<f64>();
        filters.chunks_exact(self.taps()).map(|filter| overlap(filter) < 0.0).collect()
    }

    pub fn feature_count(&self, pooling: &Pooling) -> Result<usize> {
        feature_count([self.first, self.second].map(|stage| stage.len() / self.taps()), pooling.cell_count())
    }

    /// The square roots of the counts, image after image.
    pub fn transform<T: Real>(&self, images: Images, pooling: &Pooling, out: &mut [T]) -> Result<()> {
        self.describe(images, pooling, out, |count| T::narrowed(count.sqrt()), None)
    }

    /// A template is the features in steps of `1 / steps`. Returns each image's grain.
    pub fn templates(&self, images: Images, pooling: &Pooling, steps: f64, out: &mut [u8]) -> Result<Vec<f64>> {
        let byte = |count: f64| ((steps * count.sqrt()).min(255.0) + TO_LOW_BITS).to_bits() as u8;
        let mut grains = vec![0.0; images.count];
        self.describe(images, pooling, out, byte, Some(&mut grains))?;
        Ok(grains)
    }

    fn describe<T: Send>(
        &self,
        images: Images,
        pooling: &Pooling,
        out: &mut [T],
        feature: impl Fn(f64) -> T + Sync,
        grains: Option<&mut [f64]>,
    ) -> Result<()> {
        let (features, maps) = (self.feature_count(pooling)?, self.first.len() / self.taps());
        let map_len = features / maps;
        // Maps are independent, so threads can share those of a lone image. Each then resamples it for itself.
        let task_maps = if images.count < threads::count() { FILTERS } else { maps };
        let banks: Vec<_> =
            self.first.chunks(task_maps * self.taps()).map(|filters| Bank::new(filters, self.layout())).collect();
        let coder = Coder::new(self.second, self.layout());
        // The mirrored image's response is this one's, mirrored, and negated by each odd filter.
        let odd_second = self.antisymmetric(self.second);
        let negated = |odd_first| odd_second.iter().rfold(0, |bits, &odd| 2 * bits + u8::from(odd != odd_first));
        let negated: Vec<u8> = self.antisymmetric(self.first).into_iter().map(negated).collect();
        let mut agreements = vec![Agreement::default(); images.count * banks.len()];
        watch::stage("Filtering", agreements.len() as f64);
        let shares: Vec<_> =
            out.chunks_exact_mut(features).flat_map(|out| out.chunks_mut(task_maps * map_len)).collect();
        threads::for_each_with(
            shares.into_iter().zip(&mut agreements).enumerate(),
            |(buffers, codes, counts): &mut (Scratch, codes::Buffers, Vec<pooling::Histogram>),
             (task, (out, agreement))| {
                let (index, bank) = (task / banks.len(), task % banks.len());
                self.for_each_map(&banks[bank], images, index, buffers, |map, plane| {
                    let codes = coder.encode(plane, negated[bank * task_maps + map], codes)?;
                    if grains.is_some() {
                        agreement.count(codes[0], coder.stride(), self.resampling.shape());
                    }
                    pooling.pool(codes, coder.stride(), counts, &feature, &mut out[map * map_len..][..map_len])
                })?;
                watch::advance(1)
            },
        )?;
        for (grain, agreements) in grains.into_iter().flatten().zip(agreements.chunks(banks.len())) {
            *grain = Agreement::grain(agreements);
        }
        Ok(())
    }
}
