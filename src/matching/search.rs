//! Exact k-nearest-neighbour search, with ties going to the lowest index.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::distance::{Metric, Query};
use super::screen::{Block, cut_off};
use crate::error::{Result, require};
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::pieces;
use crate::memory::{ensure_available, zeroed};
use crate::simd::vectorized;
use crate::{moments, threads, watch};

/// With fewer queries, converting the gallery for a matrix product costs more than it saves.
const FEWEST_SCREENED: usize = 4;
/// Gallery vectors screened at a time: their terms with a block of queries stay in the cache.
const GALLERY_BLOCK: usize = 192;
/// Values compared, below which a second thread does not pay.
const GRAIN: usize = 1 << 18;

/// Row `i` holds query `i`'s `k` neighbours, nearest first.
pub struct Neighbours {
    pub distances: Vec<f64>,
    pub indices: Vec<i64>,
}

/// The best `k` so far. Non-negative floats are ordered as their bits are.
struct Best {
    k: usize,
    heap: BinaryHeap<(u64, usize)>,
}

impl Best {
    fn new(k: usize) -> Self {
        Self { k, heap: BinaryHeap::new() }
    }

    #[inline(always)]
    fn worst(&self) -> f64 {
        self.heap.peek().filter(|_| self.heap.len() == self.k).map_or(f64::INFINITY, |&(bits, _)| f64::from_bits(bits))
    }

    #[inline(always)]
    fn offer(&mut self, entry: (u64, usize)) {
        if self.heap.len() < self.k {
            self.heap.push(entry);
        } else if self.heap.peek().is_some_and(|&worst| entry < worst) {
            self.heap.pop();
            self.heap.push(entry);
        }
    }
}

pub fn nearest(metric: Metric, gallery: Images, queries: Images, k: usize) -> Result<Neighbours> {
    require!((1..=gallery.count).contains(&k), "k={k} must be between 1 and the gallery's size, {}", gallery.count);
    require!(
        gallery.size == queries.size,
        "the gallery has {} features and the queries have {}",
        gallery.size,
        queries.size
    );
    ensure_available(48.0 * queries.count as f64 * k as f64)?;
    let mut found = Neighbours { distances: zeroed(queries.count, k)?, indices: zeroed(queries.count, k)? };
    let screened = matches!(metric, Metric::Euclidean | Metric::Cosine)
        && queries.count >= FEWEST_SCREENED
        && gallery.count >= 8 * k;
    // Any point among the data serves as the origin; it only has to keep the bounds tight.
    let origin = screened.then(|| moments::mean(&queries.slice(0..queries.count.min(64)))).transpose()?;

    // The result is exact, so unlike a sum it cannot depend on how the work is cut.
    let tasks =
        (gallery.count * queries.count).saturating_mul(gallery.size).div_ceil(GRAIN).clamp(1, 2 * threads::count());
    let largest_block =
        if screened { ((1 << 20) / gallery.size).clamp(48, 512) } else { ((1 << 15) / gallery.size).max(8) };
    let query_block = queries.count.div_ceil(queries.count.div_ceil(largest_block).max(1)).max(1);
    let gallery_shares = tasks.div_ceil(queries.count.div_ceil(query_block).max(1));
    let best: Vec<Mutex<Best>> = (0..queries.count).map(|_| Mutex::new(Best::new(k))).collect();
    let shares = pieces(0..gallery.count, gallery.count.div_ceil(gallery_shares));
    let tasks: Vec<_> = pieces(0..queries.count, query_block)
        .flat_map(|own| shares.clone().map(move |share| (own.clone(), share)))
        .collect();

    watch::stage("Searching", gallery.count as f64 * queries.count as f64);
    threads::for_each_with(tasks, |scratch, (own, share)| {
        let prepare = |index| Ok((Query::new(metric, queries, index)?, Best::new(k)));
        let mut searches = own.clone().map(prepare).collect::<Result<Vec<_>>>()?;
        with_pixels!(gallery.pixels, values => match &origin {
            Some(origin) => screen(metric, origin, values, share, queries.slice(own.clone()), &mut searches, scratch),
            None => scan(values, gallery.size, share, &mut searches),
        })?;
        for ((_, local), shared) in searches.into_iter().zip(&best[own]) {
            let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
            local.heap.into_iter().for_each(|entry| shared.offer(entry));
        }
        Ok(())
    })?;

    let rows = found.distances.chunks_mut(k).zip(found.indices.chunks_mut(k));
    for (best, (distances, indices)) in best.into_iter().zip(rows) {
        let mut entries = best.into_inner().unwrap_or_else(PoisonError::into_inner).heap.into_vec();
        entries.sort_unstable();
        for (at, (bits, index)) in entries.into_iter().enumerate() {
            (distances[at], indices[at]) = (f64::from_bits(bits), index as i64);
        }
    }
    Ok(found)
}

fn scan<P: Pixel>(gallery: &[P], size: usize, share: Range<usize>, searches: &mut [(Query, Best)]) -> Result<()> {
    for block in pieces(share, ((1 << 15) / size).max(1)) {
        for (query, best) in &mut *searches {
            vectorized!({
                for (vector, index) in gallery[block.start * size..].chunks_exact(size).zip(block.clone()) {
                    best.offer((query.distance(vector)?.to_bits(), index));
                }
                Result::Ok(())
            })?;
        }
        watch::advance(block.len() * searches.len())?;
    }
    Ok(())
}

fn screen<P: Pixel>(
    metric: Metric,
    origin: &[f64],
    gallery: &[P],
    share: Range<usize>,
    queries: Images,
    searches: &mut [(Query, Best)],
    (query_block, gallery_block, buffer): &mut (Block, Block, Vec<f32>),
) -> Result<()> {
    const RUN: usize = 64;
    let size = queries.size;
    with_pixels!(queries.pixels, values => query_block.load(metric, origin, values))?;
    for block in pieces(share, GALLERY_BLOCK) {
        gallery_block.load(metric, origin, &gallery[block.start * size..block.end * size])?;
        let terms = gallery_block.cross_terms(query_block, size, buffer)?;
        vectorized!({
            for (((query, best), terms), &square) in
                searches.iter_mut().zip(terms.chunks_exact(block.len())).zip(&query_block.squares)
            {
                let mut limit = cut_off(metric, best.worst(), square);
                for ((terms, squares), start) in
                    terms.chunks(RUN).zip(gallery_block.squares.chunks(RUN)).zip(block.clone().step_by(RUN))
                {
                    let bounds = terms.iter().zip(squares).map(|(term, square)| term + square);
                    if bounds.clone().fold(true, |all, bound| all & (bound > limit)) {
                        continue;
                    }
                    for (bound, index) in bounds.zip(start..) {
                        if bound > limit {
                            continue;
                        }
                        best.offer((query.distance(&gallery[index * size..][..size])?.to_bits(), index));
                        limit = cut_off(metric, best.worst(), square);
                    }
                }
            }
            Result::Ok(())
        })?;
        watch::advance(block.len() * searches.len())?;
    }
    Ok(())
}
