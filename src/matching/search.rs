//! Exact k-nearest-neighbour search, with ties going to the lowest index.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::distance::{Metric, Query};
use super::screen::{Copies, Frame, MOST_KNOWN, WORDS};
use crate::error::{Result, require};
use crate::images::{Images, Pixel, with_pixels};
use crate::matrix::pieces;
use crate::memory::{ensure_available, scratch, zeroed};
use crate::simd::vectorized;
use crate::{threads, watch};

/// With fewer queries, converting the gallery for a matrix product costs more than it saves.
const FEWEST_SCREENED: usize = 4;
/// Values compared, below which a second thread does not pay.
const CHUNK_SIZE: usize = 1 << 18;
/// From this many neighbours, a search of one gallery vector in as many pays for the radius that it suggests.
const SAMPLING: usize = 16;

/// Row `i` holds query `i`'s `k` neighbours, nearest first.
pub struct Neighbours {
    pub distances: Vec<f64>,
    pub indices: Vec<i64>,
}

/// A distance above an index, as one number that compares without a branch. Non-negative floats are
/// ordered as their bits are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u128);

impl Entry {
    fn new(distance: f64, index: usize) -> Self {
        Self(u128::from(distance.to_bits()) << 64 | index as u128)
    }

    fn distance(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }
}

/// The best `k` so far, and some spare ones. Selecting among them now and then costs less than a heap's upkeep.
struct Best {
    k: usize,
    entries: Vec<Entry>,
    /// The `k`-th best at the last selection.
    bar: Entry,
    /// How many entries bring on the next.
    room: usize,
}

impl Best {
    /// It takes none beyond `radius`.
    fn new(k: usize, radius: f64) -> Self {
        Self { k, entries: Vec::new(), bar: Entry::new(radius, usize::MAX), room: k }
    }

    #[inline(always)]
    fn worst(&self) -> f64 {
        self.bar.distance()
    }

    #[inline(always)]
    fn offer(&mut self, entry: Entry) {
        if entry < self.bar {
            self.entries.push(entry);
            if self.entries.len() == self.room {
                self.select();
            }
        }
    }

