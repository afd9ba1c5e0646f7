//! How many eigenpairs a request means, and which of them are null.

use super::{Eigenpairs, Spectrum, fix_signs};
use crate::error::{Error, Result, require};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Count(usize),
    /// The fewest that reach this share of the variance that the skipped ones leave.
    Fraction(f64),
    /// All that are not null.
    Rank,
}

#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Leading directions that the amount does not count.
    pub skip: usize,
    pub amount: Amount,
}

impl From<Amount> for Wanted {
    fn from(amount: Amount) -> Self {
        Self { skip: 0, amount }
    }
}

impl Wanted {
    /// How many directions that is, the skipped ones included, if it does not depend on the data.
    pub fn count(self) -> Option<usize> {
        if let Amount::Count(count) = self.amount { Some(self.skip + count) } else { None }
    }

    /// Fails if more than `most` directions are asked for; `why` says where that limit comes from.
    pub fn check(self, most: usize, why: &str) -> Result<()> {
        let skipped = if self.skip > 0 { format!(" with skip={}", self.skip) } else { String::new() };
        let count = if let Amount::Count(count) = self.amount { count } else { 1 };
        require!(
            count > 0 && count.saturating_add(self.skip) <= most,
            "n_components={count}{skipped} is out of range: the limit is {most}, {why}"
        );
        Ok(())
    }
}

/// How many of these leading eigenvalues it takes to reach `fraction` of `total`, if they do.
pub fn fewest_reaching(values: &[f64], fraction: f64, total: f64) -> Option<usize> {
    // The slack keeps an exact tie, such as half of two equal values, from rounding up.
    let mut missing = fraction * total * (1.0 - 1e-12);
    let last = values.iter().position(|value| {
        missing -= value;
        missing <= 0.0
    });
    last.map(|last| last + 1)
}

#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub wanted: Wanted,
    pub order: usize,
    most_rank: usize,
    total: f64,
}

impl Selection {
    pub fn count(count: usize, order: usize) -> Self {
        Self { wanted: Amount::Count(count).into(), order, most_rank: order, total: f64::NAN }
    }

    pub fn new(wanted: Wanted, order: usize, most_rank: usize, total: f64) -> Result<Self> {
        wanted.check(order, "the order of the matrix")?;
        // Squares nearer the smallest float have lost digits.
        if total <= 1e-290 {
            return Err(Error::NoVariance);
        }
        Ok(Self { wanted, order, most_rank: most_rank.min(order), total })
    }

    /// Eigenvalues this far below the largest are within the rounding of the matrix itself.
    fn rank(&self, values: &[f64]) -> usize {
        let floor = values[0] * f64::EPSILON * self.order.max(64) as f64;
        values.iter().take(self.most_rank).take_while(|&&value| value > floor).count()
    }

    /// Of the eigenvalues that can be other than zero.
    pub fn mean_value(&self) -> f64 {
        self.total / self.most_rank as f64
    }

    /// How many values to look at first.
    pub fn fewest(&self) -> usize {
        match self.wanted.amount {
            Amount::Count(count) => self.wanted.skip + count,
            Amount::Fraction(_) => self.wanted.skip + 32,
            Amount::Rank => self.most_rank,
        }
    }

    /// How many pairs are needed, or `None` if these leading values do not yet tell.
    pub fn needed(&self, values: &[f64]) -> Option<usize> {
        let skip = self.wanted.skip;
        let rank = || Some(self.rank(values)).filter(|&rank| rank < values.len() || rank == self.most_rank);
        match self.wanted.amount {
            Amount::Count(count) => Some(skip + count).filter(|&count| count <= values.len()),
            Amount::Rank => rank(),
            Amount::Fraction(fraction) => {
                let (skipped, rest) = values.split_at_checked(skip)?;
                let reaching = fewest_reaching(rest, fraction, self.total - skipped.iter().sum::<f64>());
                reaching.map(|count| skip + count).into_iter().chain(rank()).min()
            }
        }
    }

    pub fn finish(&self, Eigenpairs { mut values, mut vectors }: Eigenpairs) -> Result<Spectrum> {
        let (skip, rank) = (self.wanted.skip, self.rank(&values));
        require!(values.len() > skip, "skip={skip} leaves no component: the data's rank is {rank}");
        values[rank..].fill(0.0);
        fix_signs(&mut vectors)?;
        Ok(Spectrum { values, vectors, total: self.total })
    }
}
