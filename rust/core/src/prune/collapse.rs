//! C4.5's step after growth: a subtree that removes no training error becomes a leaf.

use super::pruning_set::{PruningSet, over_leaves};
use crate::{Result, Tree};

/// Turns every subtree that removes no error on these rows into a leaf.
pub fn collapse(tree: &Tree, pruning_set: &PruningSet) -> Result<Tree> {
    let counts = pruning_set.counts(tree)?;
    let below = over_leaves(tree, |leaf| counts.errors(leaf).errors)?;
    tree.collapse((0..below.len()).filter(|&id| below[id] >= counts.errors(id).errors - 0.001))
}
