//! A tree's two-way splits, cut down to what routing reads.

mod route;
#[cfg(target_arch = "x86_64")]
mod route_avx2;

use std::hint::select_unpredictable;

pub use route::{BLOCK, RowBlock};

use crate::tree::{Node, TreeArrays};
use crate::{Result, memory};

/// A float with an integer of the same size.
pub trait Threshold: Copy + PartialOrd + Into<f64> {
    type Link: Copy + Into<u64> + TryFrom<u64> + std::fmt::Debug;
    /// The greatest number of this type that is at most `value`.
    fn floor(value: f64) -> Self;
    /// A NaN that carries a node's number, if there is room for it.
    fn carrying(node: u32) -> Option<Self>;
    fn carried(self) -> u32;
    /// A NaN that carries a [`Subset`], if there is room for it.
    fn of_subset(subset: Subset) -> Option<Self>;
}

/// A split of categories: where its bits start among [`PredictorNodes::subsets`], and how many codes it covers.
/// One more bit stands for all other codes. It is packed into a negative NaN.
#[derive(Clone, Copy)]
pub struct Subset(u64);

impl Subset {
    const MARK: u64 = 0xFFF8 << 48;
    const CODES: u64 = (1 << 22) - 1;

    /// Appends a node's bits, unless they would take much more room than its levels do.
    fn new(tree: &TreeArrays, node: &Node, words: &mut Vec<u64>) -> Result<Option<Self>> {
        let (levels, first) = (&tree.levels[node.level_range()], words.len());
        let n_codes = levels.last().map_or(0, |level| level.code as usize + 1);
        let is_small = n_codes <= (2048 + 128 * levels.len()).min(Self::CODES as usize) && first < 1 << 29;
        if node.n_children != 2 || node.unlisted < 0 || !is_small {
            return Ok(None);
        }
        words.try_reserve(n_codes / 64 + 1)?;
        words.resize(first + n_codes / 64 + 1, (node.unlisted as u64).wrapping_neg());
        for level in levels.iter().filter(|level| level.branch as i32 != node.unlisted) {
            words[first + level.code as usize / 64] ^= 1 << (level.code % 64);
        }
        Ok(Some(Self(Self::MARK | (first as u64) << 22 | n_codes as u64)))
    }

    #[inline(always)]
    pub fn is_in(threshold: f64) -> bool {
        threshold.to_bits() >= Self::MARK
    }

    /// Whether `threshold` carries a subset that sends this code right.
    #[inline(always)]
    pub fn sends_right(threshold: f64, code: f64, words: &[u64]) -> bool {
        // Any other threshold reads the first word, which is zero.
        let payload = select_unpredictable(Self::is_in(threshold), threshold.to_bits() & !Self::MARK, 0);
        let bit = (code as i64 as u64).min(payload & Self::CODES);
        words[((payload >> 22) + bit / 64) as usize] >> (bit % 64) & 1 == 1
    }
}

const PAYLOAD: u32 = (1 << 22) - 1;

impl Threshold for f32 {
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

    fn of_subset(_: Subset) -> Option<Self> {
        None
    }
}

impl Threshold for f64 {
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

    fn of_subset(subset: Subset) -> Option<Self> {
        Some(Self::from_bits(subset.0))
    }
}

/// Siblings are adjacent. Where rows stop, the threshold carries the tree's node and the link leads back here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PredictorNode<F: Threshold> {
    threshold: F,
    /// From the top: the left child's node, a bit for whether missing values go right, and the feature.
    link: F::Link,
}

/// Every link leads to nodes that are there, and names a feature below `n_features`. The routers read
/// without bounds checks on the strength of that, so only [`Self::new`] sets the fields.
#[derive(Debug)]
pub struct PredictorNodes<F: Threshold> {
    nodes: Vec<PredictorNode<F>>,
    subsets: Vec<u64>,
    n_features: usize,
    feature_bits: u32,
    /// Whether rows stop at leaves only.
    is_complete: bool,
    /// The levels that nearly all training rows passed, before which no check for arrivals pays.
    first_stride: usize,
}

impl<F: Threshold> PredictorNodes<F> {
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// `None` if the tree does not fit this width. Float32 nodes suit float32 values only.
    pub fn new(tree: &TreeArrays) -> Result<Option<Self>> {
        let feature_bits = tree.n_features.next_power_of_two().ilog2();
        let mut nodes = memory::reserved(tree.nodes.len())?;
        let mut ids: Vec<u32> = memory::reserved(tree.nodes.len())?;
        ids.push(0);
        let mut subsets = vec![0];
        let (mut level_end, mut passing, mut first_stride) = (1, 0.0, 0);
        while let Some(&id) = ids.get(nodes.len()) {
            let node = &tree.nodes[id as usize];
            let stops = node.is_leaf() || node.missing < 0;
            let subset =
                if !stops && node.threshold.is_nan() { Subset::new(tree, node, &mut subsets)? } else { None };
            let (threshold, link) = if stops || node.threshold.is_nan() && subset.is_none() {
                (F::carrying(id), (2 * nodes.len() as u64) << feature_bits)
            } else {
                let link = (2 * ids.len() as u64 + node.missing as u64) << feature_bits | node.feature as u64;
                assert!(
                    (node.feature as usize) < tree.n_features && node.n_children == 2 && node.missing < 2
                );
                ids.extend_from_slice(tree.children_of(id as usize));
                passing += node.weight;
                (subset.map_or(Some(F::floor(node.threshold)), F::of_subset), link)
            };
            let (Some(threshold), Ok(link)) = (threshold, link.try_into()) else { return Ok(None) };
            nodes.push(PredictorNode { threshold, link });
            if nodes.len() == level_end {
                first_stride += usize::from(passing > 0.8 * tree.nodes[0].weight);
                level_end = ids.len();
                passing = 0.0;
            }
        }
        let is_complete = ids.len() == tree.nodes.len();
        Ok(Some(Self {
            nodes,
            subsets,
            n_features: tree.n_features,
            feature_bits,
            is_complete,
            first_stride,
        }))
    }
}
