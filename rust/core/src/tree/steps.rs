//! A tree's numeric two-way splits, cut down to what routing reads.

use super::Parts;
use crate::{Result, memory};

/// A float with an integer of the same size.
pub trait Width: Copy + PartialOrd + Into<f64> {
    type Link: Copy + Into<u64> + TryFrom<u64> + std::fmt::Debug;
    /// The greatest number of this type that is at most `value`.
    fn floor(value: f64) -> Self;
    /// A NaN that carries a node's number, if there is room for it.
    fn carrying(node: u32) -> Option<Self>;
    fn carried(self) -> u32;
}

pub const PAYLOAD: u32 = (1 << 22) - 1;

impl Width for f32 {
    type Link = u32;

    #[inline(always)]
    fn floor(value: f64) -> Self {
        if f64::from(value as f32) > value { (value as f32).next_down() } else { value as f32 }
    }

    fn carrying(node: u32) -> Option<Self> {
        (node <= PAYLOAD).then(|| Self::from_bits(0x7FC << 20 | node))
    }

    #[inline(always)]
    fn carried(self) -> u32 {
        self.to_bits() & PAYLOAD
    }
}

impl Width for f64 {
    type Link = u64;

    #[inline(always)]
    fn floor(value: f64) -> Self {
        value
    }

    fn carrying(node: u32) -> Option<Self> {
        Some(Self::from_bits(0x7FF8 << 48 | u64::from(node)))
    }

    #[inline(always)]
    fn carried(self) -> u32 {
        self.to_bits() as u32
    }
}

/// Siblings are adjacent. Where rows stop, the threshold carries the node and the step leads to itself.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Step<W: Width> {
    pub threshold: W,
    /// From the top: the left child's step, a bit for whether missing values go right, and the feature.
    pub link: W::Link,
}

/// Every link leads to steps that are there, and names a feature below `n_features`.
#[derive(Debug)]
pub struct Steps<W: Width> {
    pub steps: Vec<Step<W>>,
    pub n_features: usize,
    pub feature_bits: u32,
    /// Whether rows stop at leaves only.
    pub is_complete: bool,
    /// The levels that nearly all training rows passed, before which no check for arrivals pays.
    pub first_stride: usize,
}

impl<W: Width> Steps<W> {
    /// `None` if the tree is too large for this width. Float32 steps suit float32 values only.
    pub fn new(tree: &Parts) -> Result<Option<Self>> {
        let feature_bits = tree.n_features.next_power_of_two().ilog2();
        let mut steps = memory::reserved(tree.nodes.len())?;
        let mut nodes: Vec<u32> = memory::reserved(tree.nodes.len())?;
        nodes.push(0);
        let (mut level_end, mut passing, mut first_stride) = (1, 0.0, 0);
        while let Some(&id) = nodes.get(steps.len()) {
            let node = &tree.nodes[id as usize];
            let (threshold, link) = if node.is_leaf() || node.threshold.is_nan() || node.missing < 0 {
                (W::carrying(id), (2 * steps.len() as u64) << feature_bits)
            } else {
                let link =
                    (2 * nodes.len() as u64 + node.missing as u64) << feature_bits | node.feature as u64;
                nodes.extend_from_slice(tree.children_of(id as usize));
                passing += node.weight;
                (Some(W::floor(node.threshold)), link)
            };
            let (Some(threshold), Ok(link)) = (threshold, link.try_into()) else { return Ok(None) };
            steps.push(Step { threshold, link });
            if steps.len() == level_end {
                first_stride += usize::from(passing > 0.8 * tree.nodes[0].weight);
                (level_end, passing) = (nodes.len(), 0.0);
            }
        }
        let is_complete = nodes.len() == tree.nodes.len();
        Ok(Some(Self { steps, n_features: tree.n_features, feature_bits, is_complete, first_stride }))
    }
}
