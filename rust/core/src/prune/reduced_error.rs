//! Reduced error pruning (Quinlan, 1987).

use super::Metric;
use super::evidence::Evidence;
use crate::split::TIE;
use crate::tree::ancestry;
use crate::{Result, Tree, memory};

/// The smallest subtree with the least loss on the evidence. A row that is spread over branches
/// counts in each by its share.
pub fn reduced_error(tree: &Tree, evidence: &Evidence) -> Result<Tree> {
    evidence.check_loss(tree)?;
    let metric = Metric::plain(evidence.sample);
    let parents = tree.parents()?;
    let mut as_leaf: Vec<f64> = memory::zeroed(parents.len())?;
    let mut as_subtree: Vec<f64> = memory::zeroed(parents.len())?;
    evidence.route(tree, |row, ends| {
        for &(end, share) in ends {
            let loss = |node: usize| {
                share * evidence.sample.weight(row) * metric.loss(evidence.sample, row, tree.value(node))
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
