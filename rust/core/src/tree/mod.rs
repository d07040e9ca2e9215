//! A fitted tree: flat nodes with any number of children. Nothing here depends on training.

mod check;
mod edit;
mod ensemble;
mod paths;
mod predict;
mod route;
#[cfg(target_arch = "x86_64")]
mod route_avx2;
mod steps;

use std::sync::OnceLock;

pub use ensemble::Ensemble;
pub use paths::Paths;
use predict::Prediction;

use crate::{Result, memory};

/// [`Node::feature`] of a leaf.
pub const LEAF: i32 = -2;
/// In place of a branch: the row goes down every branch, in proportion to their weights.
pub const SPREAD: i32 = -1;
/// In place of a branch: the row stops here and gets this node's answer.
pub const STAY: i32 = -2;

/// The layout is that of saved models, so it changes only with their format version.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    /// Values up to this take branch 0 and greater ones branch 1. NaN at a categorical split.
    pub threshold: f64,
    /// The training values on either side of the threshold.
    pub below: f64,
    pub above: f64,
    pub weight: f64,
    /// Per unit of weight. NaN under a criterion that has only a gain.
    pub impurity: f64,
    /// The split's gain per unit of this node's weight.
    pub gain: f64,
    pub n_samples: u32,
    pub feature: i32,
    /// This node's part of [`Tree::children`].
    pub first_child: u32,
    pub n_children: u32,
    /// This node's part of [`Tree::levels`].
    pub first_level: u32,
    pub n_levels: u32,
    /// The branch of a missing value, [`SPREAD`] or [`STAY`].
    pub missing: i32,
    /// The branch of a level that is not listed, or [`STAY`].
    pub unlisted: i32,
}

impl Node {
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

    pub fn is_leaf(&self) -> bool {
        self.n_children == 0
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
    pub code: u32,
    pub branch: u32,
}

/// The arrays of a tree.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    /// The root is first, and children come after their parent.
    pub nodes: Vec<Node>,
    pub children: Vec<u32>,
    pub levels: Vec<Level>,
    /// Each node's answer: `width` class shares or predicted values.
    pub values: Vec<f64>,
    pub width: usize,
    pub n_features: usize,
}

impl Parts {
    pub fn children_of(&self, node: usize) -> &[u32] {
        &self.children[self.nodes[node].child_range()]
    }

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

/// A node and those above it, given each node's parent.
pub(crate) fn ancestry(parents: &[u32], node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(node), |&node| (node > 0).then(|| parents[node] as usize))
}

/// [`Parts`] that are known to form a tree.
#[derive(Debug)]
pub struct Tree {
    parts: Parts,
    /// Made when first needed.
    narrow: OnceLock<Option<steps::Steps<f32>>>,
    wide: OnceLock<Option<steps::Steps<f64>>>,
}

impl std::ops::Deref for Tree {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Tree {
    /// Checks arrays from anywhere, so that no later use of them can fail or loop.
    pub fn new(parts: Parts) -> Result<Self> {
        check::check(&parts)?;
        Ok(Self::trusted(parts))
    }

    pub(crate) fn trusted(parts: Parts) -> Self {
        debug_assert!(check::check(&parts).is_ok());
        Self { parts, narrow: OnceLock::new(), wide: OnceLock::new() }
    }

    pub fn into_parts(self) -> Parts {
        self.parts
    }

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
