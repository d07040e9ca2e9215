//! Reduced error pruning (Quinlan, 1987).

use super::Metric;
use super::pruning_set::PruningSet;
use crate::scan::TIE;
use crate::tree::ancestry;
use crate::{Result, Tree, memory};

/// The smallest subtree with the least loss on the pruning set. A row that is spread over branches
/// counts in each by its share.
pub fn reduced_error(tree: &Tree, pruning_set: &PruningSet) -> Result<Tree> {
    pruning_set.check_loss(tree)?;
    let metric = Metric::plain(pruning_set.targets);
    let parents = tree.parents()?;
    let mut as_leaf: Vec<f64> = memory::zeroed(parents.len())?;
    let mut as_subtree: Vec<f64> = memory::zeroed(parents.len())?;
    pruning_set.route(tree, |row, ends| {
        for &(end, share) in ends {
            let loss = |node: usize| {
                share
                    * pruning_set.targets.weight(row)
                    * metric.loss(pruning_set.targets, row, tree.value(node))
            };
            as_subtree[end] += loss(end);
            ancestry(&parents, end).for_each(|node| as_leaf[node] += loss(node));
        }
        Ok(())
    })?;
    let mut cut = memory::reserved(parents.len())?;
    for id in (0..parents.len()).rev() {
        if as_leaf[id] <= as_subtree[id] * (1.0 + TIE) {
            as_subtree[id] = as_leaf[id];
            cut.push(id);
        }
        if id > 0 {
            as_subtree[parents[id] as usize] += as_subtree[id];
        }
    }
    tree.collapse(cut)
}
