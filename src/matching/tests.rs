use super::*;
use crate::images::Images;
use crate::testing::uniform;

#[test]
fn search_equals_a_linear_scan() {
    // Near-duplicates in two clusters far from the origin, with exact copies for ties.
    for (offset, spread) in [(0.0, 1.0), (1e6, 1e-3), (0.0, 1e-30), (0.0, 1e30)] {
        let place = |mut points: crate::matrix::Matrix| {
            points *= spread;
            points
                .column_iter_mut()
                .enumerate()
                .for_each(|(j, mut point)| point.add_scalar_mut(offset * (1 + j % 2) as f64));
            points
        };
        let (mut gallery, queries) = (place(uniform(36, 700, 1)), place(uniform(36, 21, 2)));
        gallery.set_column(650, &queries.column(0));
        gallery.set_column(5, &queries.column(0));
        let (gallery, queries) = (Images::new(gallery.as_slice(), 36), Images::new(queries.as_slice(), 36));
        for metric in [Metric::Euclidean, Metric::Cosine, Metric::Manhattan, Metric::Yang(9)] {
            let found = nearest(metric, gallery, queries, 3).unwrap();
            for query in 0..queries.count {
                let distance = |index| {
                    paired(metric, queries.slice(query..query + 1), gallery.slice(index..index + 1)).unwrap()[0]
                };
                let mut all: Vec<(f64, i64)> =
                    (0..gallery.count).map(|index| (distance(index), index as i64)).collect();
                all.sort_by(|a, b| a.partial_cmp(b).unwrap());
                let row: Vec<_> =
                    (3 * query..3 * query + 3).map(|at| (found.distances[at], found.indices[at])).collect();
                assert_eq!(row, all[..3], "{metric:?} at {offset} ± {spread}");
            }
            assert_eq!(found.indices[..2], [5, 650]);
        }
    }
}

#[test]
fn screening_in_bytes_loses_no_neighbour() {
    type Shape = fn(f64, usize, usize) -> f64;
    let shapes: [Shape; 7] = [
        |value, _, _| value,
        |value, i, _| value * 1e3 / (1 + i * i) as f64,
        // Outliers that the grid clips, clusters finer than it, and ties.
        |value, _, j| if j % 97 == 5 { 50.0 * value } else { value },
        |value, i, j| 1e-4 * value + ((i * (j % 3)) % 5) as f64,
        |value, _, _| (2.5 * value).round(),
        |value, _, _| 1e-140 * value,
        |value, _, j| if j == 601 { 1e100 } else { 1e9 + value },
    ];
    for (number, shape) in shapes.iter().enumerate() {
        for (size, k) in [(33, 1), (130, 7), (600, 40)] {
            let points = uniform(size, 1500, 3).map_with_location(|i, j, value| shape(value, i, j));
            let all = Images::new(points.as_slice(), size);
            let (gallery, queries) = (all.slice(0..1450), all.slice(1430..1500));
            for metric in [Metric::Euclidean, Metric::Cosine] {
                let found = nearest(metric, gallery, queries, k).unwrap();
                for query in 0..queries.count {
                    // One query at a time is a plain scan.
                    let alone = nearest(metric, gallery, queries.slice(query..query + 1), k).unwrap();
                    assert_eq!(
                        found.indices[query * k..][..k],
                        alone.indices,
                        "{metric:?}, shape {number}, size {size}"
                    );
                }
            }
        }
    }
}

#[test]
fn nan_anywhere_in_the_gallery_is_an_error() {
    for (at, value) in [(0, f64::NAN), (40 * 701 + 3, f64::NAN), (40 * 702, f64::INFINITY)] {
        let (mut gallery, queries) = (uniform(40, 1500, 4), uniform(40, 70, 5));
        gallery[at] = value;
        for metric in [Metric::Euclidean, Metric::Cosine] {
            assert!(
                nearest(metric, Images::new(gallery.as_slice(), 40), Images::new(queries.as_slice(), 40), 2).is_err()
            );
        }
    }
}

#[test]
fn a_sample_that_misleads_loses_no_neighbour() {
    // Only the sampled vectors are near, and they are fewer than k.
    let points = uniform(8, 800, 4).map_with_location(|_, j, value| if j % 16 == 0 { value } else { 50.0 + value });
    let (gallery, near) = (Images::new(points.as_slice(), 8), uniform(8, 9, 5));
    let queries = Images::new(near.as_slice(), 8);
    let alone = |query| nearest(Metric::Euclidean, gallery, queries.slice(query..query + 1), 60).unwrap().indices;
    assert_eq!(
        nearest(Metric::Euclidean, gallery, queries, 60).unwrap().indices,
        (0..9).flat_map(alone).collect::<Vec<_>>()
    );
}
