//! Exact dot products between byte templates.

use crate::error::Result;
use crate::images::Images;
use crate::matrix::{Matrix, mirror, pieces, view_mut, zeros};
use crate::products::{Centred, FLUSH_DEPTH, Part, exact};
use crate::simd::{Kernel, STREAMS};
use crate::{threads, watch};

/// Up to this many queries, packing the gallery for the kernels costs more than the products.
const FEW: usize = 3;
/// Bytes of the gallery that are worth a task of their own.
const CHUNK_SIZE: usize = 1 << 19;

/// The products of a query with several templates.
fn byte_dots(templates: [&[u8]; STREAMS], query: &[u8]) -> [f64; STREAMS] {
    let mut totals = [0.0; STREAMS];
    for run in pieces(0..query.len(), FLUSH_DEPTH) {
        let sums = Kernel::best().dots(templates.map(|template| &template[run.start..]), &query[run]);
        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += f64::from(sum));
    }
    totals
}

#[inline(always)]
pub fn byte_dot(a: &[u8], b: &[u8]) -> f64 {
    let mut total = 0.0;
    for (a, b) in a.chunks(FLUSH_DEPTH).zip(b.chunks(FLUSH_DEPTH)) {
        let mut sum = 0u32;
        for (&a, &b) in a.iter().zip(b) {
            sum += u32::from(a) * u32::from(b);
        }
        total += f64::from(sum);
    }
    total
}

fn fill_products(templates: &[u8], query: &[u8], out: &mut [f64]) {
    let apart = out.len().div_ceil(STREAMS);
    for first in 0..apart {
        // Streams that run past the end take the last template again.
        let places: [usize; STREAMS] = std::array::from_fn(|stream| (first + stream * apart).min(out.len() - 1));
        for (at, product) in places.into_iter().zip(byte_dots(places.map(|at| &templates[at * query.len()..]), query)) {
            out[at] = product;
        }
    }
}

/// Each query's products with the gallery, one query a column.
pub fn byte_products(gallery: &[u8], queries: &[u8], size: usize) -> Result<Matrix> {
    let [known, asked] = [gallery, queries].map(|vectors| Centred::from(Images::new(vectors, size)).by_image());
    let mut out = zeros(known.count(), asked.count())?;
    if asked.count() <= FEW {
        let per_task = CHUNK_SIZE.max(gallery.len() / 32).div_ceil(size).next_multiple_of(STREAMS);
        for (column, query) in out.as_mut_slice().chunks_mut(known.count().max(1)).zip(queries.chunks(size)) {
            threads::for_each(column.chunks_mut(per_task).zip(gallery.chunks(per_task * size)), |(out, vectors)| {
                fill_products(vectors, query, out);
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
    Ok(out)
}
