//! A symmetric matrix, known by its lower triangle, times a few vectors.

use faer::{Accum, MatRef};

use super::Part;
use super::float::serial;
use crate::error::Result;
use crate::matrix::{Matrix, copy_of, mirror, pieces, view, view_mut, zeros};
use crate::threads;

/// A tile of 180 KB serves both triangles while it is in the cache, which halves the memory traffic.
const STRIP: usize = 48;
const TILE_ROWS: usize = 480;
const MOST_TASKS: usize = 8;

pub struct Symmetric<'a> {
    lower: MatRef<'a, f64>,
    /// The blocks on the diagonal with both triangles filled, side by side.
    diagonal: Matrix,
}

impl<'a> Symmetric<'a> {
    pub fn new(lower: MatRef<'a, f64>) -> Result<Self> {
        let mut diagonal = zeros(STRIP, lower.ncols())?;
        for strip in pieces(0..lower.ncols(), STRIP) {
            let mut block = view_mut(&mut diagonal).get_mut(..strip.len(), strip.clone());
            block.copy_from(lower.get(strip.clone(), strip));
            mirror(block);
        }
        Ok(Self { lower, diagonal })
    }

    /// Works on the transposes: faer copies a product's left factor into panels, but reads the right one in place.
    pub fn times(&self, vectors: MatRef<f64>) -> Result<Matrix> {
        let ((n, count), across) = (vectors.shape(), copy_of(vectors.transpose())?);
        let tasks = (n * n * count / (4 << 20)).clamp(1, MOST_TASKS).next_power_of_two();
        let mut shares = (0..tasks).map(|_| zeros(count, n)).collect::<Result<Vec<_>>>()?;
        threads::for_each(shares.iter_mut().enumerate(), |(task, share)| {
            let mut add = |depths, tile: MatRef<f64>, columns| {
                let out = view_mut(share).get_mut(.., columns);
                serial(out, Accum::Add, view(&across).get(.., depths), tile, 1.0, Part::All);
            };
            // Dealt out in turn, so that each task gets long and short strips alike.
            for strip in pieces(0..n, STRIP).skip(task).step_by(tasks) {
                add(strip.clone(), view(&self.diagonal).get(..strip.len(), strip.clone()), strip.clone());
                for rows in pieces(strip.end..n, TILE_ROWS) {
                    let tile = self.lower.get(rows.clone(), strip.clone());
                    add(rows.clone(), tile, strip.clone());
                    add(strip.clone(), tile.transpose(), rows);
                }
            }
            Ok(())
        })?;
        Ok(shares.into_iter().reduce(|sum, share| sum + share).expect("there is at least one task").transpose())
    }
}
