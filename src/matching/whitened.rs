//! The default recognizer's distance, computed from dot products alone. docs/recognition.md has the formulas.
//!
//! Let `R` hold a sample's templates less their own person's mean, one a row, and `L Lᵀ = R Rᵀ + λ`.
//! Shrunk LDA's inner product `λ xᵀ (Rᵀ R + λ)⁻¹ y` is then `x · y − z(x) · z(y)`, with `z(x) = L⁻¹ R x`.
//! So nothing of the templates' length is ever formed.

use faer::{MatMut, MatRef};

use crate::error::{Result, require};
use crate::matrix::{Matrix, copy_of, update_columns, view, view_mut, zeros};
use crate::products::float::add_scaled;
use crate::products::vectors::dot;
use crate::products::{Part, triangular};
use crate::simd::vectorized;
use crate::{threads, watch};

/// An embedding is `z(x − centre)`, then `centre · x − |centre|² / 2`, the scale, and the scale over the norm.
pub(super) const EXTRAS: usize = 3;
/// Which of the extras is the scale.
pub(super) const SCALE: usize = 1;
/// Pictures solved for at a time. It is fixed, so the thread count changes no bit.
const BLOCK: usize = 48;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The ridge, over the mean within-person variance.
    pub shrinkage: f64,
    /// The centre is this share of the mean over people.
    pub centring: f64,
    /// The squared norm of a usual picture, in its own unit.
    pub usual_square: f64,
    /// The part of that in which one person's pictures differ.
    pub usual_within: f64,
    /// The share by which impostors come nearer to a template for each unit that whitening takes from it.
    pub attraction: f64,
}

pub struct Whitening {
    settings: Settings,
    people: Vec<usize>,
    counts: Vec<f64>,
    /// `L`, in the lower triangle.
    factor: Matrix,
    /// The centre's weight on, and its product with, each template of the sample.
    centre_weights: Vec<f64>,
    centre_products: Vec<f64>,
    centre_square: f64,
    squares: Vec<f64>,
    /// For each person: their templates' mean squared distance from their mean.
    within: Vec<f64>,
}

/// Takes from each value the mean of its person's.
fn remove_means(values: &mut [f64], people: &[usize], counts: &[f64]) {
    let mut sums = vec![0.0; counts.len()];
    values.iter().zip(people).for_each(|(value, &person)| sums[person] += value);
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum /= count);
    values.iter_mut().zip(people).for_each(|(value, &person)| *value -= sums[person]);
}

impl Whitening {
    /// `gram` holds the products of the sample's templates, of `length` values each. `people` numbers
    /// their people from 0, leaving no number out.
    pub fn fit(gram: MatRef<f64>, people: Vec<usize>, length: usize, settings: Settings) -> Result<Self> {
        let order = people.len();
        require!(order > 0 && gram.shape() == (order, order), "each template needs one person");
        require!(people.iter().all(|&person| person < order), "people must be numbered from 0");
        let mut counts = vec![0.0; people.iter().max().map_or(0, |last| last + 1)];
        people.iter().for_each(|&person| counts[person] += 1.0);

        let mut scatter = copy_of(gram)?;
        let squares = scatter.diagonal().data.into();
        let centre_weights: Vec<f64> =
            people.iter().map(|&person| settings.centring / (counts[person] * counts.len() as f64)).collect();
        let centre_products: Vec<f64> =
            scatter.as_slice().chunks(order).map(|column| vectorized!(dot(column, &centre_weights))).collect();
        update_columns(&mut scatter, |_, column| remove_means(column, &people, &counts))?;
        scatter.transpose_mut();
        update_columns(&mut scatter, |_, column| remove_means(column, &people, &counts))?;

        let mut within = vec![0.0; counts.len()];
        people.iter().enumerate().for_each(|(i, &person)| within[person] += scatter[(i, i)] / counts[person]);
        // Products are whole numbers, so a ridge of 1 is small beside any real variation and large beside rounding.
        let ridge = (settings.shrinkage * scatter.trace() / (order - 1).clamp(1, length) as f64).max(1.0);
        (0..order).for_each(|i| scatter[(i, i)] += ridge);
        let mut factor = scatter;
        triangular::cholesky(view_mut(&mut factor))?;
        let centre_square = dot(&centre_weights, &centre_products);
        Ok(Self { settings, people, counts, factor, centre_weights, centre_products, centre_square, squares, within })
    }

    pub fn order(&self) -> usize {
        self.people.len()
    }

