//! Between flattened images and their coordinates in a basis, whose vectors are themselves images.

use faer::{Accum, MatMut, MatRef};

use crate::error::{Error, Result};
use crate::images::{Images, with_pixels};
use crate::matrix::{Matrix, copy_of, pieces, scratch, view_mut, zeroed, zeros};
use crate::products::float::{self, Precision};
use crate::products::kernels::vectorized;
use crate::products::vectors::{dot, largest_magnitude};
use crate::products::{Centred, Part, Real};
use crate::{threads, watch};

/// Up to this many images, reading the basis is the whole cost and plain dot products are fastest.
const FEW: usize = 2;
/// Values that are worth a task of their own, in loops that only stream through memory.
const GRAIN: usize = 1 << 17;

/// The images' coordinates, one image a column.
pub fn project(data: Centred, basis: Images, precision: Precision) -> Result<Matrix> {
    let mut features = zeros(basis.count, data.images.count)?;
    if data.images.count <= FEW {
        let mut image = zeroed::<f64>(basis.size, 1)?;
        for (index, features) in features.as_mut_slice().chunks_mut(basis.count.max(1)).enumerate() {
            data.fetch(index * basis.size, &mut image);
            project_one(&image, basis, features)?;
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
    match (vectorized!(largest_magnitude(features.as_slice())).is_finite(), precision) {
        (true, _) => Ok(features),
        (false, Precision::Single) => project(data, basis, Precision::Double),
        (false, Precision::Double) => Err(Error::NotFinite),
    }
}

fn project_one(image: &[f64], basis: Images, features: &mut [f64]) -> Result<()> {
    let per_task = GRAIN.div_ceil(basis.size);
    with_pixels!(basis.pixels, vectors => {
        threads::for_each(features.chunks_mut(per_task).zip(vectors.chunks(per_task * basis.size)), |(features, vectors)| {
            vectorized!(for (feature, vector) in features.iter_mut().zip(vectors.chunks_exact(basis.size)) {
                *feature = dot(vector, image);
            });
            Ok(())
        })
    })
}

/// Adds to each column of `out` the sum of the images, weighted by that column of `loadings`.
pub fn back_project(data: Centred, loadings: MatRef<f64>, precision: Precision, out: MatMut<f64>) -> Result<()> {
    let loadings = copy_of(loadings)?;
    let loadings = Centred::from(Images::new(loadings.as_slice(), loadings.nrows()));
    float::add_product(precision, out, &data.by_pixel(), &loadings.by_image(), Part::All)
}

/// Images from coordinates: `mean` plus the basis weighted by each row of `features`.
pub fn expand<T: Real>(features: Centred, basis: Images, mean: &[f64], out: &mut [T]) -> Result<()> {
    // A tile of the result stays in the second-level cache between its two writes.
    const TILE: (usize, usize) = (768, 96);
    let (count, size) = (features.images.count, basis.size);
    watch::stage("Reconstructing", count as f64 * size as f64);
    let mut tasks = Vec::new();
    // Each task takes several tiles of one strip of images, to write its fresh pages alone.
    let span =
        if count > 8 * TILE.1 { size } else { (GRAIN / (count * basis.count).max(1)).max(1).next_multiple_of(TILE.0) };
    for (images, out) in pieces(0..count, TILE.1).zip(out.chunks_mut(TILE.1 * size)) {
        let mut rest = MatMut::from_column_major_slice_mut(out, size, images.len());
        for pixels in pieces(0..size, span) {
            let out;
            (out, rest) = rest.split_at_row_mut(pixels.len());
            tasks.push((images.clone(), pixels, out));
        }
    }
    let (features, basis) = (features.by_image(), Centred::from(basis).by_pixel());
    threads::for_each_with(tasks, |[a, b]: &mut [Vec<T>; 2], (images, span, mut out)| {
        let features = features.block(images.clone(), 0..features.depth(), a)?;
        for pixels in pieces(span.clone(), TILE.0) {
            let mut tile = out.as_mut().subrows_mut(pixels.start - span.start, pixels.len());
            vectorized!(for column in tile.as_mut().col_iter_mut() {
                let column = column.try_as_col_major_mut().expect("results are column-major").as_slice_mut();
                column.iter_mut().zip(&mean[pixels.clone()]).for_each(|(value, &mean)| *value = T::narrowed(mean));
            });
            let basis = basis.block(pixels.clone(), 0..basis.depth(), b)?;
            float::serial(tile, Accum::Add, basis, features.transpose(), T::narrowed(1.0), Part::All);
            watch::advance(pixels.len() * images.len())?;
        }
        Ok(())
    })
}

pub fn squared_lengths(data: Centred) -> Result<Vec<f64>> {
    let size = data.images.size;
    let mut squares = zeroed::<f64>(data.images.count, 1)?;
    let per_task = GRAIN.div_ceil(size);
    threads::for_each_with(squares.chunks_mut(per_task).enumerate(), |buffer: &mut Vec<f64>, (task, squares)| {
        let image = scratch(buffer, size)?;
        for (square, index) in squares.iter_mut().zip(task * per_task..) {
            data.fetch(index * size, image);
            *square = vectorized!(dot(image, image));
        }
        Ok(())
    })?;
    if largest_magnitude(&squares).is_finite() { Ok(squares) } else { Err(Error::NotFinite) }
}
