//! Reduction of a symmetric matrix to tridiagonal form, and the way back for its eigenvectors.
//!
//! Each step multiplies the remaining triangle by its reflection's vector. A large matrix waits for the
//! memory, so the steps only read it, and the updates of several are written together.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use faer::{Accum, MatMut, MatRef};

use super::tridiagonal::Tridiagonal;
use crate::error::Result;
use crate::matrix::{Matrix, pieces, view, view_mut, zeros};
use crate::memory::{scratch, zeroed};
use crate::products::float::serial;
use crate::products::vectors::{LANES, Lanes, dot};
use crate::products::{Part, triangular};
use crate::simd::vectorized;
use crate::{threads, watch};

/// Columns swept together, so that one load of the vectors serves several.
const SWEPT: usize = 4;
/// A step is shared between threads while this many rows remain.
const PARALLEL_ROWS: usize = 512;
const SHARES: usize = 4;
/// Steps whose updates are written together.
const DEFERRED: usize = 16;

/// A few columns from their diagonal block down. That block holds both triangles, and the vectors
/// are zero over finished and padding rows, so no loop has an edge.
type Strip<'a> = &'a mut [[Lanes; SWEPT]];

/// The matrix still owes the update `− u wᵀ − w uᵀ`.
#[derive(Clone)]
struct Update {
    u: Vec<Lanes>,
    w: Vec<Lanes>,
}

/// Reflections `I − v vᵀ`, with `|v|² = 2` or `v = 0`; column `j` is zero down to row `j`.
pub(super) struct Reflections(Matrix);

/// Reduces `lower / scale`.
pub(super) fn reduce(lower: MatRef<f64>, scale: f64) -> Result<(Tridiagonal, Reflections)> {
    let n = lower.nrows();
    let blocks = n.div_ceil(LANES);
    let mut storage = zeroed(blocks * (blocks + 1) / 2, LANES / SWEPT)?;
    let mut strips = load(lower, 1.0 / scale, &mut storage);
    let (mut diagonal, mut beside, mut reflections) = (vec![0.0; n], vec![0.0; n], zeros(n, n)?);
    let mut updates = vec![Update { u: vec![Lanes::zeroed(); blocks], w: vec![Lanes::zeroed(); blocks] }; DEFERRED];
    let (mut v, mut owed) = (vec![Lanes::zeroed(); blocks], 0);
    let mut products = vec![Lanes::zeroed(); SHARES * blocks];

    for j in 0..n {
        let first = j / LANES;
        vectorized!({
            v[first..].iter_mut().zip(&*strips[j / SWEPT]).for_each(|(v, stored)| *v = stored[j % SWEPT]);
            for update in &updates[..owed] {
                update.subtract(&mut v, first, |vector| vector[0].0[j % LANES]);
            }
            let column: &mut [f64] = cast_slice_mut(&mut v);
            diagonal[j] = column[j];
            column[first * LANES..=j].fill(0.0);
            beside[j] = make_reflection(&mut column[j + 1..n]);
            reflections.as_mut_slice()[j * n..][j + 1..n].copy_from_slice(&column[j + 1..n]);
        });
        let shares = if n - j >= PARALLEL_ROWS { SHARES } else { 1 };
        let products = &mut products[..shares * blocks];
        products.fill(Lanes::zeroed());
        let settled = if owed == DEFERRED || (shares == 1 && owed % 2 == 0) { std::mem::take(&mut owed) } else { 0 };
        sweep(&mut strips, (j + 1) / SWEPT, &updates[..settled], &v, products)?;
        vectorized!({
            let (product, others) = products.split_at_mut(blocks);
            for update in &updates[..owed] {
                update.subtract(
                    product,
                    first,
                    #[inline(always)]
                    |vector| dot::<f64, f64>(cast_slice(vector), cast_slice(&v[first..])),
                );
            }
            let (w, v): (&mut [f64], &[f64]) = (cast_slice_mut(product), cast_slice(&v));
            for other in others.chunks_exact(blocks) {
                w[j + 1..].iter_mut().zip(&cast_slice::<_, f64>(other)[j + 1..]).for_each(|(w, other)| *w += other);
            }
            w[..=j].fill(0.0);
            let half = 0.5 * dot(&w[j..], &v[j..]);
            w[j..].iter_mut().zip(&v[j..]).for_each(|(w, v)| *w -= half * v);
        });
        updates[owed].w.copy_from_slice(&products[..blocks]);
        std::mem::swap(&mut updates[owed].u, &mut v);
        owed += 1;
    }
    Ok((Tridiagonal { diagonal, beside }, Reflections(reflections)))
}

