//! Keeps a tree monotonic after a loss has replaced the answers that it was grown with.

use crate::Result;
use crate::memory;
use crate::tree::TreeArrays;

/// Halvings that narrow any range of steps to its last digit.
const BISECTIONS: usize = 60;

/// Wherever a leaf on the lower side of a constrained split exceeds one on its upper side, pools such leaves
/// at the value that changes them least. Pooling keeps the order within each side, so lower splits go first.
pub fn pool_violations(tree: &mut TreeArrays, directions: &[i8]) -> Result<()> {
    for id in (0..tree.nodes.len()).rev() {
        let [left, right] = *tree.children_of(id) else { continue };
        let (lower, upper) = match directions.get(tree.nodes[id].feature as usize) {
            Some(1) => (leaves_below(tree, left)?, leaves_below(tree, right)?),
            Some(-1) => (leaves_below(tree, right)?, leaves_below(tree, left)?),
            _ => continue,
        };
        let mut most = lower.iter().map(|&leaf| tree.values[leaf]).fold(f64::NEG_INFINITY, f64::max);
        let mut least = upper.iter().map(|&leaf| tree.values[leaf]).fold(f64::INFINITY, f64::min);
        if most <= least {
            continue;
        }
        for _ in 0..BISECTIONS {
            let middle = least.midpoint(most);
            let excess = |&leaf: &usize| tree.nodes[leaf].weight * (tree.values[leaf] - middle);
            let pull_up: f64 = lower.iter().map(excess).filter(|excess| *excess > 0.0).sum();
            let pull_down: f64 = upper.iter().map(excess).filter(|excess| *excess < 0.0).sum();
            if pull_up + pull_down > 0.0 { least = middle } else { most = middle }
        }
        lower.iter().for_each(|&leaf| tree.values[leaf] = tree.values[leaf].min(least));
        upper.iter().for_each(|&leaf| tree.values[leaf] = tree.values[leaf].max(least));
    }
    Ok(())
}

fn leaves_below(tree: &TreeArrays, root: u32) -> Result<Vec<usize>> {
    let (mut leaves, mut stack) = (Vec::new(), vec![root]);
    while let Some(id) = stack.pop() {
        stack.extend(tree.children_of(id as usize));
        if tree.nodes[id as usize].is_leaf() {
            memory::push(&mut leaves, id as usize)?;
        }
    }
    Ok(leaves)
}
