//! Training data: features ranked once, targets and weights.

mod bins;
mod column;
mod dense;
mod derived;
mod matrix;
pub(crate) mod radix;
mod row_major;
mod sketch;
mod sparse;
mod targets;

use std::collections::BTreeMap;

use bins::Binning;
pub(crate) use bins::quantile_edges;
pub(crate) use column::{Column, Rank, Ranks, with_ranks};
pub(crate) use derived::DerivedColumn;
pub use matrix::{Matrix, Number, SparseRows};
pub(crate) use row_major::BLOCK_FEATURES;
use row_major::RowMajorRanks;
pub use sketch::{Sketch, bin_numbers};
pub(crate) use sparse::{NonZero, SparseIndex};
pub use targets::Targets;
pub(crate) use targets::select_rows;

use crate::error::ensure;
use crate::tuning::{ALWAYS_COUNTED_RANKS, MOST_COUNTED_RANKS};
use crate::{Result, Runtime, memory};

/// The most rows, and the most features, that a data set may have.
pub const MAX_SIZE: usize = i32::MAX as usize;

/// How features are ranked. [`crate::Params::ranking`] gives what suits a kind of tree.
#[derive(Clone, Default)]
pub struct Options {
    /// For each feature that holds category codes its number of levels, and `None` for the others.
    /// Empty means that all are numeric.
    pub n_levels: Vec<Option<usize>>,
    /// Merge each numeric feature's values into at most this many quantile bins.
    pub max_bins: Option<usize>,
    /// For some features, values that no bin may reach across.
    pub bin_edges: BTreeMap<usize, Vec<f64>>,
    /// Keep the sorted order of features with many values. It pays when nodes search most features.
    pub presort: bool,
    /// Also keep ranks row by row. It pays when nodes draw a random cut of most features.
    pub row_major: bool,
    /// Index sparse input by feature and by row. It pays when nodes draw few features.
    pub sparse_index: bool,
    /// Keep each feature's distinct values, to which C4.5 snaps its thresholds.
    pub distinct_values: bool,
}

impl Options {
    fn binning(&self, feature: usize) -> Option<Binning<'_>> {
        let max_bins = self.max_bins.filter(|_| self.n_levels(feature).is_none())?;
        Some(Binning { max_bins, edges: self.bin_edges.get(&feature).map_or(&[], Vec::as_slice) })
    }

    fn n_levels(&self, feature: usize) -> Option<usize> {
        self.n_levels.get(feature).copied().flatten()
    }
}

/// Whether counting by rank beats keeping the rows sorted.
pub(crate) fn has_few_ranks(n_ranks: usize, n_rows: usize) -> bool {
    n_ranks <= (n_rows / 16).clamp(ALWAYS_COUNTED_RANKS, MOST_COUNTED_RANKS)
}

struct Ranked {
    column: Column,
    ranks: Ranks,
    order: Vec<u32>,
}

/// Ranked features, from which any number of trees can be grown.
pub struct Dataset {
    pub(crate) n_rows: usize,
    pub(crate) columns: Vec<Column>,
    pub(crate) ranks: Vec<Ranks>,
    /// For each feature its rows in order of rank, or nothing where that is not kept.
    pub(crate) orders: Vec<Vec<u32>>,
    pub(crate) row_major: RowMajorRanks,
    /// Present for sparse input.
    pub(crate) nonzeros: Option<Vec<NonZero>>,
    pub(crate) sparse_index: Option<SparseIndex>,
    /// The feature behind each [`DerivedColumn`]. Those are the last columns.
    sources: Vec<u32>,
}

impl Dataset {
    /// Ranks every feature. The matrix is not needed afterwards.
    pub fn new(matrix: Matrix, options: &Options, runtime: &Runtime) -> Result<Self> {
        let (n_rows, n_features) = matrix.shape();
        ensure!(
            n_rows > 0 && n_features > 0,
            "X has {n_rows} rows and {n_features} features; it needs one of each"
        );
        ensure!(
            n_rows.max(n_features) <= MAX_SIZE,
            "X has {n_rows} rows and {n_features} features; the limit for each is {MAX_SIZE}"
        );
        ensure!(options.max_bins.is_none_or(|bins| bins >= 2), "max_bins must be at least 2");
        let (ranked, nonzeros) = runtime.run(matrix.cells(), || {
            Ok(match matrix {
                Matrix::U8(view) => (dense::rank(view, options, runtime)?, None),
                Matrix::F32(view) => (dense::rank(view, options, runtime)?, None),
                Matrix::F64(view) => (dense::rank(view, options, runtime)?, None),
                Matrix::Sparse(rows) => {
                    let (ranked, nonzeros) = sparse::rank(rows, matrix.shape(), options, runtime)?;
                    (ranked, Some(nonzeros))
                }
            })
        })?;
        let (mut columns, mut ranks, mut orders) =
            (memory::reserved(n_features)?, memory::reserved(n_features)?, memory::reserved(n_features)?);
        for one in ranked {
            columns.push(one.column);
            ranks.push(one.ranks);
            orders.push(one.order);
        }
        let row_major = if options.row_major {
            runtime.run(matrix.cells() / 4, || RowMajorRanks::new(&columns, &ranks, runtime))?
        } else {
            RowMajorRanks::default()
        };
        let sparse_index = match &nonzeros {
            Some(cells) if options.sparse_index => SparseIndex::new(cells, n_rows, n_features)?,
            _ => None,
        };
        Ok(Self { n_rows, columns, ranks, orders, row_major, nonzeros, sparse_index, sources: Vec::new() })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of features.
    pub fn n_features(&self) -> usize {
        self.columns.len()
    }

    /// The features that have missing values.
    pub fn incomplete(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&feature| self.columns[feature].missing.is_some()).collect()
    }

    /// The number of stored values.
    pub(crate) fn cells(&self) -> usize {
        self.nonzeros.as_ref().map_or(self.n_rows * self.columns.len(), Vec::len)
    }
}
