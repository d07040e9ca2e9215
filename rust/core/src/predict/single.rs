//! Prediction by one tree.

use super::block::{CheckedRows, Shape};
use super::nodes::BLOCK;
use crate::{Matrix, Result, Runtime, Tree};

impl Tree {
    /// The node that answers for each row; of several, the one with the largest share.
    pub fn apply(&self, matrix: Matrix, runtime: &Runtime) -> Result<Vec<i64>> {
        CheckedRows::map(
            matrix.reborrow(),
            Shape { n_features: self.n_features, n_trees: 1, width: 1 },
            runtime,
            |block, out| {
                let mut heaviest = [0.0; BLOCK];
                block.visit(self, |index, node, share| {
                    if share == 1.0 {
                        out[index] = node as i64;
                    } else if share >= heaviest[index] {
                        heaviest[index] = share;
                        out[index] = node as i64;
                    }
                })
            },
        )
    }

    /// Each row's `width` class shares or values.
    pub fn predict(&self, matrix: Matrix, runtime: &Runtime) -> Result<Vec<f64>> {
        CheckedRows::map(
            matrix.reborrow(),
            Shape { n_features: self.n_features, n_trees: 1, width: self.width },
            runtime,
            |block, out| self.add_to(block, 1.0, out, self.width),
        )
    }

    /// Adds this tree's answers for a block, times `rate`, to rows of `out` that are `stride` apart.
    pub(super) fn add_to(
        &self,
        block: &CheckedRows,
        rate: f64,
        out: &mut [f64],
        stride: usize,
    ) -> Result<()> {
        let mut add = |width: usize, index: usize, node: usize, share: f64| {
            let (sums, values) = (&mut out[index * stride..][..width], &self.values[node * width..][..width]);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += rate * share * value);
        };
        match self.width {
            1 => block.visit(self, |index, node, share| add(1, index, node, share)),
            2 => block.visit(self, |index, node, share| add(2, index, node, share)),
            width => block.visit(self, |index, node, share| add(width, index, node, share)),
        }
    }
}
