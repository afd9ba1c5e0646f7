//! Reduction of a symmetric matrix to tridiagonal form, and the way back for its eigenvectors.
//!
//! Each step makes one pass over the remaining triangle, in which it both finishes the previous
//! reflection and multiplies by the next one's vector.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use faer::{Accum, MatMut, MatRef};

use super::tridiagonal::Tridiagonal;
use crate::error::Result;
use crate::matrix::{Matrix, pieces, view, view_mut, zeros};
use crate::memory::{scratch, zeroed};
use crate::products::float::serial;
use crate::products::vectors::dot;
use crate::products::{Part, triangular};
use crate::simd::vectorized;
use crate::{threads, watch};

const LANES: usize = 8;
/// Columns swept together, so that one load of the vectors serves several.
const SWEPT: usize = 4;
/// A step is shared between threads while this many rows remain.
const PARALLEL_ROWS: usize = 512;
const SHARES: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Lanes([f64; LANES]);

/// A few columns from their diagonal block down. That block holds both triangles, and the vectors
/// are zero over finished and padding rows, so no loop has an edge.
type Strip<'a> = &'a mut [[Lanes; SWEPT]];

/// Reflections `I − v vᵀ`, with `|v|² = 2` or `v = 0`; column `j` is zero down to row `j`.
pub(super) struct Reflections(Matrix);

/// Reduces `lower / scale`.
pub(super) fn reduce(lower: MatRef<f64>, scale: f64) -> Result<(Tridiagonal, Reflections)> {
    let n = lower.nrows();
    let blocks = n.div_ceil(LANES);
    let mut storage = zeroed(blocks * (blocks + 1) / 2, LANES / SWEPT)?;
    let mut strips = load(lower, 1.0 / scale, &mut storage);
    let (mut diagonal, mut beside, mut reflections) = (vec![0.0; n], vec![0.0; n], zeros(n, n)?);
    // The matrix still owes the update `− u wᵀ − w uᵀ`; `v` is the reflection being made.
    let [mut u, mut w, mut v] = std::array::from_fn(|_| vec![Lanes::zeroed(); blocks]);
    let mut products = vec![Lanes::zeroed(); SHARES * blocks];

    for j in 0..n {
        let first = j / LANES;
        vectorized!({
            let (u_j, w_j) = (u[first].0[j % LANES], w[first].0[j % LANES]);
            for (((v, u), w), stored) in
                v[first..].iter_mut().zip(&u[first..]).zip(&w[first..]).zip(&*strips[j / SWEPT])
            {
                *v = Lanes(std::array::from_fn(|at| stored[j % SWEPT].0[at] - u.0[at] * w_j - w.0[at] * u_j));
            }
            let column: &mut [f64] = cast_slice_mut(&mut v);
            diagonal[j] = column[j];
            column[(first * LANES).saturating_sub(LANES)..=j].fill(0.0);
            beside[j] = make_reflection(&mut column[j + 1..n]);
            reflections.as_mut_slice()[j * n..][j + 1..n].copy_from_slice(&column[j + 1..n]);
        });
        let shares = if n - j >= PARALLEL_ROWS { SHARES } else { 1 };
        let products = &mut products[..shares * blocks];
        products.fill(Lanes::zeroed());
        sweep(&mut strips, (j + 1) / SWEPT, [&u, &w, &v], products)?;
        vectorized!({
            let (w, v): (&mut [f64], &[f64]) = (cast_slice_mut(&mut w), cast_slice(&v));
            w.fill(0.0);
            for product in products.chunks_exact(blocks) {
                w[j + 1..]
                    .iter_mut()
                    .zip(&cast_slice::<_, f64>(product)[j + 1..])
                    .for_each(|(w, product)| *w += product);
            }
            let half = 0.5 * dot(&w[j..], &v[j..]);
            w[j..].iter_mut().zip(&v[j..]).for_each(|(w, v)| *w -= half * v);
        });
        std::mem::swap(&mut u, &mut v);
    }
    Ok((Tridiagonal { diagonal, beside }, Reflections(reflections)))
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

/// Updates the strips from `first` on, and leaves the matrix times `v` as the sum of `products`' shares.
fn sweep(strips: &mut [Strip], first: usize, vectors: [&[Lanes]; 3], products: &mut [Lanes]) -> Result<()> {
    let blocks = vectors[0].len();
    let run = |start: usize, strips: &mut [Strip], product: &mut [Lanes]| {
        vectorized!(for (strip, index) in strips.iter_mut().zip(start..) {
            sweep_strip(strip, index * SWEPT, vectors, product);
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

#[inline(always)]
fn sweep_strip(strip: &mut [[Lanes; SWEPT]], column: usize, [u, w, v]: [&[Lanes]; 3], product: &mut [Lanes]) {
    let (top, offset) = (column / LANES, column % LANES);
    let own = |vector: &[Lanes]| -> [f64; SWEPT] { std::array::from_fn(|c| vector[top].0[offset + c]) };
    let own = [own(u), own(w), own(v)];
    // The diagonal block's other triangle is stored, so its transposed part is not counted.
    update(&mut strip[0], own, [u[top], w[top], v[top]], &mut product[top], &mut [Lanes::zeroed(); SWEPT]);
    let mut transposed = [Lanes::zeroed(); SWEPT];
    let below = u[top + 1..].iter().zip(&w[top + 1..]).zip(&v[top + 1..]).zip(&mut product[top + 1..]);
    for (block, (((u, w), v), product)) in strip[1..].iter_mut().zip(below) {
        update(block, own, [*u, *w, *v], product, &mut transposed);
    }
    // Hidden from the optimiser, which otherwise shapes the loop above after these narrow sums.
    for (entry, Lanes(s)) in product[top].0[offset..].iter_mut().zip(std::hint::black_box(&transposed)) {
        *entry += ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    }
}

#[inline(always)]
fn update(
    block: &mut [Lanes; SWEPT],
    [own_u, own_w, own_v]: [[f64; SWEPT]; 3],
    [u, w, v]: [Lanes; 3],
    product: &mut Lanes,
    transposed: &mut [Lanes; SWEPT],
) {
    let mut sum = *product;
    for c in 0..SWEPT {
        let mut entries = block[c];
        for at in 0..LANES {
            entries.0[at] -= u.0[at] * own_w[c] + w.0[at] * own_u[c];
            sum.0[at] += entries.0[at] * own_v[c];
            transposed[c].0[at] += entries.0[at] * v.0[at];
        }
        block[c] = entries;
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
            let mut vectors = MatMut::from_column_major_slice_mut(vectors, n, count);
            for columns in pieces(0..n, width).collect::<Vec<_>>().iter().rev() {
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
