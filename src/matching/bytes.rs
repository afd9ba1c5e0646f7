//! Exact dot products between byte templates. The last byte of one is its grain, which takes no part.

use crate::error::Result;
use crate::images::Images;
use crate::matrix::{Matrix, mirror, update_columns, view_mut, zeros};
use crate::products::{Centred, Part, exact};
use crate::simd::{Kernel, vectorized};
use crate::{threads, watch};

/// Up to this many queries, packing the gallery for the kernels costs more than the products.
const FEW: usize = 3;
/// Bytes of the gallery that are worth a task of their own.
const GRAIN: usize = 1 << 19;

#[inline(always)]
pub fn byte_dot(a: &[u8], b: &[u8]) -> f64 {
    // An i32 holds 33,025 worst-case products.
    const RUN: usize = 1 << 15;
    let mut total = 0.0;
    for (a, b) in a[..a.len() - 1].chunks(RUN).zip(b.chunks(RUN)) {
        let mut sum = 0i32;
        for (&a, &b) in a.iter().zip(b) {
            sum += i32::from(a) * i32::from(b);
        }
        total += f64::from(sum);
    }
    total
}

/// Each query's products with the gallery, one query a column.
pub fn byte_products(gallery: &[u8], queries: &[u8], size: usize) -> Result<Matrix> {
    let [known, asked] = [gallery, queries].map(|vectors| Centred::from(Images::new(vectors, size)).by_image());
    let mut out = zeros(known.count(), asked.count())?;
    if asked.count() <= FEW {
        let per_task = GRAIN.div_ceil(size);
        for (column, query) in out.as_mut_slice().chunks_mut(known.count().max(1)).zip(queries.chunks(size)) {
            threads::for_each(column.chunks_mut(per_task).zip(gallery.chunks(per_task * size)), |(out, vectors)| {
                vectorized!(for (out, vector) in out.iter_mut().zip(vectors.chunks_exact(size)) {
                    *out = byte_dot(vector, query);
                });
                Ok(())
            })?;
        }
        return Ok(out);
    }
    let part = if std::ptr::eq(gallery, queries) { Part::Lower } else { Part::All };
    watch::stage("Comparing", part.work(known.count(), asked.count(), size) as f64);
    exact::add_product(Kernel::best(), view_mut(&mut out), &known, &asked, part)?;
    if part == Part::Lower {
        mirror(view_mut(&mut out));
    }
    let grains: Vec<f64> = gallery.chunks(size).map(|template| template[size - 1].into()).collect();
    update_columns(&mut out, |j, column| {
        let own = f64::from(queries[j * size + size - 1]);
        column.iter_mut().zip(&grains).for_each(|(product, grain)| *product -= own * grain);
    })?;
    Ok(out)
}
