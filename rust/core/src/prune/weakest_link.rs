//! Minimal cost-complexity pruning: the alpha at which each node becomes a leaf.

use std::collections::BinaryHeap;

use crate::scan::TIE;
use crate::{Result, Tree, memory};

/// Splits that are undone together: their worth, and the leaves that they add.
#[derive(PartialEq)]
struct Link {
    alpha: f64,
    worth: f64,
    leaves: f64,
}

impl Eq for Link {}

impl Ord for Link {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.alpha.total_cmp(&other.alpha)
    }
}

impl PartialOrd for Link {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// The nested sequence of best subtrees.
pub struct WeakestLinks {
    /// The alpha from which each subtree is the best. It starts at 0 and rises strictly.
    pub alphas: Vec<f64>,
    /// Each subtree's impurity: that of its leaves, weighted by their shares.
    pub impurities: Vec<f64>,
    /// Each subtree's number of leaves.
    pub n_leaves: Vec<u32>,
    /// For each node, the first subtree in which it is a leaf or gone.
    pub steps: Vec<u32>,
}

impl WeakestLinks {
    /// Works up from the leaves. A node's split goes together with every link below it that is
    /// stronger than their average, so each node keeps a heap of the links below it.
    pub fn new(tree: &Tree) -> Result<Self> {
        let n_nodes = tree.nodes.len();
        let share = |id: usize| tree.nodes[id].weight / tree.nodes[0].weight;
        let filled = |id: usize| {
            tree.children_of(id).iter().filter(|&&child| tree.nodes[child as usize].weight > 0.0).count()
        };
        let worth = |id: usize| {
            let noise =
                if tree.nodes[id].impurity.is_finite() { TIE * tree.nodes[id].impurity.abs() } else { 0.0 };
            if tree.nodes[id].gain > noise { tree.worth(id) } else { 0.0 }
        };
        let mut heaps = memory::collected((0..n_nodes).map(|_| BinaryHeap::<Link>::new()))?;
        let mut critical: Vec<f64> = memory::zeroed(n_nodes)?;
        for id in (0..n_nodes).rev().filter(|&id| !tree.nodes[id].is_leaf()) {
            let mut below = BinaryHeap::new();
            for &child in tree.children_of(id) {
                let mut other = std::mem::take(&mut heaps[child as usize]);
                if other.len() > below.len() {
                    std::mem::swap(&mut below, &mut other);
                }
                below.try_reserve(other.len() + 1)?;
                below.append(&mut other);
            }
            let (mut worth, mut leaves) = (worth(id), filled(id).max(2) as f64 - 1.0);
            while below.peek().is_some_and(|link| link.alpha >= worth / leaves) {
                let link = below.pop().expect("it was just seen");
                (worth, leaves) = (worth + link.worth, leaves + link.leaves);
            }
            critical[id] = worth / leaves;
            below.push(Link { alpha: critical[id], worth, leaves });
            heaps[id] = below;
        }
        let mut inner = memory::reserved(n_nodes)?;
        for id in (0..n_nodes).filter(|&id| !tree.nodes[id].is_leaf()) {
            tree.children_of(id)
                .iter()
                .for_each(|&child| critical[child as usize] = critical[child as usize].min(critical[id]));
            inner.push((critical[id], id));
        }
        inner.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        let leaves = (0..n_nodes).filter(|&id| tree.nodes[id].is_leaf());
        let impurity: f64 = leaves.clone().map(|id| share(id) * tree.nodes[id].impurity).sum();
        // Without impurities, the cost is counted from that of the whole tree.
        let impurities = vec![if impurity.is_nan() { 0.0 } else { impurity }];
        let (n_leaves, steps) = (vec![leaves.count() as u32], memory::zeroed(n_nodes)?);
        let mut path = Self { alphas: vec![0.0], impurities, n_leaves, steps };
        for (alpha, id) in inner {
            let mut last = path.alphas.len() - 1;
            if alpha > path.alphas[last] * (1.0 + TIE) {
                path.alphas.try_reserve(1)?;
                path.impurities.try_reserve(1)?;
                path.n_leaves.try_reserve(1)?;
                path.alphas.push(alpha);
                path.impurities.push(path.impurities[last]);
                path.n_leaves.push(path.n_leaves[last]);
                last += 1;
            }
            path.impurities[last] += tree.worth(id);
            path.n_leaves[last] -= tree.nodes[id].n_children - 1;
            path.steps[id] = last as u32;
        }
        Ok(path)
    }

    /// The subtree that is best at `alpha`.
    pub fn step_at(&self, alpha: f64) -> usize {
        self.alphas[1..].partition_point(|&from| from <= alpha * (1.0 + 0.5 * TIE))
    }

    /// One subtree of the sequence.
    pub fn subtree(&self, tree: &Tree, step: usize) -> Result<Tree> {
        tree.collapse((0..self.steps.len()).filter(|&id| self.steps[id] as usize <= step))
    }
}
