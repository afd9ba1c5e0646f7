//! Between flattened images and their coordinates in a basis, whose vectors are themselves images.

use faer::{Accum, MatMut, MatRef};

use crate::error::{Error, Result};
use crate::images::{Images, Source, with_pixels};
use crate::matrix::{Matrix, as_columns, copy_of, pieces, strips, view_mut, zeros};
use crate::memory::{padded_lines, scratch, zeroed};
use crate::products::float::{self, Precision};
use crate::products::vectors::{all_finite, fill_dots};
use crate::products::{Centred, Part, Real, digits};
use crate::simd::{Kernel, STREAMS, vectorized};
use crate::{threads, watch};

/// Up to this many images, reading the basis is the whole cost and plain dot products are fastest.
const FEW: usize = 2;
/// Below this many images, writing digits and joining their sums costs more than the byte kernels save.
const FEWEST_FOR_DIGITS: usize = 64;
/// Values that are worth a task of their own, in loops that only stream through memory.
const CHUNK_SIZE: usize = 1 << 17;

/// The images' coordinates, one image a column.
pub fn project(data: Centred, basis: Images, precision: Precision) -> Result<Matrix> {
    let mut features = zeros(basis.count, data.images.count)?;
    if data.images.count <= FEW {
        let mut image = zeroed::<f64>(basis.size, 1)?;
        for (index, features) in features.as_mut_slice().chunks_mut(basis.count.max(1)).enumerate() {
            data.fetch(index * basis.size, &mut image);
            project_one(&image, basis, features)?;
        }
    } else if suits_digits(data) {
        digits::add_product(
            Kernel::best(),
            view_mut(&mut features).transpose_mut(),
            &data.by_image(),
            basis,
            precision.bits(),
        )?;
        if let Some(weights) = data.weights {
            features.column_iter_mut().zip(weights).for_each(|(mut column, &weight)| column *= weight);
        }
    } else {
        float::add_product(
            precision,
            view_mut(&mut features),
            &Centred::from(basis).by_image(),
            &data.by_image(),
            Part::All,
        )?;
    }
    // NaN and infinity survive every product, so the features answer for the pixels.
    match (vectorized!(all_finite(features.as_slice())), precision) {
        (true, _) => Ok(features),
        (false, Precision::Single) => project(data, basis, Precision::Double),
        (false, _) => Err(Error::NotFinite),
    }
}

fn suits_digits(data: Centred) -> bool {
    data.images.bytes().is_some() && data.images.count >= FEWEST_FOR_DIGITS && Kernel::best().outruns_floats()
}

fn project_one(image: &[f64], basis: Images, features: &mut [f64]) -> Result<()> {
    let per_task = CHUNK_SIZE.div_ceil(basis.size).next_multiple_of(STREAMS);
    with_pixels!(basis.pixels, vectors => {
        threads::for_each(features.chunks_mut(per_task).zip(vectors.chunks(per_task * basis.size)), |(features, vectors)| {
            vectorized!(fill_dots(vectors, image, features));
            Ok(())
        })
    })
}

/// Adds to each column of `out` the sum of the images, weighted by that run of `loadings`.
pub fn back_project(data: Centred, loadings: &[f64], precision: Precision, out: MatMut<f64>) -> Result<()> {
    let loadings = Images::new(loadings, data.images.count);
    // Weights can differ so widely that the largest would leave the others few digits.
    if suits_digits(data) && data.weights.is_none() {
        return digits::add_product(Kernel::best(), out, &data.by_pixel(), loadings, precision.bits());
    }
    float::add_product(precision, out, &data.by_pixel(), &Centred::from(loadings).by_image(), Part::All)
}

/// Adds to each column of `out` the sum of a source's centred images, weighted by that column of `loadings`.
pub fn combine(
    source: &dyn Source,
    (mean, weights): (&[f64], Option<&[f64]>),
    loadings: &[f64],
    precision: Precision,
    mut out: MatMut<f64>,
) -> Result<()> {
    let count = source.extent().count;
    watch::stage("Forming components", loadings.len() as f64 * mean.len() as f64);
    source.scan(&mut |range, images| {
        let data = Centred::new(images, mean).weighted(weights.map(|weights| &weights[range.clone()]));
        if range.len() == count {
            return back_project(data, loadings, precision, out.as_mut());
        }
        back_project(data, copy_of(as_columns(loadings, count).get(range, ..))?.as_slice(), precision, out.as_mut())
    })
}

/// Images from coordinates: `mean` plus the basis weighted by each row of `features`.
pub fn expand<T: Real>(features: Centred, basis: Images, mean: &[f64], out: &mut [T]) -> Result<()> {
    // Pixels and images. Both are long, so that the basis and the features are each packed rarely.
    const TILE: (usize, usize) = (528, 512);
    let (count, size) = (features.images.count, basis.size);
    watch::stage("Reconstructing", count as f64 * size as f64);
    let mut tasks = Vec::new();
    for (images, out) in pieces(0..count, TILE.1).zip(out.chunks_mut(TILE.1 * size)) {
        let tiles = strips(MatMut::from_column_major_slice_mut(out, size, images.len()), TILE.0);
        tasks.extend(tiles.into_iter().map(|(pixels, tile)| (images.clone(), pixels, tile)));
    }
    // Neighbouring tasks write distant rows, so that threads do not wait for the same fresh page.
    tasks.sort_by_key(|(images, pixels, _)| (images.start / (2 * TILE.1), pixels.start));
    // The mean joins the basis as one more vector, of weight 1, so the result is written only once.
    let depth = basis.count + 1;
    threads::for_each_with(tasks, |[a, b]: &mut [Vec<T>; 2], (images, pixels, tile)| {
        let weights = scratch(a, depth * images.len())?;
        for (weights, image) in weights.chunks_exact_mut(depth).zip(images.clone()) {
            features.fetch(image * basis.count, &mut weights[..basis.count]);
            weights[basis.count] = T::narrowed(1.0);
        }
        if !vectorized!(all_finite(weights)) {
            return Err(Error::NotFinite);
        }
        let (vectors, stride) = padded_lines(b, pixels.len(), depth)?;
        for (index, vector) in vectors.chunks_exact_mut(stride).enumerate() {
            let (source, start) =
                if index < basis.count { (basis, index * size) } else { (Images::new(mean, size), 0) };
            Centred::from(source).fetch(start + pixels.start, &mut vector[..pixels.len()]);
        }
        let vectors = MatRef::from_column_major_slice_with_stride(vectors, pixels.len(), depth, stride);
        let weights = MatRef::from_column_major_slice(weights, depth, images.len());
        float::serial(tile, Accum::Replace, vectors, weights, T::narrowed(1.0), Part::All);
        watch::advance(pixels.len() * images.len())
    })
}
