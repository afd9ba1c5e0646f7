//! The default recognizer's distance, computed from dot products alone. docs/distances.md has the formulas.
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
    pub hubness: f64,
}

/// What the distance needs of one picture, beside its `z`.
#[derive(Clone, Copy, Default)]
struct Terms {
    /// `centre · x − |centre|² / 2`.
    offset: f64,
    scale: f64,
    scale_over_norm: f64,
}

/// Pictures as one whitening sees them.
pub struct Whitened {
    /// `z(x − centre)`, one picture a column.
    z: Matrix,
    terms: Vec<Terms>,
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

    /// `products` holds each picture's products with the sample, and `squares` its product with itself.
    /// Its unit is the squared distance that counts as 1.
    pub fn apply(&self, products: &[f64], squares: &[f64], units: &[f64]) -> Result<Whitened> {
        let (order, count) = (self.people.len(), squares.len());
        require!(products.len() == order * count && units.len() == count, "the products do not match the sample");
        let (mut z, mut terms) = (zeros(order, count)?, vec![Terms::default(); count]);
        watch::stage("Whitening", count as f64);
        let blocks = z.as_mut_slice().chunks_mut(BLOCK * order).zip(terms.chunks_mut(BLOCK));
        threads::for_each(
            blocks.zip(products.chunks(BLOCK * order)).enumerate(),
            |(block, ((z, terms), products))| {
                for (z, products) in z.chunks_mut(order).zip(products.chunks(order)) {
                    let centred = products.iter().zip(&self.centre_products).map(|(product, centre)| product - centre);
                    z.iter_mut().zip(centred).for_each(|(z, centred)| *z = centred);
                    remove_means(z, &self.people, &self.counts);
                }
                triangular::solve(view(&self.factor), MatMut::from_column_major_slice_mut(z, order, terms.len()))?;
                for (place, (z, products)) in z.chunks(order).zip(products.chunks(order)).enumerate() {
                    let picture = block * BLOCK + place;
                    terms[place] = self.terms(z, products, squares[picture], units[picture]);
                }
                watch::advance(terms.len())
            },
        )?;
        Ok(Whitened { z, terms })
    }

    fn terms(&self, z: &[f64], products: &[f64], square: f64, unit: f64) -> Terms {
        let Settings { usual_square, hubness, .. } = self.settings;
        let offset = vectorized!(dot(products, &self.centre_weights)) - self.centre_square / 2.0;
        let norm = (square - 2.0 * offset - vectorized!(dot(z, z))).max(0.0).sqrt();
        let lost = self.lost(products, square, unit);
        let usual = (usual_square - lost).sqrt();
        // Past the usual norm the scale grows with it, as the cosine shrinks when both pictures are far
        // from the centre. Below it the scale falls more slowly, as average faces resemble everyone.
        let ratio = (norm / unit.sqrt() / usual).max(0.25);
        let scale = usual * ratio.max(ratio.sqrt()) / (1.0 - hubness * lost);
        Terms { offset, scale, scale_over_norm: if norm > 0.0 { scale / norm } else { 0.0 } }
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
fn distance(product: f64, a: Terms, b: Terms) -> f64 {
    (2.0 * (a.scale * b.scale - a.scale_over_norm * b.scale_over_norm * (product - (a.offset + b.offset)))).max(0.0)
}

impl Whitened {
    pub fn scales(&self) -> Vec<f64> {
        self.terms.iter().map(|terms| terms.scale).collect()
    }

    /// Gives no picture a smaller scale than its stand-in's. A frame of a burst is drawn to its person's mean
    /// along with the frame that is in the sample, and would attract strangers from there.
    pub fn follow(mut self, stand_ins: &[usize]) -> Result<Self> {
        let scales = self.scales();
        require!(stand_ins.iter().all(|&picture| picture < scales.len()), "there is no such picture");
        for (terms, &stand_in) in self.terms.iter_mut().zip(stand_ins) {
            let factor = (scales[stand_in] / terms.scale).max(1.0);
            (terms.scale, terms.scale_over_norm) = (factor * terms.scale, factor * terms.scale_over_norm);
        }
        Ok(self)
    }

    pub fn chosen(&self, pictures: &[usize]) -> Result<Self> {
        require!(pictures.iter().all(|&picture| picture < self.terms.len()), "there is no such picture");
        Ok(Self { z: self.z.select_columns(pictures), terms: pictures.iter().map(|&at| self.terms[at]).collect() })
    }

    /// All distances to these pictures, one probe a column, from the products of their templates.
    pub fn table(&self, probes: &Self, products: MatRef<f64>) -> Result<Matrix> {
        let shape = (self.terms.len(), probes.terms.len());
        require!(products.shape() == shape && self.z.nrows() == probes.z.nrows(), "the pictures do not match");
        let mut out = copy_of(products)?;
        add_scaled(view_mut(&mut out), -1.0, view(&self.z).transpose(), view(&probes.z), Part::All)?;
        update_columns(&mut out, |probe, column| {
            let asked = probes.terms[probe];
            column.iter_mut().zip(&self.terms).for_each(|(entry, &known)| *entry = distance(*entry, known, asked))
        })?;
        Ok(out)
    }

    /// The distance of each picture from the one at its place among `others`.
    pub fn paired(&self, others: &Self, products: &[f64]) -> Result<Vec<f64>> {
        require!(self.z.shape() == others.z.shape() && self.terms.len() == products.len(), "the pictures do not match");
        let of_z = |at| view(&self.z).col(at).transpose() * view(&others.z).col(at);
        Ok((0..products.len()).map(|at| distance(products[at] - of_z(at), self.terms[at], others.terms[at])).collect())
    }
}
