use super::lanczos::Limit;
use super::*;
use crate::matrix::view;
use crate::products::float::product;
use crate::testing::uniform;

/// A matrix with these eigenvalues and random eigenvectors.
fn with_values(values: &[f64]) -> Matrix {
    let n = values.len();
    let mut basis = uniform(n, n, 1);
    orthogonal::orthonormalize(basis.as_mut_slice(), n, 0).unwrap();
    let scaled = Matrix::from_fn(n, n, |i, j| basis[(i, j)] * values[j]);
    product(view(&scaled), view(&basis).transpose()).unwrap()
}

fn assert_leading(matrix: &Matrix, expected: &[f64], values: &[f64], vectors: &Matrix) {
    let (count, scale) = (values.len(), largest_magnitude(expected));
    for (j, (value, expected)) in values.iter().zip(expected).enumerate() {
        assert!((value - expected).abs() <= 1e-12 * scale, "value {j} is {value}, not {expected}");
        assert!((matrix * vectors.column(j) - vectors.column(j) * *value).amax() <= 1e-11 * scale, "residual {j}");
    }
    assert!((vectors.tr_mul(vectors) - Matrix::identity(count, count)).amax() < 1e-12);
}

fn spectra(n: usize) -> Vec<Vec<f64>> {
    let shapes: [&dyn Fn(f64) -> f64; 9] = [
        &|i| (i + 1.0).powi(-2),
        &|i| 2.0 - i / n as f64,
        &|i| if i < 20.0 { 5.0 } else { 1.0 / i },
        &|i| if i < 3.0 { 3.0 - i } else { 0.0 },
        &|_| 1.0,
        &|i| -i * i,
        &|i| 1e-200 * 0.9f64.powf(i),
        &|i| 1e200 * 0.9f64.powf(i),
        &|i| 1.0 / ((i / 3.0).floor() + 1.0) - 1e-13 * (i % 3.0),
    ];
    shapes.iter().map(|shape| (0..n).map(|i| shape(i as f64)).collect()).collect()
}

#[test]
fn every_solver_finds_the_leading_pairs_of_hard_spectra() {
    for (n, count) in [(1, 1), (2, 2), (30, 30), (33, 33), (49, 10), (130, 130), (200, 60), (400, 1), (400, 25)] {
        for expected in spectra(n) {
            let matrix = with_values(&expected);
            let pairs = largest(view(&matrix.lower_triangle()), count).unwrap();
            assert_eq!(pairs.values.len(), count);
            assert_leading(&matrix, &expected, &pairs.values, &pairs.vectors);
        }
    }
}

#[test]
fn restarts_keep_the_iteration_right() {
    let expected = &spectra(300)[1];
    let matrix = with_values(expected);
    let lanczos = Lanczos { block: 4, limit: Limit::RestartAt(40) };
    let pairs = lanczos
        .solve(&mut |vectors, _| product(view(&matrix), as_columns(vectors, 300)), Selection::count(10, 300))
        .unwrap()
        .unwrap();
    assert_leading(&matrix, expected, &pairs.values, &pairs.vectors);
}

#[test]
fn passes_find_more_copies_than_their_block_holds() {
    let expected: Vec<f64> = (0..700).map(|i| if i < 70 { 9.0 } else { 0.5f64.powi(i - 70) }).collect();
    let matrix = with_values(&expected);
    let mut times = |vectors: &[f64], _| product(view(&matrix), as_columns(vectors, 700));
    let spectrum = principal_of_operator(&mut times, 32, 700, matrix.trace(), Amount::Count(72).into(), 700).unwrap();
    assert_leading(&matrix, &expected, &spectrum.values, &spectrum.vectors);
}

#[test]
fn fractions_and_ranks_count_the_fewest_pairs() {
    for n in [8, 700] {
        let mut values = vec![0.0; n];
        values[..4].copy_from_slice(&[4.0, 2.0, 1.0, 1.0]);
        let matrix = with_values(&values);
        let count = |skip, amount| principal(view(&matrix), Wanted { skip, amount }, n).unwrap().values.len();
        assert_eq!([0.5, 0.51, 0.75, 0.9, 1.0].map(|fraction| count(0, Amount::Fraction(fraction))), [1, 2, 2, 4, 4]);
        assert_eq!((count(0, Amount::Rank), count(1, Amount::Fraction(0.5))), (4, 2));
    }
}

#[test]
fn a_matrix_of_five_thousand_is_solved() {
    let n = 5018;
    let factor = uniform(n, 6, 2);
    let matrix = product(view(&factor), view(&factor).transpose()).unwrap();
    let expected = largest(view(&factor.tr_mul(&factor)), 6).unwrap().values;
    let pairs = largest(view(&matrix), 6).unwrap();
    assert_leading(&matrix, &expected, &pairs.values, &pairs.vectors);
}

#[test]
fn entries_of_wildly_different_sizes_are_solved() {
    for n in [26, 33, 35, 140] {
        let mut matrix = Matrix::from_element(n, n, 1.0);
        (matrix[(n - 3, 3)], matrix[(3, n - 3)]) = (7.8e161, 7.8e161);
        let mut expected = vec![0.0; n];
        (expected[0], expected[n - 1]) = (7.8e161, -7.8e161);
        let pairs = largest(view(&matrix), n).unwrap();
        assert_leading(&matrix, &expected, &pairs.values, &pairs.vectors);
    }
}

#[test]
fn nan_is_an_error_on_every_path() {
    for n in [3, 100, 400] {
        let mut matrix = Matrix::identity(n, n);
        matrix[(2, 1)] = f64::NAN;
        assert!(matches!(largest(view(&matrix), 1), Err(Error::NotFinite)));
    }
}
