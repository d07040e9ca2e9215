//! Pessimistic error pruning (Quinlan, 1987).

use super::pruning_set::{PruningSet, over_leaves};
use crate::{Result, Tree};

/// Charges each leaf that holds rows half an error, and keeps a subtree only if it is better than
/// a leaf by a standard error.
pub fn pessimistic(tree: &Tree, pruning_set: &PruningSet) -> Result<Tree> {
    let counts = pruning_set.counts(tree)?;
    let charged = |id| {
        let count = counts.errors(id);
        if count.weight > 0.0 { count.errors + 0.5 } else { 0.0 }
    };
    let below = over_leaves(tree, charged)?;
    tree.collapse((0..below.len()).filter(|&id| {
        let (weight, subtree) = (counts.errors(id).weight, below[id]);
        charged(id) <= subtree + (subtree * (weight - subtree) / weight).max(0.0).sqrt() + 1e-9
    }))
}
