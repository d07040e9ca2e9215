//! `dtree_rs._core`: conversions, errors and callbacks between Python and `dtree-core`.

mod arrays;
mod counted;
mod criterion;
mod ensemble;
mod pruning;
mod runtime;
mod stopping;
mod training;
mod tree;

#[global_allocator]
static ALLOCATOR: dtree_core::ReserveAllocator = dtree_core::ReserveAllocator;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::arrays::{Sample, Sparse};
    #[pymodule_export]
    use crate::counted::{Sketch, bin_numbers, count_bins, count_moments, split_bins};
    #[pymodule_export]
    use crate::ensemble::{Booster, Ensemble, bootstrap_counts, grow_forest};
    #[pymodule_export]
    use crate::pruning::Evidence;
    #[pymodule_export]
    use crate::runtime::{InfiniteError, usable_cores};
    #[pymodule_export]
    use crate::training::Trainer;
    #[pymodule_export]
    use crate::tree::Tree;

    #[pymodule_export]
    const MAX_SIZE: usize = dtree_core::data::MAX_SIZE;
}
