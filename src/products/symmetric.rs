//! A symmetric matrix, known by its lower triangle, times a few vectors.

use faer::{Accum, MatRef};

use super::Part;
use super::float::serial;
use crate::error::Result;
use crate::matrix::{Matrix, mirror, pieces, view, view_mut, zeros};
use crate::threads;

/// A tile of 128 KB serves both triangles while it is in the cache, which halves the memory traffic.
const STRIP: usize = 32;
const TILE_ROWS: usize = 512;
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

    pub fn times(&self, vectors: MatRef<f64>) -> Result<Matrix> {
        let (n, count) = vectors.shape();
        let tasks = (n * n * count / (4 << 20)).clamp(1, MOST_TASKS).next_power_of_two();
        let mut shares = (0..tasks).map(|_| zeros(n, count)).collect::<Result<Vec<_>>>()?;
        threads::for_each(shares.iter_mut().enumerate(), |(task, share)| {
            let mut add = |rows, a: MatRef<f64>, depths| {
                serial(view_mut(share).get_mut(rows, ..), Accum::Add, a, vectors.get(depths, ..), 1.0, Part::All);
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
        Ok(shares.into_iter().reduce(|sum, share| sum + share).expect("there is at least one task"))
    }
}
