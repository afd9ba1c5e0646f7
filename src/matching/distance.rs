//! Distances, in double precision and from differences, so that near-duplicates keep their digits.

use crate::error::{Error, Result};
use crate::images::{Images, Pixel, with_pixels};
use crate::memory::zeroed;
use crate::products::Centred;
use crate::products::vectors::{dot, sum_pairs};
use crate::simd::vectorized;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Metric {
    Euclidean,
    /// One minus the cosine. A zero vector is at distance 1 from everything.
    Cosine,
    Manhattan,
    /// The sum of the Euclidean distances between consecutive runs of this length.
    Yang(usize),
}

/// One over the length, or zero for a zero vector.
#[inline(always)]
pub(super) fn inverse_length<P: Pixel>(vector: &[P]) -> f64 {
    let length = dot(vector, vector).sqrt();
    match length {
        0.0 => 0.0,
        f64::INFINITY => f64::NAN,
        _ => 1.0 / length,
    }
}

/// A vector made ready to be measured against many others.
pub(super) struct Query {
    metric: Metric,
    values: Vec<f64>,
    inverse_length: f64,
}

impl Query {
    pub fn new(metric: Metric, queries: Images, index: usize) -> Result<Self> {
        let mut values = zeroed(queries.size, 1)?;
        Centred::from(queries).fetch(index * queries.size, &mut values);
        let inverse_length = if metric == Metric::Cosine { vectorized!(inverse_length(&values)) } else { 1.0 };
        Ok(Self { metric, values, inverse_length })
    }

    #[inline(always)]
    pub fn distance<P: Pixel>(&self, other: &[P]) -> Result<f64> {
        let squared = |a: f64, b: f64| (a - b) * (a - b);
        let distance = match self.metric {
            Metric::Euclidean => sum_pairs(&self.values, other, squared).sqrt(),
            Metric::Manhattan => sum_pairs(&self.values, other, |a, b| (a - b).abs()),
            Metric::Yang(run) => {
                let mut sum = 0.0;
                for (a, b) in self.values.chunks(run).zip(other.chunks(run)) {
                    sum += sum_pairs(a, b, squared).sqrt();
                }
                sum
            }
            Metric::Cosine => match (self.inverse_length, inverse_length(other)) {
                (own, theirs) if own.min(theirs) == 0.0 && !(own + theirs).is_nan() => 1.0,
                (own, theirs) => 0.5 * sum_pairs(&self.values, other, |a, b| squared(a * own, b * theirs)),
            },
        };
        if distance.is_finite() { Ok(distance) } else { Err(Error::NotFinite) }
    }
}

/// The distance between vector `i` of `a` and vector `i` of `b`, for each `i`.
pub fn paired(metric: Metric, a: Images, b: Images) -> Result<Vec<f64>> {
    with_pixels!(b.pixels, values => values.chunks_exact(b.size).zip(0..a.count).map(|(other, index)| {
        let query = Query::new(metric, a, index)?;
        vectorized!(query.distance(other))
    }).collect())
}
