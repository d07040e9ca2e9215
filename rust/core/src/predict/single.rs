//! Prediction by one tree.

use super::block::{CheckedRows, Shape};
use super::nodes::BLOCK;
use crate::tree::one_hot;
use crate::{Matrix, Result, Runtime, Tree, memory};

/// From this many values on, an answer is worth checking for a single class.
const WIDE_ANSWER: usize = 5;

#[inline(always)]
fn add_answer(sums: &mut [f64], answer: &[f64], factor: f64) {
    sums.iter_mut().zip(answer).for_each(|(sum, value)| *sum += factor * value);
}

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
            add_answer(
                &mut out[index * stride..][..width],
                &self.values[node * width..][..width],
                rate * share,
            );
        };
        match self.width {
            1 => block.visit(self, |index, node, share| add(1, index, node, share)),
            2 => block.visit(self, |index, node, share| add(2, index, node, share)),
            width if width < WIDE_ANSWER || block.n_rows() < BLOCK => {
                block.visit(self, |index, node, share| add(width, index, node, share))
            }
            width => {
                let hot_places = self.hot_places()?;
                block.visit(self, |index, node, share| match hot_places[node] {
                    Some(place) => out[index * stride + usize::from(place)] += rate * share,
                    None => add_answer(&mut out[index * stride..][..width], self.value(node), rate * share),
                })
            }
        }
    }

    /// Most leaves of a full tree hold one class. Their rows then need not read the other classes' zeros.
    fn hot_places(&self) -> Result<&[Option<u16>]> {
        let cell = &self.predictors.hot_places;
        if cell.get().is_none() {
            let place = |node: usize| one_hot(self.value(node))?.try_into().ok();
            drop(cell.set(memory::collected((0..self.nodes.len()).map(place))?));
        }
        Ok(cell.get().expect("it has been set"))
    }
}
