//! The scores of every cost-complexity subtree, from one pass over held-out rows.

use std::ops::Range;

use super::metric::likeliest;
use super::pruning_set::PruningSet;
use super::{Metric, WeakestLinks};
use crate::error::ensure;
use crate::{Result, Tree, memory};

/// A tree's ever smaller subtrees. Stage 0 is the whole tree, and stage `s + 1` is weakest-link subtree `s`.
pub(super) struct Stages<'a> {
    tree: &'a Tree,
    links: WeakestLinks,
}

impl<'a> Stages<'a> {
    pub fn new(tree: &'a Tree) -> Result<Self> {
        Ok(Self { tree, links: WeakestLinks::new(tree)? })
    }

    pub fn count(&self) -> usize {
        self.links.alphas.len() + 1
    }

    /// An alpha of 0 prunes nothing.
    pub fn at(&self, alpha: f64) -> usize {
        if alpha > 0.0 { self.links.step_at(alpha) + 1 } else { 0 }
    }

    /// Calls `visit(row, stages, answer)` for each answer that a row gets, with the stages that give it.
    pub fn for_each_answer(
        &self,
        pruning_set: &PruningSet,
        mut visit: impl FnMut(usize, Range<usize>, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (tree, parents) = (self.tree, self.tree.parents()?);
        pruning_set.check_loss(tree)?;
        let collapses_at = |node: usize| self.links.steps[parents[node] as usize] as usize + 1;
        let (mut answering, mut blend) = (Vec::new(), vec![0.0; tree.width]);
        pruning_set.route(tree, |row, ends| {
            answering.clear();
            answering.extend_from_slice(ends);
            let mut first = 0;
            while first < self.count() {
                let below_root = answering.iter().filter(|end| end.0 > 0);
                let next = below_root.map(|end| collapses_at(end.0)).min().unwrap_or(self.count());
                if let [(node, _)] = answering[..] {
                    visit(row, first..next, tree.value(node))?;
                } else {
                    blend.fill(0.0);
                    for &(node, share) in &answering {
                        blend.iter_mut().zip(tree.value(node)).for_each(|(sum, value)| *sum += share * value);
                    }
                    visit(row, first..next, &blend)?;
                }
                first = next;
                for (node, _) in &mut answering {
                    while *node > 0 && collapses_at(*node) <= first {
                        *node = parents[*node] as usize;
                    }
                }
                answering.dedup_by(|later, kept| {
                    kept.1 += if later.0 == kept.0 { later.1 } else { 0.0 };
                    later.0 == kept.0
                });
            }
            Ok(())
        })
    }

    /// For each alpha, `width` weighted means over the rows. `term(row, answer)` gives the one mean that
    /// a row adds to, and the amount.
    fn means(
        &self,
        pruning_set: &PruningSet,
        alphas: &[f64],
        width: usize,
        term: impl Fn(usize, &[f64]) -> (usize, f64),
    ) -> Result<Vec<f64>> {
        // At first each stage holds its difference from the stage before.
        let mut sums: Vec<f64> = memory::zeroed((self.count() + 1) * width)?;
        self.for_each_answer(pruning_set, |row, stages, answer| {
            let (place, amount) = term(row, answer);
            sums[stages.start * width + place] += pruning_set.targets.weight(row) * amount;
            sums[stages.end * width + place] -= pruning_set.targets.weight(row) * amount;
            Ok(())
        })?;
        (width..sums.len()).for_each(|at| sums[at] += sums[at - width]);
        let total: f64 = pruning_set.rows.iter().map(|&row| pruning_set.targets.weight(row as usize)).sum();
        let mut means = memory::reserved(alphas.len() * width)?;
        for &alpha in alphas {
            means.extend(sums[self.at(alpha) * width..][..width].iter().map(|sum| sum.max(0.0) / total));
        }
        Ok(means)
    }
}

/// The mean loss on the pruning set of the tree pruned at each alpha. An alpha of 0 prunes nothing.
pub fn losses_by_alpha(
    tree: &Tree,
    pruning_set: &PruningSet,
    metric: Metric,
    alphas: &[f64],
) -> Result<Vec<f64>> {
    let targets = pruning_set.targets;
    ensure!(
        metric.is_for_classes() != targets.n_classes.is_empty(),
        "this metric is for another kind of target"
    );
    Stages::new(tree)?.means(pruning_set, alphas, 1, |row, answer| (0, metric.loss(targets, row, answer)))
}

/// For each alpha and class, the share of the weight that is given that class wrongly, and then rightly.
pub fn predictions_by_alpha(tree: &Tree, pruning_set: &PruningSet, alphas: &[f64]) -> Result<Vec<f64>> {
    Stages::new(tree)?.means(pruning_set, alphas, 2 * pruning_set.n_classes()?, |row, answer| {
        let class = likeliest(answer);
        (2 * class + usize::from(class == pruning_set.targets.labels[row] as usize), 1.0)
    })
}