    fn select(&mut self) {
        self.bar = *self.entries.select_nth_unstable(self.k - 1).1;
        self.entries.truncate(self.k);
        self.room = self.k + 1 + self.k / 3;
        self.entries.reserve_exact(self.room - self.k);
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
    ensure_available(64.0 * queries.count as f64 * k as f64)?;
    let mut found = Neighbours { distances: zeroed(queries.count, k)?, indices: zeroed(queries.count, k)? };
    let mut radii = vec![f64::INFINITY; queries.count];
    if k >= SAMPLING && is_screened(metric, gallery, queries, k) {
        // Most of the work goes on candidates that later ones displace. A sample shows how far k will reach, with
        // four standard deviations to spare.
        let expected = k as f64 / SAMPLING as f64;
        let rank = (expected + 4.0 * expected.sqrt()) as usize + 1;
        let sample: Vec<_> = (0..gallery.count).step_by(SAMPLING).collect();
        let sampled = with_chosen(gallery, &sample, |sample| nearest(metric, sample, queries, rank))?;
        radii = sampled.distances.chunks(rank).map(|distances| distances[rank - 1]).collect();
    }
    let mut best = within(metric, gallery, queries, k, &radii)?;
    let short: Vec<_> = (0..queries.count).filter(|&query| best[query].len() < k).collect();
    if !short.is_empty() {
        let everywhere = vec![f64::INFINITY; short.len()];
        let again = with_chosen(queries, &short, |queries| within(metric, gallery, queries, k, &everywhere))?;
        short.into_iter().zip(again).for_each(|(query, entries)| best[query] = entries);
    }

    let per_task = (CHUNK_SIZE / 32).div_ceil(k);
    let rows = found.distances.chunks_mut(per_task * k).zip(found.indices.chunks_mut(per_task * k));
    threads::for_each(best.chunks_mut(per_task).zip(rows), |(best, (distances, indices))| {
        best.iter_mut().for_each(|entries| entries.sort_unstable());
        for ((entry, distance), index) in best.iter().flat_map(|entries| &entries[..k]).zip(distances).zip(indices) {
            (*distance, *index) = (entry.distance(), entry.0 as i64);
        }
        Ok(())
    })?;
    Ok(found)
}

fn is_screened(metric: Metric, gallery: Images, queries: Images, k: usize) -> bool {
    matches!(metric, Metric::Euclidean | Metric::Cosine) && queries.count >= FEWEST_SCREENED && gallery.count >= 8 * k
}

fn with_chosen<T>(vectors: Images, chosen: &[usize], visit: impl FnOnce(Images) -> Result<T>) -> Result<T> {
    with_pixels!(vectors.pixels, values => {
        let mut copy = zeroed(chosen.len(), vectors.size)?;
        for (out, &index) in copy.chunks_exact_mut(vectors.size).zip(chosen) {
            out.copy_from_slice(&values[index * vectors.size..][..vectors.size]);
        }
        visit(Images::new(&copy, vectors.size))
    })
}

/// For each query, in no order: its `k` nearest and perhaps a few more, or all within its radius if those are fewer.
fn within(metric: Metric, gallery: Images, queries: Images, k: usize, radii: &[f64]) -> Result<Vec<Vec<Entry>>> {
    let screened = is_screened(metric, gallery, queries, k);
    let frame = screened.then(|| Frame::new(metric, gallery, queries.count)).transpose()?;

    // The result is exact, so unlike a sum it cannot depend on how the work is cut.
    let threads =
        (gallery.count * queries.count).saturating_mul(gallery.size).div_ceil(CHUNK_SIZE).clamp(1, threads::count());
    let largest_block =
        if screened { ((1 << 20) / gallery.size).clamp(48, 1024) } else { ((1 << 15) / gallery.size).max(8) };
    // Each share of the gallery finds its own k best, so the queries are cut first.
    let query_blocks = queries.count.div_ceil(largest_block).max(1);
    let (query_blocks, gallery_shares) =
        if query_blocks > 1 { (query_blocks.next_multiple_of(threads), 1) } else { (1, threads) };
    let query_block = queries.count.div_ceil(query_blocks);
    let best: Vec<Mutex<Best>> = radii.iter().map(|&radius| Mutex::new(Best::new(k, radius))).collect();
    let shares = pieces(0..gallery.count, gallery.count.div_ceil(gallery_shares));
    let tasks: Vec<_> = pieces(0..queries.count, query_block)
        .flat_map(|own| shares.clone().map(move |share| (own.clone(), share)))
        .collect();

    watch::stage("Searching", gallery.count as f64 * queries.count as f64);
    threads::for_each_with(tasks, |scratch, (own, share)| {
        let prepare = |index| Ok((Query::new(metric, queries, index)?, Best::new(k, radii[index])));
        let mut searches = own.clone().map(prepare).collect::<Result<Vec<_>>>()?;
        with_pixels!(gallery.pixels, values => match &frame {
            Some(frame) => screen(frame.clone(), values, share, queries.slice(own.clone()), &mut searches, scratch),
            None => scan(values, gallery.size, share, &mut searches),
        })?;
        for ((_, local), shared) in searches.into_iter().zip(&best[own]) {
            let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let earlier = std::mem::replace(&mut *shared, local);
            earlier.entries.into_iter().for_each(|entry| shared.offer(entry));
        }
        Ok(())
    })?;
    Ok(best.into_iter().map(|best| best.into_inner().unwrap_or_else(PoisonError::into_inner).entries).collect())
}

fn scan<P: Pixel>(gallery: &[P], size: usize, share: Range<usize>, searches: &mut [(Query, Best)]) -> Result<()> {
    for block in pieces(share, ((1 << 15) / size).max(1)) {
        for (query, best) in &mut *searches {
            vectorized!({
                for (vector, index) in gallery[block.start * size..].chunks_exact(size).zip(block.clone()) {
                    best.offer(Entry::new(query.distance(vector)?, index));
                }
                Result::Ok(())
            })?;
        }
        watch::advance(block.len() * searches.len())?;
    }
    Ok(())
}

fn screen<P: Pixel>(
    mut frame: Frame,
    gallery: &[P],
    share: Range<usize>,
    queries: Images,
    searches: &mut [(Query, Best)],
    (asked, known, buffer): &mut (Copies, Copies, Vec<f32>),
) -> Result<()> {
    let (size, k) = (queries.size, searches[0].1.k);
    let (mut cut_offs, mut words, mut open, mut measured) = (Vec::new(), Vec::new(), Vec::new(), 0);
    // Nothing can be ruled out until there are k candidates, so the blocks start small.
    let mut rest = share.clone();
    while !rest.is_empty() {
        let seen = rest.start - share.start;
        let block = rest.start..rest.end.min(rest.start + (3 * seen).clamp(4, MOST_KNOWN));
        rest.start = block.end;
        // Neighbours that are nearer than the grid is fine let too many others through.
        let is_too_coarse = frame.has_bytes() && measured > searches.len() * (8 * k + 64 + seen / 32);
        if is_too_coarse {
            frame = frame.without_bytes();
        }
        if is_too_coarse || seen == 0 {
            asked.load(&frame, queries)?;
            cut_offs =
                searches.iter().enumerate().map(|(at, (_, best))| asked.cut_off(&frame, at, best.worst())).collect();
        }
        let vectors = &gallery[block.start * size..block.end * size];
        known.load(&frame, Images::new(vectors, size))?;
        for own in pieces(0..searches.len(), if frame.has_bytes() { 64 } else { 512 }) {
            let terms = known.terms(&frame, asked, own.clone(), buffer)?;
            open.clear();
            let (words, mut count) = (scratch(&mut words, WORDS * own.len() + 1)?, 0);
            vectorized!(for (number, terms) in own.zip(terms.chunks_exact(known.stride())) {
                let Some(bits) = known.open(terms, cut_offs[number]) else { continue };
                // Empty words are overwritten, because a branch on each would be mispredicted.
                for (at, bits) in bits.into_iter().enumerate() {
                    words[count] = (number, 64 * at, bits);
                    count += usize::from(bits != 0);
                }
            });
            for &mut (number, start, mut bits) in &mut words[..count] {
                while bits != 0 {
                    open.push((number, start + bits.trailing_zeros() as usize, 0.0));
                    bits &= bits - 1;
                }
            }
            // Measured apart from the selections, so that one distance need not wait for the last.
            vectorized!({
                for (number, at, distance) in &mut open {
                    *distance = searches[*number].0.distance(&vectors[*at * size..][..size])?;
                }
                Result::Ok(())
            })?;
            for found in open.chunk_by(|a, b| a.0 == b.0) {
                let (number, best) = (found[0].0, &mut searches[found[0].0].1);
                let before = best.worst();
                found.iter().for_each(|&(_, at, distance)| best.offer(Entry::new(distance, block.start + at)));
                if best.worst() < before {
                    cut_offs[number] = asked.cut_off(&frame, number, best.worst());
                }
            }
            measured += open.len();
        }
        watch::advance(block.len() * searches.len())?;
    }
    Ok(())
}
