//! The distance from every query to every gallery vector, for curves that need them all.

use super::distance::{Metric, Query, inverse_length};
use crate::error::Result;
use crate::images::{Images, with_pixels};
use crate::matrix::{Matrix, update_columns, view_mut, zeros};
use crate::moments::squared_lengths;
use crate::products::float::{Precision, add_product};
use crate::products::{Centred, Part};
use crate::simd::vectorized;
use crate::{moments, threads};

/// One query a column. Euclidean and cosine distances come from a matrix product, so unlike those
/// of [`super::nearest`] they are good only to about 1e-8 of the data's spread.
pub fn table(metric: Metric, gallery: Images, queries: Images) -> Result<Matrix> {
    let mut out = zeros(gallery.count, queries.count)?;
    let mut multiply = |a: Centred, b: Centred| {
        add_product(Precision::Double, view_mut(&mut out), &a.by_image(), &b.by_image(), Part::All)
    };
    match metric {
        Metric::Euclidean => {
            let origin = moments::mean(&gallery)?;
            let (gallery, queries) = (Centred::new(gallery, &origin), Centred::new(queries, &origin));
            multiply(gallery, queries)?;
            let (known, asked) = (squared_lengths(gallery)?, squared_lengths(queries)?);
            update_columns(&mut out, |j, column| {
                column
                    .iter_mut()
                    .zip(&known)
                    .for_each(|(entry, known)| *entry = (known + asked[j] - 2.0 * *entry).max(0.0).sqrt());
            })?;
        }
        Metric::Cosine => {
            let [known, asked] = [gallery, queries].map(|vectors| -> Vec<f64> {
                with_pixels!(vectors.pixels, values => values.chunks_exact(vectors.size).map(|vector| vectorized!(inverse_length(vector))).collect())
            });
            multiply(Centred::from(gallery).weighted(Some(&known)), Centred::from(queries).weighted(Some(&asked)))?;
            out.apply(|entry| *entry = (1.0 - *entry).max(0.0));
        }
        _ => threads::for_each(out.as_mut_slice().chunks_mut(gallery.count.max(1)).enumerate(), |(index, column)| {
            let query = Query::new(metric, queries, index)?;
            with_pixels!(gallery.pixels, values => vectorized!({
                for (entry, vector) in column.iter_mut().zip(values.chunks_exact(gallery.size)) {
                    *entry = query.distance(vector)?;
                }
                Ok(())
            }))
        })?,
    }
    Ok(out)
}
