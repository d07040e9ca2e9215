//! The invariants of a tree, checked on arrays that come from outside.

use super::{LEAF, SPREAD, STAY, TreeArrays};
use crate::error::ensure;
use crate::{Result, memory};

pub fn check(arrays: &TreeArrays) -> Result<()> {
    let n_nodes = arrays.nodes.len();
    ensure!((1..=i32::MAX as usize).contains(&n_nodes), "a tree cannot have {n_nodes} nodes");
    ensure!(arrays.n_features <= i32::MAX as usize, "a tree cannot have {} features", arrays.n_features);
    ensure!(
        arrays.width > 0 && n_nodes.checked_mul(arrays.width) == Some(arrays.values.len()),
        "the tree's values do not match its nodes"
    );
    let has_nan = arrays.values.iter().fold(false, |any, value| any | value.is_nan());
    ensure!(!has_nan, "a node's value is NaN");
    ensure!(arrays.nodes[0].weight > 0.0, "the root has no weight");
    let mut reached: Vec<bool> = memory::zeroed(n_nodes)?;
    reached[0] = true;
    let mut n_levels = 0;
    for (id, node) in arrays.nodes.iter().enumerate() {
        ensure!(reached[id], "node {id} has no parent");
        ensure!(node.weight >= 0.0, "node {id} has an invalid weight");
        // Nodes share no levels, which keeps this check linear.
        n_levels += node.n_levels as usize;
        let levels = arrays.levels.get(node.level_range()).filter(|_| n_levels <= arrays.levels.len());
        let (Some(children), Some(levels)) = (arrays.children.get(node.child_range()), levels) else {
            return Err(crate::Error::Invalid(format!("node {id} points outside the tree")));
        };
        if node.is_leaf() {
            ensure!(node.feature == LEAF, "leaf {id} has a feature");
            continue;
        }
        ensure!((0..arrays.n_features as i32).contains(&node.feature), "node {id} has an unknown feature");
        for &child in children {
            let fresh = reached.get_mut(child as usize).is_some_and(|seen| !std::mem::replace(seen, true));
            ensure!(fresh && child as usize > id, "node {id} has an invalid child");
        }
        let is_branch = |branch: i32| (0..children.len() as i32).contains(&branch);
        let carries = || children.iter().any(|&child| arrays.nodes[child as usize].weight > 0.0);
        let routes = (node.threshold.is_nan() || children.len() == 2)
            && (is_branch(node.missing) || node.missing == STAY || node.missing == SPREAD && carries())
            && (is_branch(node.unlisted) || node.unlisted == STAY)
            && levels.is_sorted_by(|a, b| a.code < b.code)
            && levels.iter().all(|level| is_branch(level.branch as i32));
        ensure!(routes, "node {id} sends rows to a branch that it does not have");
    }
    Ok(())
}
