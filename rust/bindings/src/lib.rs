//! `dtree_rs._core`: conversions, errors and callbacks between Python and `dtree-core`.

mod arrays;
mod boosting;
mod criterion;
mod distributed;
mod ensemble;
mod loss;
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
    use crate::arrays::{Sparse, Targets, row_hashes};
    #[pymodule_export]
    use crate::boosting::{Booster, ValidationSet, middle_quantile};
    #[pymodule_export]
    use crate::distributed::{Sketch, bin_numbers, count_bins, count_moments, split_bins};
    #[pymodule_export]
    use crate::ensemble::{Ensemble, bootstrap_counts, grow_forest};
    #[pymodule_export]
    use crate::pruning::PruningSet;
    #[pymodule_export]
    use crate::runtime::{InfiniteError, usable_cores};
    #[pymodule_export]
    use crate::training::Trainer;
    #[pymodule_export]
    use crate::tree::{Tree, node_fields};

    #[pymodule_export]
    const MAX_SIZE: usize = dtree_core::data::MAX_SIZE;
}
