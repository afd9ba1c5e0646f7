//! Times each stage of a fit and of a search. Throughputs are multiply-adds a second.

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use facepca_rs::eigen;
use facepca_rs::images::Images;
use facepca_rs::matching::{Metric, nearest};
use facepca_rs::matrix::{Matrix, view, view_mut};
use facepca_rs::moments::{self, Lines, Sums};
use facepca_rs::pixels::Resampling;
use facepca_rs::products::float::{self, Precision};
use facepca_rs::products::{Centred, Direction, Part, exact};
use facepca_rs::simd::Kernel;
use facepca_rs::subspace::pcanet::{self, Network, Pooling};
use facepca_rs::subspace::projection::{back_project, expand, project};

/// Random walks, whose spectrum falls off as that of photographs does.
fn images(count: usize, size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut level = 128u8;
    let mut step = || {
        level = level.saturating_add_signed(random.i8(-4..=4));
        level
    };
    (0..count * size).map(|_| step()).collect()
}

fn products(criterion: &mut Criterion) {
    for (count, size) in [(400, 10_304), (2414, 8192), (50_000, 1024)] {
        let pixels = images(count, size);
        let data = Centred::from(Images::new(&pixels, size));
        let operand = if count < size { data.by_image() } else { data.by_pixel() };
        let mut out = Matrix::zeros(operand.count(), operand.count());
        let mut group = criterion.benchmark_group(format!("product {count}x{size}"));
        group.throughput(Throughput::Elements(
            Part::Lower.work(operand.count(), operand.count(), operand.depth()) as u64
        ));
        for kernel in Kernel::available() {
            group.bench_function(kernel.name, |bench| {
                bench.iter(|| exact::add_product(kernel, view_mut(&mut out), &operand, &operand, Part::Lower).unwrap())
            });
        }
        for precision in [Precision::Single, Precision::Double] {
            group.bench_function(format!("{precision:?}"), |bench| {
                bench.iter(|| {
                    float::add_product(precision, view_mut(&mut out), &operand, &operand, Part::Lower).unwrap()
                })
            });
        }
    }
}

fn stages(criterion: &mut Criterion) {
    let (count, size, k) = (400, 112 * 92, 50);
    let pixels = images(count, size);
    let images = Images::new(&pixels, size);
    let mean = moments::mean(&images).unwrap();
    let data = Centred::new(images, &mean);
    let gram = moments::gram(&images, &mean, None, Precision::Double).unwrap();
    let loadings = eigen::largest(view(&gram), k).unwrap().vectors;
    let mut basis = Matrix::zeros(size, k);

    let mut group = criterion.benchmark_group("stage 400x112x92");
    let mut time = |name: &str, stage: &mut dyn FnMut()| {
        group.bench_function(name, |bench| bench.iter(&mut *stage));
    };
    time("mean", &mut || drop(moments::mean(&images).unwrap()));
    time("gram", &mut || drop(moments::gram(&images, &mean, None, Precision::Double).unwrap()));
    for count in [5, k, count] {
        time(&format!("eigenpairs {count}"), &mut || drop(eigen::largest(view(&gram), count).unwrap()));
    }
    time("back-projection", &mut || {
        back_project(data, loadings.as_slice(), Precision::Double, view_mut(&mut basis)).unwrap()
    });
    let basis = Images::new(basis.as_slice(), size);
    time("projection", &mut || drop(project(data, basis, Precision::Double).unwrap()));
    let (features, mut rebuilt) = (project(data, basis, Precision::Double).unwrap(), vec![0.0; count * size]);
    let features = Images::new(features.as_slice(), k);
    time("reconstruction", &mut || expand(features.into(), basis, &mean, &mut rebuilt).unwrap());
    time("search", &mut || drop(nearest(Metric::Euclidean, features, features, 1).unwrap()));
    for direction in [Direction::Rows, Direction::Columns] {
        let side = [Lines { width: 92, direction }];
        time(&format!("image covariance {direction:?}"), &mut || {
            drop(Sums::accumulate(&images, &side, Precision::Double).unwrap().finish(0, 1.0).unwrap())
        });
    }
    let resampling = Resampling::new((112, 92), 64).unwrap();
    let [first, second] = pcanet::fit(images.slice(0..8), &resampling, 7, [12, 6], true).unwrap();
    let network = Network { resampling: &resampling, patch: 7, first: first.as_slice(), second: second.as_slice() };
    let pooling = Pooling::new(resampling.shape(), &[(4, 4), (4, 1), (2, 1)], true);
    let mut histograms = vec![0f32; count * network.feature_count(&pooling).unwrap()];
    time("pcanet", &mut || network.transform(images, &pooling, &mut histograms).unwrap());
}

/// All eigenpairs, and the leading tenth, beside the libraries' solvers, which can only find all.
fn eigensolvers(criterion: &mut Criterion) {
    for order in [16, 32, 48, 100, 400, 1000] {
        let pixels = images(order, 4 * order);
        let images = Images::new(&pixels, 4 * order);
        let mut gram = moments::gram(&images, &moments::mean(&images).unwrap(), None, Precision::Double).unwrap();
        gram.fill_upper_triangle_with_lower_triangle();
        let mut group = criterion.benchmark_group(format!("eigensolver {order}"));
        for (name, count) in [("ours", order), ("ours, a tenth", order.div_ceil(10))] {
            group.bench_function(name, |bench| bench.iter(|| eigen::largest(view(&gram), count).unwrap()));
        }
        group.bench_function("faer", |bench| bench.iter(|| view(&gram).self_adjoint_eigen(faer::Side::Lower).unwrap()));
        group.bench_function("nalgebra", |bench| bench.iter(|| gram.clone().symmetric_eigen()));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = products, stages, eigensolvers
}
criterion_main!(benches);