    /// `products` holds each picture's products with the sample, and `sizes` its product with itself and its unit,
    /// the squared distance that counts as 1.
    pub fn embed(&self, products: &[f64], sizes: &[[f64; 2]]) -> Result<Matrix> {
        let (order, count) = (self.order(), sizes.len());
        require!(products.len() == order * count, "the products do not match the sample");
        let mut out = zeros(order + EXTRAS, count)?;
        watch::stage("Whitening", count as f64);
        let tasks = out.as_mut_slice().chunks_mut(BLOCK * (order + EXTRAS)).zip(products.chunks(BLOCK * order));
        threads::for_each(tasks.enumerate(), |(task, (out, products))| {
            for (out, products) in out.chunks_mut(order + EXTRAS).zip(products.chunks(order)) {
                let centred = products.iter().zip(&self.centre_products).map(|(product, centre)| product - centre);
                out.iter_mut().zip(centred).for_each(|(out, centred)| *out = centred);
                remove_means(&mut out[..order], &self.people, &self.counts);
            }
            let columns = products.len() / order;
            let block = MatMut::from_column_major_slice_mut(out, order + EXTRAS, columns);
            triangular::solve(view(&self.factor), block.get_mut(..order, ..))?;
            for ((out, products), index) in
                out.chunks_mut(order + EXTRAS).zip(products.chunks(order)).zip(task * BLOCK..)
            {
                let (z, extras) = out.split_at_mut(order);
                extras.copy_from_slice(&self.extras(z, products, sizes[index]));
            }
            watch::advance(columns)
        })?;
        Ok(out)
    }

    fn extras(&self, z: &[f64], products: &[f64], [square, unit]: [f64; 2]) -> [f64; EXTRAS] {
        let Settings { usual_square, attraction, .. } = self.settings;
        let offset = vectorized!(dot(products, &self.centre_weights)) - self.centre_square / 2.0;
        let norm = (square - 2.0 * offset - vectorized!(dot(z, z))).max(0.0).sqrt();
        let lost = self.lost(products, square, unit);
        let usual = (usual_square - lost).sqrt();
        // Past the usual norm the scale grows with it, as the cosine shrinks when both pictures are far
        // from the centre. Below it the scale falls more slowly, as average faces resemble everyone.
        let ratio = (norm / unit.sqrt() / usual).max(0.25);
        let scale = usual * ratio.max(ratio.sqrt()) / (1.0 - attraction * lost);
        [offset, scale, if norm > 0.0 { scale / norm } else { 0.0 }]
    }

    /// What whitening takes from a picture of the sample, or from a near copy of one, by drawing it to
    /// its person's mean. It is what such people usually lose, unless their pictures are a burst.
    fn lost(&self, products: &[f64], square: f64, unit: f64) -> f64 {
        const BURST_MARGIN: f64 = 1.5;
        let lost = |((product, own_square), &person): ((&f64, &f64), &usize)| {
            let usual = self.settings.usual_within * (1.0 - 1.0 / self.counts[person]);
            usual.min(BURST_MARGIN * self.within[person] / unit) - (square + own_square - 2.0 * product) / unit
        };
        let is_near = |((product, own_square), _): &((&f64, &f64), &usize)| {
            square + *own_square - 2.0 * *product < self.settings.usual_within * unit
        };
        products.iter().zip(&self.squares).zip(&self.people).filter(is_near).map(lost).fold(0.0, f64::max)
    }
}

/// `2 (1 − cos) · scale · scale`, from the product of two templates less that of their `z`.
#[inline(always)]
pub(super) fn distance(product: f64, a: [f64; EXTRAS], b: [f64; EXTRAS]) -> f64 {
    (2.0 * (a[1] * b[1] - a[2] * b[2] * (product - (a[0] + b[0])))).max(0.0)
}

fn split(embeddings: MatRef<'_, f64>) -> Result<(MatRef<'_, f64>, Vec<[f64; EXTRAS]>)> {
    require!(embeddings.nrows() > EXTRAS, "the embeddings are too short");
    let (z, extras) = embeddings.split_at_row(embeddings.nrows() - EXTRAS);
    Ok((z, extras.col_iter().map(|extras| std::array::from_fn(|at| extras[at])).collect()))
}

/// All distances, one probe a column, from the templates' products and their embeddings.
pub fn table(products: MatRef<f64>, gallery: MatRef<f64>, probes: MatRef<f64>) -> Result<Matrix> {
    let shape = (gallery.ncols(), probes.ncols());
    require!(products.shape() == shape && gallery.nrows() == probes.nrows(), "the embeddings do not match");
    let ((gallery, known), (probes, asked)) = (split(gallery)?, split(probes)?);
    let mut out = copy_of(products)?;
    add_scaled(view_mut(&mut out), -1.0, gallery.transpose(), probes, Part::All)?;
    update_columns(&mut out, |j, column| {
        column.iter_mut().zip(&known).for_each(|(entry, &known)| *entry = distance(*entry, known, asked[j]))
    })?;
    Ok(out)
}

/// The distance of picture `i` of `a` from picture `i` of `b`, for each `i`.
pub fn paired(products: &[f64], a: MatRef<f64>, b: MatRef<f64>) -> Result<Vec<f64>> {
    require!(a.shape() == b.shape() && a.ncols() == products.len(), "the embeddings do not match");
    let ((a, first), (b, second)) = (split(a)?, split(b)?);
    let pair = |(i, product): (usize, &f64)| distance(product - a.col(i).transpose() * b.col(i), first[i], second[i]);
    Ok(products.iter().enumerate().map(pair).collect())
}
