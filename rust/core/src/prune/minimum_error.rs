//! Minimum error pruning (Niblett and Bratko, 1986; the m-estimate is Cestnik and Bratko's, 1991).

use super::pruning_set::PruningSet;
use crate::{Result, Tree, memory};

/// Without `m`, errors are estimated by Laplace's rule.
pub fn minimum_error(tree: &Tree, pruning_set: &PruningSet, m: Option<f64>) -> Result<Tree> {
    let counts = pruning_set.counts(tree)?;
    let total = counts.errors(0).weight;
    let prior: Vec<f64> =
        counts.of(0).iter().map(|sum| m.map_or(f64::from(*sum > 0.0), |m| m * sum / total)).collect();
    let m: f64 = prior.iter().sum();
    // Each node's error rate times its weight, after pruning below it.
    let mut expected: Vec<f64> = memory::zeroed(tree.nodes.len())?;
    let mut cut = memory::reserved(tree.nodes.len())?;
    for id in (0..expected.len()).rev() {
        let weight = counts.errors(id).weight;
        let best = counts.of(id).iter().zip(&prior).map(|(sum, prior)| sum + prior).fold(0.0, f64::max);
        let own = if weight > 0.0 { weight * (1.0 - best / (weight + m)) } else { 0.0 };
        let below: f64 = tree.children_of(id).iter().map(|&child| expected[child as usize]).sum();
        let is_leaf = tree.nodes[id].is_leaf() || own <= below + 1e-12 * weight;
        expected[id] = if is_leaf { own } else { below };
        cut.extend(is_leaf.then_some(id));
    }
    tree.collapse(cut)
}
