use super::float::Precision;
use super::symmetric::Symmetric;
use super::*;
use crate::images::Images;
use crate::matrix::{Matrix, view, view_mut};
use crate::simd::{Kernel, LANES, Line};
use crate::testing::{bytes, uniform};

/// One vector a row, gathered the slow way.
fn vectors(pixels: &[u8], height: usize, width: usize, direction: Direction) -> Matrix {
    let count = pixels.len() / (height * width);
    match direction {
        Direction::Rows => {
            Matrix::from_fn(height, count * width, |i, d| pixels[(d / width * height + i) * width + d % width].into())
        }
        Direction::Columns => Matrix::from_fn(width, count * height, |j, d| pixels[d * width + j].into()),
    }
}

fn naive(a: &Matrix, b: &Matrix, part: Part) -> Matrix {
    let (a, b) = (a.transpose(), b.transpose());
    Matrix::from_fn(a.ncols(), b.ncols(), |i, j| {
        if part == Part::Lower && i < j { 0.0 } else { a.column(i).dot(&b.column(j)) }
    })
}

fn check_symmetric(pixels: &[u8], height: usize, width: usize) {
    for direction in [Direction::Rows, Direction::Columns] {
        let operand = Centred::from(Images::new(pixels, height * width)).by_line(width, direction);
        if operand.count() > 1100 {
            continue;
        }
        let plain = vectors(pixels, height, width, direction);
        let expected = naive(&plain, &plain, Part::Lower);
        for kernel in Kernel::available() {
            let mut out = Matrix::zeros(operand.count(), operand.count());
            exact::add_product(kernel, view_mut(&mut out), &operand, &operand, Part::Lower).unwrap();
            assert!(out == expected, "{} on {height} × {width} by {direction:?}", kernel.name);
        }
        let mut out = Matrix::zeros(operand.count(), operand.count());
        float::add_product(Precision::Double, view_mut(&mut out), &operand, &operand, Part::Lower).unwrap();
        assert!(out == expected, "floats on {height} × {width} by {direction:?}");
    }
}

#[test]
fn every_kernel_matches_naive_sums_around_each_edge() {
    println!("kernels: {:?}", Kernel::available().iter().map(|kernel| kernel.name).collect::<Vec<_>>());
    for height in [1, 2, 15, 16, 17, 33, 47, 48, 49, 97] {
        for width in [1, 3, 4, 5, 31, 32, 33, 255, 256, 257, 511, 512, 513] {
            check_symmetric(&bytes(height * width, (height * width) as u64), height, width);
        }
    }
}

#[test]
fn vectors_run_on_through_many_images() {
    for (count, height, width) in [(7, 5, 3), (23, 28, 23), (300, 9, 50), (2000, 20, 18)] {
        check_symmetric(&bytes(count * height * width, 1), height, width);
    }
}

#[test]
fn results_span_several_tiles() {
    for height in [767, 768, 769, 1057] {
        check_symmetric(&bytes(height * 70, 2), height, 70);
    }
}

#[test]
fn the_largest_bytes_neither_wrap_nor_saturate() {
    for depth in [33_026, 65_535, 65_536, 65_537, 66_052, 140_000] {
        check_symmetric(&vec![255; 3 * depth], 3, depth);
        check_symmetric(&bytes(3 * depth, 3).iter().map(|byte| byte / 128 * 255).collect::<Vec<_>>(), depth, 3);
    }
}

#[test]
fn rectangular_products_match_naive_sums() {
    for (rows, columns, depth) in [(1, 1, 1), (17, 49, 513), (50, 3, 1025), (800, 70, 33), (64, 48, 70_000)] {
        let (a, b) = (bytes(rows * depth, 4), bytes(columns * depth, 5));
        let expected =
            naive(&vectors(&a, rows, depth, Direction::Rows), &vectors(&b, columns, depth, Direction::Rows), Part::All);
        let [a, b] = [&a, &b].map(|pixels| Centred::from(Images::new(pixels, depth)).by_image());
        for kernel in Kernel::available() {
            let mut out = Matrix::zeros(rows, columns);
            exact::add_product(kernel, view_mut(&mut out), &a, &b, Part::All).unwrap();
            assert!(out == expected, "{} on {rows} × {columns} × {depth}", kernel.name);
        }
        let mut out = Matrix::zeros(rows, columns);
        float::add_product(Precision::Single, view_mut(&mut out), &a, &b, Part::All).unwrap();
        assert!((out - &expected).amax() <= 1e-6 * expected.amax());
    }
}

#[test]
fn every_kernel_multiplies_vectors_where_they_lie() {
    for (length, floor) in [(0, 0), (1, 0), (63, 0), (64, 0), (65, 0), (1000, 0), (FLUSH_DEPTH, 255)] {
        let values: Vec<u8> = bytes(5 * length + 4, 12).iter().map(|&byte| byte.max(floor)).collect();
        let (query, vectors) = (&values[..length], [1, 2, 3, 4].map(|at| &values[at * (length + 1)..]));
        let expected =
            vectors.map(|vector| vector.iter().zip(query).map(|(&a, &b)| u32::from(a) * u32::from(b)).sum::<u32>());
        for kernel in Kernel::available() {
            assert_eq!(kernel.dots(vectors, query), expected, "{} at {length}", kernel.name);
        }
    }
}