impl Update {
    /// Brings one column of the matrix, or a sum of columns, up to date from block `first` on.
    /// `weight` takes the same entry, or sum of entries, from a vector's remaining blocks.
    #[inline(always)]
    fn subtract(&self, column: &mut [Lanes], first: usize, weight: impl Fn(&[Lanes]) -> f64) {
        let (u, w) = (&self.u[first..], &self.w[first..]);
        let (own_u, own_w) = (weight(u), weight(w));
        for ((entries, u), w) in column[first..].iter_mut().zip(u).zip(w) {
            *entries = Lanes(std::array::from_fn(|at| entries.0[at] - (u.0[at] * own_w + w.0[at] * own_u)));
        }
    }
}

fn load<'a>(lower: MatRef<f64>, factor: f64, mut storage: Strip<'a>) -> Vec<Strip<'a>> {
    let n = lower.nrows();
    let strip = |columns: std::ops::Range<usize>| {
        let top = columns.start / LANES * LANES;
        let strip = storage.split_off_mut(..(n - top).div_ceil(LANES)).expect("the storage holds the triangle");
        for j in columns {
            for i in top..n.min(top + LANES) {
                strip[0][j % SWEPT].0[i - top] = lower[(i.max(j), i.min(j))] * factor;
            }
            let column = lower.col(j).try_as_col_major().expect("matrices are column-major").as_slice();
            for (block, entries) in strip.iter_mut().zip(column[top..].chunks(LANES)).skip(1) {
                block[j % SWEPT].0.iter_mut().zip(entries).for_each(|(stored, entry)| *stored = entry * factor);
            }
        }
        strip
    };
    pieces(0..n, SWEPT).map(strip).collect()
}

/// Turns a column into the reflection that leaves only its first entry, and returns that entry.
#[inline(always)]
fn make_reflection(column: &mut [f64]) -> f64 {
    let Some((&mut head, tail)) = column.split_first_mut() else {
        return 0.0;
    };
    let tail_square = dot(tail, tail);
    // The matrix is scaled to about 1, so such a tail is nothing, and its square is unreliable.
    if tail_square < 1e-200 {
        column.fill(0.0);
        return head;
    }
    let length = (head * head + tail_square).sqrt().copysign(head);
    column[0] += length;
    let factor = 1.0 / (length * column[0]).sqrt();
    column.iter_mut().for_each(|value| *value *= factor);
    -length
}

/// Applies `updates` to the strips from `first` on, and leaves the matrix times `v` as the sum of `products`' shares.
fn sweep(strips: &mut [Strip], first: usize, updates: &[Update], v: &[Lanes], products: &mut [Lanes]) -> Result<()> {
    let blocks = v.len();
    let run = |start: usize, strips: &mut [Strip], product: &mut [Lanes]| {
        vectorized!(for (strip, index) in strips.iter_mut().zip(start..) {
            for updates in updates.as_chunks().0 {
                update_strip(strip, index * SWEPT, updates);
            }
            multiply_strip(strip, index * SWEPT, v, product);
        })
    };
    let (shares, total) = (products.len() / blocks, strips.len() - first);
    if shares == 1 {
        run(first, &mut strips[first..], products);
        return Ok(());
    }
    // Cuts that give each share an equal area of the triangle.
    let cut = |share: usize| first + total - (total * total * (shares - share) / shares).isqrt();
    let mut rest = &mut strips[first..];
    let tasks = products.chunks_exact_mut(blocks).enumerate().map(|(share, product)| {
        (
            cut(share),
            rest.split_off_mut(..cut(share + 1) - cut(share)).expect("the cuts end at the last strip"),
            product,
        )
    });
    threads::for_each(tasks, |(start, strips, product)| {
        run(start, strips, product);
        Ok(())
    })
}

/// A vector's entries for the columns of the strip that starts at `column`.
#[inline(always)]
fn own_entries(vector: &[Lanes], column: usize) -> [f64; SWEPT] {
    std::array::from_fn(|c| vector[column / LANES].0[column % LANES + c])
}

