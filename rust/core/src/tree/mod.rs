//! A fitted tree: flat nodes with any number of children. Nothing here depends on training.

mod check;
mod edit;
mod file;
mod fractional_rows;

pub use file::Version1Tree;
pub(crate) use fractional_rows::{BranchRows, WeightedRow, divide_rows};

use crate::predict::Predictors;
use crate::{Result, memory};

/// [`Node::feature`] of a leaf.
pub const LEAF: i32 = -2;
/// In place of a branch: the row goes down every branch, in proportion to their weights.
pub const SPREAD: i32 = -1;
/// In place of a branch: the row stops here and gets this node's answer.
pub const STAY: i32 = -2;

/// A leaf, or a test of one feature with a child for each branch.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    /// Values up to this take branch 0 and greater ones branch 1. NaN at a categorical split.
    pub threshold: f64,
    /// The greatest training value up to the threshold.
    pub below: f64,
    /// The least training value above the threshold.
    pub above: f64,
    /// The weight of the training rows that came here.
    pub weight: f64,
    /// Per unit of weight. NaN under a criterion that has only a gain.
    pub impurity: f64,
    /// The split's gain per unit of this node's weight.
    pub gain: f64,
    /// Their number.
    pub n_samples: u32,
    /// The feature that is tested, or [`LEAF`].
    pub feature: i32,
    /// This node's part of [`TreeArrays::children`].
    pub first_child: u32,
    /// The length of that part.
    pub n_children: u32,
    /// This node's part of [`TreeArrays::levels`].
    pub first_level: u32,
    /// The length of that part.
    pub n_levels: u32,
    /// The branch of a missing value, [`SPREAD`] or [`STAY`].
    pub missing: i32,
    /// The branch of a level that is not listed, or [`STAY`].
    pub unlisted: i32,
}

impl Node {
    /// A node without a test.
    pub fn leaf(n_samples: u32, weight: f64, impurity: f64) -> Self {
        Self {
            threshold: f64::from(LEAF),
            below: f64::NAN,
            above: f64::NAN,
            weight,
            impurity,
            n_samples,
            feature: LEAF,
            missing: STAY,
            unlisted: STAY,
            ..bytemuck::Zeroable::zeroed()
        }
    }

    /// Whether it has no children.
    pub fn is_leaf(&self) -> bool {
        self.n_children == 0
    }

    /// Impurity times weight.
    pub fn cost(&self) -> f64 {
        self.weight * self.impurity
    }

    pub(crate) fn child_range(&self) -> std::ops::Range<usize> {
        self.first_child as usize..self.first_child as usize + self.n_children as usize
    }

    pub(crate) fn level_range(&self) -> std::ops::Range<usize> {
        self.first_level as usize..self.first_level as usize + self.n_levels as usize
    }
}

/// The branch that one category takes at one node. A node lists its levels by rising code.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Level {
    /// The category's number.
    pub code: u32,
    /// Its branch.
    pub branch: u32,
}

/// The arrays of a tree.
#[derive(Clone, Debug, Default)]
pub struct TreeArrays {
    /// The root is first, and children come after their parent.
    pub nodes: Vec<Node>,
    /// Each node's children in turn.
    pub children: Vec<u32>,
    /// Each categorical split's levels in turn.
    pub levels: Vec<Level>,
    /// Each node's answer: `width` class shares or predicted values.
    pub values: Vec<f64>,
    /// The numbers in one answer.
    pub width: usize,
    /// The features that a row must have.
    pub n_features: usize,
}

impl TreeArrays {
    /// A node's children, in order of branch.
    pub fn children_of(&self, node: usize) -> &[u32] {
        &self.children[self.nodes[node].child_range()]
    }

    /// A node's answer.
    pub fn value(&self, node: usize) -> &[f64] {
        &self.values[node * self.width..][..self.width]
    }

    /// The branch that a value takes at an inner node, [`SPREAD`] or [`STAY`].
    #[inline]
    pub fn branch(&self, node: &Node, value: f64) -> i32 {
        if value.is_nan() {
            node.missing
        } else if node.threshold.is_nan() {
            let levels = &self.levels[node.level_range()];
            let found = levels.binary_search_by_key(&(value as i64), |level| level.code.into());
            found.map_or(node.unlisted, |at| levels[at].branch as i32)
        } else {
            i32::from(value > node.threshold)
        }
    }
}

