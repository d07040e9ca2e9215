//! Pessimistic error pruning (Quinlan, 1987).

use super::evidence::{Evidence, over_leaves};
use crate::{Result, Tree};

/// Charges each leaf that holds rows half an error, and keeps a subtree only if it is better than
/// a leaf by a standard error.
pub fn pessimistic(tree: &Tree, evidence: &Evidence) -> Result<Tree> {
    let counts = evidence.counts(tree)?;
    let charged = |id| {
        Some(counts.errors(id)).filter(|(weight, _)| *weight > 0.0).map_or(0.0, |(_, errors)| errors + 0.5)
    };
    let below = over_leaves(tree, charged)?;
    tree.collapse((0..below.len()).filter(|&id| {
        let (weight, subtree) = (counts.errors(id).0, below[id]);
        charged(id) <= subtree + (subtree * (weight - subtree) / weight).max(0.0).sqrt() + 1e-9
    }))
}