#[inline(always)]
fn update_strip(strip: Strip, column: usize, updates: &[Update; 2]) {
    let own = updates.each_ref().map(|Update { u, w }| [own_entries(u, column), own_entries(w, column)]);
    let rows = updates.each_ref().map(|Update { u, w }| [u, w].map(|vector| &vector[column / LANES..][..strip.len()]));
    for (index, block) in strip.iter_mut().enumerate() {
        let mut entries = *block;
        for ([u, w], [own_u, own_w]) in rows.iter().zip(&own) {
            for c in 0..SWEPT {
                for at in 0..LANES {
                    entries[c].0[at] -= u[index].0[at] * own_w[c] + w[index].0[at] * own_u[c];
                }
            }
        }
        *block = entries;
    }
}

#[inline(always)]
fn multiply_strip(strip: Strip, column: usize, v: &[Lanes], product: &mut [Lanes]) {
    let (top, own) = (column / LANES, own_entries(v, column));
    // The diagonal block's other triangle is stored, so its transposed part is not counted.
    multiply(&strip[0], own, v[top], &mut product[top], &mut [Lanes::zeroed(); SWEPT]);
    let mut transposed = [Lanes::zeroed(); SWEPT];
    for (block, (v, product)) in strip[1..].iter().zip(v[top + 1..].iter().zip(&mut product[top + 1..])) {
        multiply(block, own, *v, product, &mut transposed);
    }
    // Hidden from the optimiser, which otherwise shapes the loop above after these narrow sums.
    for (entry, sums) in product[top].0[column % LANES..].iter_mut().zip(std::hint::black_box(&transposed)) {
        *entry += sums.total();
    }
}

#[inline(always)]
fn multiply(block: &[Lanes; SWEPT], own: [f64; SWEPT], v: Lanes, product: &mut Lanes, transposed: &mut [Lanes; SWEPT]) {
    let mut sum = *product;
    for c in 0..SWEPT {
        for at in 0..LANES {
            sum.0[at] += block[c].0[at] * own[c];
            transposed[c].0[at] += block[c].0[at] * v.0[at];
        }
    }
    *product = sum;
}

impl Reflections {
    /// Turns the tridiagonal matrix's eigenvectors into the original's. A block `V` of reflections
    /// is `I − V T⁻¹ Vᵀ`, with `T` the unit upper triangle of `VᵀV` (Joffrain et al., 2006).
    pub fn apply(&self, vectors: &mut Matrix) -> Result<()> {
        let (n, count) = vectors.shape();
        // Reflections applied at a time. Each block costs a triangular solve, which only long vectors repay.
        let width = if n < 512 { 16 } else { 32 };
        let block = |columns: &std::ops::Range<usize>| view(&self.0).get(columns.start.., columns.clone());
        let mut triangles = zeros(width, n)?;
        for columns in pieces(0..n, width) {
            let mut triangle = view_mut(&mut triangles).get_mut(..columns.len(), columns.clone());
            serial(triangle.as_mut(), Accum::Replace, block(&columns).transpose(), block(&columns), 1.0, Part::All);
            triangle.diagonal_mut().fill(1.0);
        }
        let per_task = count.div_ceil(count.div_ceil(96).next_multiple_of(2).max(1)).max(16);
        threads::for_each_with(vectors.as_mut_slice().chunks_mut(per_task * n), |buffer: &mut Vec<f64>, vectors| {
            let count = vectors.len() / n;
            // The vectors of large eigenvalues end in zeros, which the last reflections leave as they are.
            let last = |vector: &[f64]| vector.iter().rposition(|&entry| entry != 0.0);
            let reach = vectors.chunks(n).filter_map(last).max().map_or(0, |last| last + 1);
            let mut vectors = MatMut::from_column_major_slice_mut(vectors, n, count);
            for columns in pieces(0..n, width).take(reach.div_ceil(width)).collect::<Vec<_>>().iter().rev() {
                let mut along =
                    MatMut::from_column_major_slice_mut(scratch(buffer, columns.len() * count)?, columns.len(), count);
                let lower_rows = vectors.as_mut().get_mut(columns.start.., ..);
                serial(along.as_mut(), Accum::Replace, block(columns).transpose(), lower_rows.as_ref(), 1.0, Part::All);
                // Read backwards, an upper triangle is a lower one.
                let triangle = view(&triangles).get(..columns.len(), columns.clone());
                triangular::solve(triangle.reverse_rows_and_cols(), along.as_mut().reverse_rows_mut())?;
                serial(lower_rows, Accum::Add, block(columns), along.as_ref(), -1.0, Part::All);
            }
            watch::checkpoint()
        })
    }
}
