//! The default recognizer's best match: the nearest template of the person who has the one at the smallest angle.
//!
//! One probe in a large gallery waits for the memory, and an embedding in floats is as large as its template.
//! A copy in bytes bounds each `z · z`, and so each angle. Only templates that may have the smallest are measured.

use super::bytes::byte_products;
use super::grid::{self, ZERO};
use super::search::Neighbours;
use super::whitened::{EXTRAS, SCALE, distance};
use crate::error::{Result, require};
use crate::memory::{scratch, zeroed};
use crate::products::vectors::{dot, largest_magnitude};
use crate::simd::vectorized;
use crate::threads;

/// Values that are worth a task of their own.
const GRAIN: usize = 1 << 16;

/// Each template's person, and its embedding of `size` values.
#[derive(Clone, Copy)]
pub struct Gallery<'a> {
    people: &'a [i64],
    embeddings: &'a [f64],
    size: usize,
}

impl<'a> Gallery<'a> {
    pub fn new(people: &'a [i64], embeddings: &'a [f64], size: usize) -> Result<Self> {
        require!(
            size > EXTRAS && !people.is_empty() && embeddings.len() == size * people.len(),
            "each template needs one person"
        );
        Ok(Self { people, embeddings, size })
    }

    /// From all distances, one probe after another. Ties go to the first.
    pub fn best_matches(self, table: &[f64]) -> Neighbours {
        let scales: Vec<f64> =
            self.embeddings.chunks(self.size).map(|embedding| embedding[self.size - EXTRAS + SCALE]).collect();
        let best = |distances: &[f64]| {
            let angles = distances.iter().zip(&scales).map(|(distance, scale)| distance / scale);
            self.best_match(angles.enumerate(), |at| distances[at])
        };
        let (distances, indices) = table.chunks_exact(scales.len()).map(best).unzip();
        Neighbours { distances, indices }
    }

    /// Here an angle is a distance without the template's scale, which for one probe grows with the angle alone.
    fn best_match(self, angles: impl Iterator<Item = (usize, f64)>, measure: impl Fn(usize) -> f64) -> (f64, i64) {
        let winner = self.people[first_least(angles).0];
        let own = (0..self.people.len()).filter(|&at| self.people[at] == winner);
        let (index, distance) = first_least(own.map(|at| (at, measure(at))));
        (distance, index as i64)
    }
}

fn first_least(values: impl Iterator<Item = (usize, f64)>) -> (usize, f64) {
    values.reduce(|least, next| if next.1 < least.1 { next } else { least }).unwrap_or((0, f64::NAN))
}

/// What goes with one embedding's bytes.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Terms {
    /// What one step of a byte is worth.
    step: f64,
    /// Its share of what the bytes' zeros add to a product of bytes.
    of_zeros: f64,
    /// The length of the rounded `z`, and its distance from the true one.
    length: f64,
    shift: f64,
    extras: [f64; EXTRAS],
}

/// Embeddings, with each `z` rounded to bytes on a grid of its own.
pub struct Rounded {
    size: usize,
    /// Each ends in a spare byte, as a template does.
    bytes: Vec<u8>,
    terms: Vec<Terms>,
}

impl Rounded {
    /// `embeddings` holds `size` values for each picture.
    pub fn new(embeddings: &[f64], size: usize) -> Result<Self> {
        require!(size > EXTRAS, "the embeddings are too short");
        let (order, count, per_task) = (size - EXTRAS, embeddings.len() / size, GRAIN.div_ceil(size));
        let (mut bytes, mut terms) = (zeroed(count, order + 1)?, zeroed::<Terms>(count, 1)?);
        let tasks = embeddings
            .chunks(per_task * size)
            .zip(bytes.chunks_mut(per_task * (order + 1)))
            .zip(terms.chunks_mut(per_task));
        threads::for_each_with(tasks, |buffer: &mut Vec<f64>, ((embeddings, bytes), terms)| {
            let (steps, rounded) = scratch(buffer, 2 * order)?.split_at_mut(order);
            vectorized!(for ((embedding, bytes), terms) in
                embeddings.chunks(size).zip(bytes.chunks_mut(order + 1)).zip(terms)
            {
                let (z, &extras) = embedding.split_last_chunk().expect("the size was checked");
                let step = (largest_magnitude(z) / (ZERO - 1.0)).max(1e-100);
                let per_step = 1.0 / step;
                steps.iter_mut().zip(z).for_each(|(steps, value)| *steps = value * per_step);
                let point = grid::round(steps, rounded, bytes);
                let length = step * point.square.sqrt();
                // The margin covers the rounding of every step in floats.
                let shift = step * point.shift + 1e-9 * length;
                *terms =
                    Terms { step, of_zeros: ZERO * (point.sum + ZERO * order as f64 / 2.0), length, shift, extras };
            });
            Ok(())
        })?;
        Ok(Self { size, bytes, terms })
    }

    /// As [`Gallery::best_matches`], for one probe's embedding and its template's `products` with the gallery's.
    /// These must be the copies of that gallery's embeddings.
    pub fn best_match(&self, gallery: Gallery, products: &[f64], probe: &[f64]) -> Result<(f64, i64)> {
        let size = self.size;
        require!(
            [gallery.size, probe.len()] == [size; 2] && [gallery.people.len(), products.len()] == [self.terms.len(); 2],
            "the embeddings do not match"
        );
        let asked = Self::new(probe, size)?;
        let (rough, own) = (byte_products(&self.bytes, &asked.bytes, size - EXTRAS + 1)?, asked.terms[0]);
        let (mut contenders, mut limit) = (Vec::new(), f64::INFINITY);
        for (at, ((known, product), rough)) in self.terms.iter().zip(products).zip(rough.as_slice()).enumerate() {
            let estimate = (rough - known.of_zeros - own.of_zeros) * (known.step * own.step);
            // By Cauchy and Schwarz.
            let error = known.shift * (own.length + own.shift) + known.length * own.shift;
            let angle =
                |product_of_z: f64| distance(product - product_of_z, known.extras, own.extras) / known.extras[SCALE];
            let least = angle(estimate - error);
            if least <= limit {
                contenders.push((at, least));
                limit = limit.min(angle(estimate + error));
            }
        }
        contenders.retain(|&(_, least)| least <= limit);

        let measure = |at: usize| {
            let product_of_z = vectorized!(dot(&probe[..size - EXTRAS], &gallery.embeddings[at * size..]));
            distance(products[at] - product_of_z, self.terms[at].extras, own.extras)
        };
        threads::for_each(contenders.chunks_mut(GRAIN.div_ceil(size)), |contenders| {
            contenders.iter_mut().for_each(|(at, angle)| *angle = measure(*at) / self.terms[*at].extras[SCALE]);
            Ok(())
        })?;
        Ok(gallery.best_match(contenders.into_iter(), measure))
    }
}
