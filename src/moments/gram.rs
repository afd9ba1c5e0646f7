//! The Gram matrix: dot products between centred images.

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::{ensure_finite, rounded};
use crate::error::Result;
use crate::images::{Images, Source};
use crate::matrix::{Matrix, pieces, update_columns, view_mut, zeros};
use crate::products::float::{self, Precision};
use crate::products::vectors::TO_LOW_BITS;
use crate::products::{Centred, Part, exact};
use crate::simd::{Kernel, vectorized};
use crate::watch;

/// The lower triangle of `(xᵢ − mean) · (xⱼ − mean) · wᵢ · wⱼ`, where `mean` is the source's own.
pub fn gram(source: &dyn Source, mean: &[f64], weights: Option<&[f64]>, precision: Precision) -> Result<Matrix> {
    let extent = source.extent();
    let mut gram = zeros(extent.count, extent.count)?;
    watch::stage("Multiplying", Part::Lower.work(extent.count, extent.count, extent.size) as f64);
    if extent.holds_bytes {
        for_block_pairs(source, view_mut(&mut gram), |out, a, b, part| {
            exact::add_product(Kernel::best(), out, &Centred::from(a).by_image(), &Centred::from(b).by_image(), part)
        })?;
        centre_exactly(&mut gram)?;
    } else {
        for_block_pairs(source, view_mut(&mut gram), |out, a, b, part| {
            float::add_product(
                precision,
                out,
                &Centred::new(a, mean).by_image(),
                &Centred::new(b, mean).by_image(),
                part,
            )
        })?;
    }
    if let Some(weights) = weights {
        update_columns(&mut gram, |j, column| {
            vectorized!(for (entry, weight) in column[j..].iter_mut().zip(&weights[j..]) {
                *entry = *entry * weight * weights[j];
            })
        })?;
    }
    ensure_finite([gram.trace()].into_iter())?;
    Ok(gram)
}

fn for_block_pairs(
    source: &dyn Source,
    mut out: MatMut<f64>,
    add: impl Fn(MatMut<f64>, Images, Images, Part) -> Result<()> + Sync,
) -> Result<()> {
    let block = source.extent().block;
    source.scan(&mut |rows, a| {
        add(out.rb_mut().get_mut(rows.clone(), rows.clone()), a, a, Part::Lower)?;
        pieces(0..rows.start, block).try_for_each(|columns| {
            source.read(columns.clone(), &mut |b| {
                add(out.rb_mut().get_mut(rows.clone(), columns.clone()), a, b, Part::All)
            })
        })
    })
}

/// Turns raw products `S` into `(N² Sᵢⱼ − N (Rᵢ + Rⱼ) + T) / N²`, with `R` the row sums and `T` their total.
pub(super) fn centre_exactly(products: &mut Matrix) -> Result<()> {
    // A product of two images is far below 2⁵².
    let whole = |product: f64| ((product + TO_LOW_BITS).to_bits() - TO_LOW_BITS.to_bits()) as i64;
    let n = products.nrows();
    let mut row_sums = vec![0i64; n];
    vectorized!(for (j, column) in products.as_slice().chunks_exact(n).enumerate() {
        let mut column_sum = whole(column[j]);
        for (sum, &product) in row_sums[j + 1..].iter_mut().zip(&column[j + 1..]) {
            *sum += whole(product);
            column_sum += whole(product);
        }
        row_sums[j] += column_sum;
    });
    let total: i128 = row_sums.iter().map(|&sum| i128::from(sum)).sum();
    let (count, squared) = (n as i64, (n * n) as f64);
    // Narrow sums vectorise. None of their terms exceeds twice N² times the largest product, which is on the diagonal.
    let fits = squared * products.diagonal().max() < (1u64 << 61) as f64;
    update_columns(products, |j, column| {
        let entries = column[j..].iter_mut().zip(&row_sums[j..]);
        let (own, narrow_total) = (row_sums[j], total as i64);
        let once_centred = move |entry: f64, row_sum: i64| count * whole(entry) - row_sum - own;
        if fits {
            vectorized!(for (entry, &row_sum) in entries {
                *entry = (count * once_centred(*entry, row_sum) + narrow_total) as f64 / squared;
            });
        } else {
            for (entry, &row_sum) in entries {
                *entry = rounded(i128::from(count) * i128::from(once_centred(*entry, row_sum)) + total) / squared;
            }
        }
    })
}
