//! Exact, fast decision trees.
//!
//! Features are ranked once into a [`Dataset`], from which [`grow()`] builds a [`Tree`]:
//!
//! ```
//! use dtree_core::{Dataset, Matrix, Objective, Params, Runtime, Targets, grow, ndarray::array};
//!
//! let x = array![[1.0], [2.0], [7.0], [9.0]];
//! let (params, runtime) = (Params::new(Objective::Gini), Runtime::default());
//! let data = Dataset::new(Matrix::F64(x.view()), &params.ranking(1), &runtime)?;
//! let tree = grow(&data, &Targets::classes(vec![0, 0, 1, 1], 2), None, &params, &runtime)?;
//!
//! assert_eq!(tree.nodes[0].threshold, 4.5);
//! assert_eq!(tree.predict(Matrix::F64(array![[8.0]].view()), &runtime)?, [0.0, 1.0]);
//! # Ok::<(), dtree_core::Error>(())
//! ```

#![warn(missing_docs)]

pub mod criterion;
pub mod data;
pub mod ensemble;
mod error;
pub mod grow;
mod histogram;
mod memory;
mod params;
mod plan;
pub mod predict;
pub mod prune;
mod random;
mod reserve;
mod runtime;
mod scan;
mod simd;
mod splitter;
mod stats;
#[cfg(test)]
mod testing;
pub mod tree;
mod tuning;
mod workspace;

pub use criterion::Objective;
pub use data::{Dataset, Matrix, Targets};
pub use error::{Error, Result};
pub use grow::{Interactions, grow, grow_once};
pub use ndarray;
pub use params::{Algorithm, Lookahead, NodePlace, Params, Strategy};
pub use reserve::ReserveAllocator;
pub use runtime::Runtime;
pub use simd::Simd;
pub use splitter::{GivenCut, GivenSplit};
pub use stats::{WeightedValue, middle_quantile};
pub use tree::Tree;
