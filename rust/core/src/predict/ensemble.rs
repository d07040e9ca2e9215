//! Prediction by many trees.

use std::sync::OnceLock;

use super::block::{CheckedRows, Shape, is_routed_dense};
use super::shallow::{SHALLOW_ROWS, ShallowTrees};
use crate::error::ensure;
use crate::{Matrix, Result, Runtime, Tree};

/// What an [`Ensemble`] prepares for its first large prediction. One serves only the same trees and rates.
#[derive(Default)]
pub struct EnsembleCache(OnceLock<Option<ShallowTrees>>);

/// Tree `i`, times `rates[i]`, adds its values to group `i % n_groups` of a row's sums.
pub struct Ensemble<'a> {
    pub(super) trees: Vec<&'a Tree>,
    pub(super) rates: &'a [f64],
    pub(super) n_groups: usize,
}

impl<'a> Ensemble<'a> {
    /// The trees must have the same features and width.
    pub fn new(trees: Vec<&'a Tree>, rates: &'a [f64], n_groups: usize) -> Result<Self> {
        let alike = trees
            .windows(2)
            .all(|pair| (pair[0].width, pair[0].n_features) == (pair[1].width, pair[1].n_features));
        ensure!(
            alike && !trees.is_empty() && rates.len() == trees.len() && n_groups > 0,
            "these trees do not form an ensemble"
        );
        Ok(Self { trees, rates, n_groups })
    }

    /// The sums that each row has.
    pub fn width(&self) -> usize {
        self.n_groups * self.trees[0].width
    }

    /// Each row's sums.
    pub fn predict(&self, matrix: Matrix, cache: &EnsembleCache, runtime: &Runtime) -> Result<Vec<f64>> {
        let (first, stride) = (self.trees[0], self.width());
        let fills_lanes = matrix.shape().0 >= SHALLOW_ROWS / 8 && is_routed_dense(matrix);
        if fills_lanes && cache.0.get().is_none() {
            drop(cache.0.set(ShallowTrees::new(&self.trees, self.rates)?));
        }
        let shallow = cache.0.get().and_then(Option::as_ref).filter(|_| fills_lanes);
        CheckedRows::map(
            matrix.reborrow(),
            Shape { n_features: first.n_features, n_trees: self.trees.len(), width: stride },
            runtime,
            |block, out| {
                if let Some(shallow) = shallow {
                    return shallow.add_to(
                        block.matrix(),
                        block.first_row(),
                        self.n_groups,
                        out,
                        runtime.simd,
                    );
                }
                self.trees.iter().zip(self.rates).enumerate().try_for_each(|(index, (tree, &rate))| {
                    tree.add_to(block, rate, &mut out[index % self.n_groups * first.width..], stride)
                })
            },
        )
    }

    /// For each row, the leaf that it reaches in each tree.
    pub fn apply(&self, matrix: Matrix, runtime: &Runtime) -> Result<Vec<i64>> {
        let n_trees = self.trees.len();
        CheckedRows::map(
            matrix.reborrow(),
            Shape { n_features: self.trees[0].n_features, n_trees, width: n_trees },
            runtime,
            |block, out| {
                let mut trees = self.trees.iter().enumerate();
                trees.try_for_each(|(index, tree)| {
                    block.visit(tree, |row, node, _| out[row * n_trees + index] = node as i64)
                })
            },
        )
    }
}