/// The place of the only value that is not 0, if that is 1.
#[inline(always)]
pub(crate) fn one_hot(values: &[f64]) -> Option<usize> {
    let (mut n_others, mut place) = (0, 0);
    for (index, value) in values.iter().enumerate() {
        let is_other = usize::from(value.to_bits() != 0);
        n_others += is_other;
        place += is_other * index;
    }
    (n_others == 1 && values[place] == 1.0).then_some(place)
}

/// A node and those above it, given each node's parent.
pub(crate) fn ancestry(parents: &[u32], node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(node), |&node| (node > 0).then(|| parents[node] as usize))
}

/// [`TreeArrays`] that are known to form a tree.
#[derive(Debug)]
pub struct Tree {
    arrays: TreeArrays,
    pub(crate) predictors: Predictors,
}

impl std::ops::Deref for Tree {
    type Target = TreeArrays;

    fn deref(&self) -> &TreeArrays {
        &self.arrays
    }
}

impl Tree {
    /// Checks arrays from anywhere, so that no later use of them can fail or loop.
    pub fn new(arrays: TreeArrays) -> Result<Self> {
        check::check(&arrays)?;
        Ok(Self::trusted(arrays))
    }

    pub(crate) fn trusted(arrays: TreeArrays) -> Self {
        debug_assert!(check::check(&arrays).is_ok());
        Self { arrays, predictors: Predictors::default() }
    }

    /// The arrays, to be changed.
    pub fn into_arrays(self) -> TreeArrays {
        self.arrays
    }

    /// Walks one row down from `start`, and calls `visit(node, share)` wherever it ends.
    #[inline]
    pub fn descend(&self, start: usize, value: impl Fn(usize) -> f64, mut visit: impl FnMut(usize, f64)) {
        let mut others = Vec::new();
        let mut next = Some((start, 1.0));
        while let Some((id, share)) = next {
            let node = &self.nodes[id];
            let branch = if node.is_leaf() { STAY } else { self.branch(node, value(node.feature as usize)) };
            if branch >= 0 {
                next = Some((self.children[node.first_child as usize + branch as usize] as usize, share));
                continue;
            }
            if branch == SPREAD {
                let children = self
                    .children_of(id)
                    .iter()
                    .map(|&child| (child as usize, self.nodes[child as usize].weight));
                let total: f64 = children.clone().map(|(_, weight)| weight).sum();
                let carrying = children.rev().filter(|(_, weight)| *weight > 0.0);
                others.extend(carrying.map(|(child, weight)| (child, share * weight / total)));
            } else {
                visit(id, share);
            }
            next = others.pop();
        }
    }

    /// Each node's depth; the root's is 0.
    pub fn depths(&self) -> Result<Vec<u32>> {
        let mut depths: Vec<u32> = memory::zeroed(self.nodes.len())?;
        for node in 0..depths.len() {
            for &child in self.children_of(node) {
                depths[child as usize] = depths[node] + 1;
            }
        }
        Ok(depths)
    }

    /// Each node's parent; the root is its own.
    pub fn parents(&self) -> Result<Vec<u32>> {
        let mut parents: Vec<u32> = memory::zeroed(self.nodes.len())?;
        for node in 0..parents.len() {
            self.children_of(node).iter().for_each(|&child| parents[child as usize] = node as u32);
        }
        Ok(parents)
    }

    /// What a split is worth: its gain times its node's share of the training weight.
    pub fn worth(&self, node: usize) -> f64 {
        self.nodes[node].gain * (self.nodes[node].weight / self.nodes[0].weight)
    }

    /// The summed worth of each feature's splits.
    pub fn importances(&self) -> Result<Vec<f64>> {
        let mut importances: Vec<f64> = memory::zeroed(self.n_features)?;
        for (id, node) in self.nodes.iter().enumerate().filter(|(_, node)| !node.is_leaf()) {
            importances[node.feature as usize] += self.worth(id);
        }
        Ok(importances)
    }
}
