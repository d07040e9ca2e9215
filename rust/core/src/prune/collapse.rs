//! C4.5's step after growth: a subtree that removes no training error becomes a leaf.

use super::evidence::{Evidence, over_leaves};
use crate::{Result, Tree};

pub fn collapse(tree: &Tree, evidence: &Evidence) -> Result<Tree> {
    let counts = evidence.counts(tree)?;
    let below = over_leaves(tree, |leaf| counts.errors(leaf).1)?;
    tree.collapse((0..below.len()).filter(|&id| below[id] >= counts.errors(id).1 - 0.001))
}
