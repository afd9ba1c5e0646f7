use super::*;
use crate::images::Images;
use crate::matrix::Matrix;
use crate::products::Direction;
use crate::products::float::Precision::Double;
use crate::testing::bytes;

const SIDES: [Lines; 3] = [
    Lines { width: 12, direction: Direction::Columns },
    Lines { width: 4, direction: Direction::Columns },
    Lines { width: 4, direction: Direction::Rows },
];

fn centred(pixels: &[u8], size: usize) -> Matrix {
    let images = Matrix::from_iterator(size, pixels.len() / size, pixels.iter().map(|&pixel| pixel.into()));
    let mean = images.column_mean();
    Matrix::from_fn(size, images.ncols(), |i, j| images[(i, j)] - mean[i])
}

#[test]
fn merged_byte_sums_have_the_bits_of_one_call() {
    let pixels = bytes(12 * 100, 1);
    let sums = |range| Sums::accumulate(&Images::new(&pixels, 12).slice(range), &SIDES, Double).unwrap();
    let merged = sums(40..100).merge(&sums(0..1)).unwrap().merge(&sums(1..40)).unwrap();
    for index in 0..3 {
        assert_eq!(merged.finish(index, 99.0).unwrap(), sums(0..100).finish(index, 99.0).unwrap());
    }
}

#[test]
fn byte_and_float_sums_merge() {
    let pixels = bytes(12 * 100, 2);
    let floats: Vec<f64> = pixels[12 * 30..].iter().map(|&pixel| pixel.into()).collect();
    let first = Sums::accumulate(&Images::new(&pixels[..12 * 30], 12), &SIDES, Double).unwrap();
    let merged = first.merge(&Sums::accumulate(&Images::new(&floats, 12), &SIDES, Double).unwrap()).unwrap();
    let centred = centred(&pixels, 12);
    let expected = (&centred * centred.transpose()).lower_triangle();
    assert!((merged.finish(0, 1.0).unwrap() - &expected).amax() < 1e-13 * expected.amax());
}

#[test]
fn centring_stays_exact_past_the_range_of_floats() {
    // Doubling a stack leaves its covariance as it was, to the last bit or the last rounding.
    let pixels = bytes(12 * 5, 3);
    let once = Sums::accumulate(&Images::new(&pixels, 12), &SIDES, Double).unwrap();
    let many = (0..30).fold(once.clone(), |sums, _| sums.clone().merge(&sums).unwrap());
    for index in 0..3 {
        assert_eq!(many.finish(index, many.count as f64).unwrap(), once.finish(index, 5.0).unwrap());
    }
    let too_many = (0..10).fold(many, |sums, _| sums.clone().merge(&sums).unwrap());
    assert!(too_many.finish(0, 1.0).unwrap_err().to_string().contains("at most"));
}

#[test]
fn the_exact_gram_matrix_is_that_of_the_centred_images() {
    let pixels = bytes(70 * 37, 4);
    let images = Images::new(&pixels, 70);
    let centred = centred(&pixels, 70);
    let expected = (centred.transpose() * &centred).lower_triangle();
    let actual = gram(&images, &mean(&images).unwrap(), None, Double).unwrap();
    assert!((actual - &expected).amax() < 1e-13 * expected.amax());
}

#[test]
fn centring_products_is_exact_past_64_bits() {
    // A constant added to every product is centred away.
    let images = Matrix::from_iterator(9, 100, bytes(900, 5).into_iter().map(f64::from));
    let [mut small, mut large] = [0.0, 2e15].map(|constant| images.tr_mul(&images).add_scalar(constant));
    super::gram::centre_exactly(&mut small).unwrap();
    super::gram::centre_exactly(&mut large).unwrap();
    assert_eq!(small.lower_triangle(), large.lower_triangle());
}
