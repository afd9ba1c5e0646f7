//! The Python extension: each function borrows its arrays, releases the GIL, calls and maps errors.

mod arrays;
mod call;
mod discriminant;
mod eigen;
mod matching;
mod moments;
mod passes;
mod pcanet;
mod pixels;
mod robust;
mod source;
mod subspace;
mod whitened;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::call::InputError;
    #[pymodule_export]
    use super::discriminant::{class_means, fit_fisherfaces};
    #[pymodule_export]
    use super::eigen::{eigh, fewest_reaching};
    #[pymodule_export]
    use super::matching::{distance_table, nearest, paired_distances};
    #[pymodule_export]
    use super::moments::{accumulate, as_float_sums, finish, merge, standardizing_weights};
    #[pymodule_export]
    use super::passes::{mean_and_scatter, parts_take_passes, scatter_times, solve_by_passes};
    #[pymodule_export]
    use super::pcanet::{apply_pcanet, fit_pcanet, pcanet_sizes, pcanet_templates};
    #[pymodule_export]
    use super::pixels::warp;
    #[pymodule_export]
    use super::robust::{fit_l1, fit_low_rank, separate};
    #[pymodule_export]
    use super::source::as_bytes;
    #[pymodule_export]
    use super::subspace::{
        congruence, expand, fit_eigenfaces, fit_twodpca, likeliest_rank, log_densities, project, solve_eigenfaces,
        solve_twodpca,
    };
    #[pymodule_export]
    use super::whitened::{Whitened, Whitening, byte_products, paired_byte_products};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn ensure_memory(size: f64) -> PyResult<()> {
        Ok(crate::memory::ensure_available(size)?)
    }

    #[pyfunction]
    fn get_num_threads() -> usize {
        crate::threads::count()
    }

    #[pyfunction]
    fn set_num_threads(count: usize) {
        crate::threads::set_count(count);
    }

    #[pyfunction]
    fn kernel_name() -> &'static str {
        crate::simd::Kernel::best().name
    }
}
