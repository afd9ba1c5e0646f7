//! Fisherfaces: the principal directions of the class means, once the within-class scatter is whitened.

use super::eigenfaces::{self, Settings};
use super::within::{ClassMeans, Whitening};
use crate::eigen::{Amount, Spectrum, Wanted, fix_signs};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::{update_columns, zeros};
use crate::products::float::Precision;

/// The mean, and the directions with their ratios of between-class to shrunk within-class variance.
/// Each direction is scaled so that the latter (divisor N − 1) is 1 along it.
pub fn fit(source: &dyn Source, classes: &[usize], amount: Amount, shrinkage: f64) -> Result<(Vec<f64>, Spectrum)> {
    let Extent { count, size, .. } = source.extent();
    let means = ClassMeans::new(source, classes)?;
    let people = means.counts.len();
    require!(people >= 2, "Fisherfaces learns what tells people apart, so it needs at least 2 people, got 1 class");
    Wanted::from(amount)
        .check(size.min(people - 1), &format!("the smaller of {people} people less one and {size} pixels"))?;
    let whitening = Whitening::fit(source, classes, &means, shrinkage, usize::MAX, Precision::Double)?;
    require!(
        whitening.ridge > 0.0,
        "Fisherfaces learns how one person's pictures vary, so it needs 2 different pictures of someone"
    );

    // Each class's weighted offset enters with both signs: the mean is then zero, and centring does nothing.
    let mut offsets = zeros(size, 2 * people)?;
    let scale = (2 * people - 1) as f64 / (2 * (count - 1)) as f64 / whitening.ridge;
    update_columns(&mut offsets, |column, offset| {
        let (class, sign) = (column / 2, if column % 2 == 0 { 1.0 } else { -1.0 });
        let weight = sign * (means.counts[class] as f64 * scale).sqrt();
        let pairs = means.means.as_slice()[class * size..].iter().zip(&whitening.mean);
        offset.iter_mut().zip(pairs).for_each(|(offset, (own, overall))| *offset = (own - overall) * weight);
    })?;
    whitening.apply_in_place(&mut offsets)?;
    let settings = Settings { wanted: amount.into(), standardize: false, route: None, precision: Precision::Double };
    let mut spectrum = match eigenfaces::fit(&Images::new(offsets.as_slice(), size), settings) {
        Err(Error::NoVariance) => {
            return Err(Error::Invalid("everybody has the same mean image, so nothing tells them apart".into()));
        }
        fitted => fitted?.spectrum,
    };
    whitening.apply_in_place(&mut spectrum.vectors)?;
    spectrum.vectors /= whitening.ridge.sqrt();
    fix_signs(&mut spectrum.vectors)?;
    Ok((whitening.mean, spectrum))
}
