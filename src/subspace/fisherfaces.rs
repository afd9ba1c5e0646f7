//! Fisherfaces: the principal directions of the class means, once the within-class scatter is whitened.

use nalgebra::DVector;

use super::eigenfaces::{self, Settings};
use super::within::{ClassMeans, Whitening};
use crate::eigen::{Amount, Spectrum, Wanted, fix_signs};
use crate::error::{Error, Result, require};
use crate::images::{Extent, Images, Source};
use crate::matrix::update_columns;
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
    let whitening = Whitening::fit(source, classes, &means, shrinkage)?;

    let mut offsets = means.means;
    let shares = DVector::from_iterator(people, means.counts.iter().map(|&own| (own as f64 / count as f64).sqrt()));
    let scale = (count as f64 * (people - 1) as f64 / (count - 1) as f64 / whitening.ridge).sqrt();
    update_columns(&mut offsets, |class, offset| {
        offset
            .iter_mut()
            .zip(&whitening.mean)
            .for_each(|(own, overall)| *own = (*own - overall) * shares[class] * scale);
    })?;
    // The offsets cancel when weighted by `shares`. Reflecting those weights onto equal ones keeps the
    // scatter and makes the plain mean zero, so that the centring below changes nothing.
    let mirror = shares.add_scalar((people as f64).sqrt().recip());
    let along = &offsets * &mirror;
    offsets.ger(-2.0 / mirror.norm_squared(), &along, &mirror, 1.0);
    whitening.apply_in_place(&mut offsets)?;
    let settings = Settings { wanted: amount.into(), standardize: false, route: None, precision: Precision::Double };
    let mut spectrum = match eigenfaces::fit_once(&Images::new(offsets.as_slice(), size), settings) {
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
