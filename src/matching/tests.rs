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