/// The search hands a kernel whole vectors, which are longer than a tile's runs.
#[test]
fn every_kernel_multiplies_long_panels() {
    let size = 3000;
    let pixels = bytes(LANES * size, 13);
    let operand = Centred::from(Images::new(&pixels, size)).by_image();
    for kernel in Kernel::available() {
        let (mut packer, mut blocks) = (Packer::default(), [[Line([7; LANES]); LANES]]);
        let panel = packer.pack(&kernel, &operand, 0..LANES, 0..size).unwrap();
        kernel.multiply(panel, LANES, panel, &mut blocks, false);
        for (a, line) in pixels.chunks(size).zip(blocks[0]) {
            for (b, sum) in pixels.chunks(size).zip(line.0) {
                let terms = a.iter().zip(b).map(|(&a, &b)| i32::from(a) * (i32::from(b) - kernel.offset as i32));
                assert_eq!(sum as i32, terms.sum::<i32>(), "{}", kernel.name);
            }
        }
    }
}

#[test]
fn a_cholesky_factor_solves_its_matrix() {
    for (order, count) in [(1, 1), (16, 49), (17, 3), (100, 100), (600, 1)] {
        let (root, vectors) = (uniform(order, order, 13), uniform(order, count, 14));
        let matrix = &root * root.transpose() + Matrix::identity(order, order);
        let (mut factor, mut solved) = (matrix.clone(), vectors.clone());
        factor.fill_upper_triangle(f64::NAN, 1);
        triangular::cholesky(view_mut(&mut factor)).unwrap();
        triangular::solve(view(&factor), view_mut(&mut solved)).unwrap();
        let lower = factor.lower_triangle();
        assert!((&lower * lower.transpose() - &matrix).norm() < 1e-14 * matrix.norm());
        assert!((lower * solved - &vectors).norm() < 1e-13 * vectors.norm());
        assert!(triangular::cholesky(view_mut(&mut -matrix)).is_err());
    }
}

fn by_digits(kernel: Kernel, pixels: &Operand, weights: &Matrix, bits: usize) -> Matrix {
    let mut out = Matrix::repeat(pixels.count(), weights.ncols(), 1.0);
    let weights = Images::new(weights.as_slice(), weights.nrows());
    digits::add_product(kernel, view_mut(&mut out), pixels, weights, bits).unwrap();
    let mut transposed = Matrix::repeat(weights.count, pixels.count(), 1.0);
    digits::add_product(kernel, view_mut(&mut transposed).transpose_mut(), pixels, weights, bits).unwrap();
    assert!((transposed.transpose() - &out).norm() <= 1e-14 * out.norm());
    out.add_scalar(-1.0)
}

#[test]
fn digits_give_the_float_product_either_way() {
    let shapes = [(1, 1, 1), (0, 5, 9), (17, 49, 513), (100, 400, 33), (3, 20, 70_000), (13, 1100, 27), (16, 9, 64)];
    for (sums, count, size) in shapes {
        let (pixels, mean) = (bytes(count * size, 8), uniform(size, 1, 10).add_scalar(100.0));
        let centred = Matrix::from_fn(size, count, |i, j| f64::from(pixels[j * size + i]) - mean[i]);
        let data = Centred::new(Images::new(&pixels, size), mean.as_slice());
        for (operand, plain) in [(data.by_image(), centred.transpose()), (data.by_pixel(), centred)] {
            let mut weights = uniform(operand.depth(), sums, 9);
            weights.column_iter_mut().skip(2).take(1).for_each(|mut column| column.fill(0.0));
            let expected = plain * &weights;
            for kernel in Kernel::available() {
                for (bits, tolerance) in [(8, 1e-2), (16, 4e-5), (24, 2e-7), (32, 6e-10), (40, 3e-12), (48, 2e-14)] {
                    let error = (by_digits(kernel, &operand, &weights, bits) - &expected).norm();
                    assert!(error <= tolerance * expected.norm(), "{} at {size}, {bits} bits: {error}", kernel.name);
                }
            }
        }
    }
}

#[test]
fn the_largest_digits_do_not_wrap() {
    // These weights' lower digits, of 16 bits and of 8, are at the end of their range.
    let lowest = [127 << 40, 0x8000_8000u64, 0x8080_8080].map(|units| -(units as f64) / (127u64 << 40) as f64);
    let (pixels, weights) = ([255u8, 0].repeat(1024), Matrix::from_fn(1024, 3, |i, j| lowest[j * i.min(1)]));
    for kernel in Kernel::available() {
        let out = by_digits(kernel, &Centred::from(Images::new(&pixels, 2)).by_pixel(), &weights, 48);
        assert!((out - Matrix::from_vec(2, 1, vec![255.0, 0.0]) * weights.row_sum()).amax() < 1e-9, "{}", kernel.name);
    }
}

#[test]
fn the_largest_signed_sums_do_not_wrap() {
    let size = 140_000;
    let (pixels, weights) = (vec![255u8; size], Matrix::from_fn(size, 2, |_, j| [1.0, -1.0][j]));
    for kernel in Kernel::available() {
        let out = by_digits(kernel, &Centred::from(Images::new(&pixels, size)).by_image(), &weights, 24);
        assert!((out - Matrix::from_vec(1, 2, vec![3.57e7, -3.57e7])).amax() < 1e-6, "{}", kernel.name);
    }
}

#[test]
fn a_symmetric_product_reads_only_the_lower_triangle() {
    for n in [1, 31, 32, 33, 545, 1100] {
        let (mut lower, vectors) = (uniform(n, n, 6), uniform(n, 8, 7));
        let mut full = lower.clone();
        full.fill_upper_triangle_with_lower_triangle();
        lower.fill_upper_triangle(f64::NAN, 1);
        let product = Symmetric::new(view(&lower)).unwrap().times(view(&vectors)).unwrap();
        assert!((product - full * vectors).norm() < 1e-11);
    }
}
