//! A tree's two-way splits, cut down to what routing reads.

mod route;
#[cfg(target_arch = "x86_64")]
mod route_avx2;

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
    /// A negative NaN that carries a [`Subset`], if there is room for it.
    fn of_subset(subset: Subset) -> Option<Self>;
    /// The zero subset, unless this carries one.
    fn subset(self) -> Subset;
}

/// A split of categories, as a bit for each code. Its last bit stands for all other codes. The lowest
/// [`Self::SIZE_BITS`] give the logarithm of its words, and the rest where they start among
/// [`PredictorNodes::subsets`]. The zero subset is the first word there, and sends nothing right.
#[derive(Clone, Copy)]
pub struct Subset(u64);

impl Subset {
    const SIZE_BITS: u32 = 4;
    const MOST_CODES: usize = (32 << ((1 << Self::SIZE_BITS) - 1)) - 1;

    /// Appends a node's bits, unless they would take much more room than its levels do.
    fn new(tree: &TreeArrays, node: &Node, words: &mut Vec<u32>) -> Result<Option<Self>> {
        let (levels, first) = (&tree.levels[node.level_range()], words.len());
        let n_codes = levels.last().map_or(0, |level| level.code as usize + 1);
        let is_small = n_codes <= (4096 + 128 * levels.len()).min(Self::MOST_CODES);
        if node.n_children != 2 || node.unlisted < 0 || !is_small {
            return Ok(None);
        }
        let n_words = (n_codes / 32 + 1).next_power_of_two();
        words.try_reserve(n_words)?;
        words.resize(first + n_words, (node.unlisted as u32).wrapping_neg());
        for level in levels.iter().filter(|level| level.branch as i32 != node.unlisted) {
            words[first + level.code as usize / 32] ^= 1 << (level.code % 32);
        }
        Ok(Some(Self((first as u64) << Self::SIZE_BITS | u64::from(n_words.ilog2()))))
    }

    /// Its first word and its last bit.
    #[inline(always)]
    fn extent(self) -> (usize, u32) {
        ((self.0 >> Self::SIZE_BITS) as usize, (32 << (self.0 % (1 << Self::SIZE_BITS))) - 1)
    }
}

const PAYLOAD: u32 = (1 << 22) - 1;
const NARROW_SUBSET: u32 = 0xFFC << 20;
const WIDE_SUBSET: u64 = 0xFFF8 << 48;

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

    fn of_subset(subset: Subset) -> Option<Self> {
        (subset.0 <= PAYLOAD.into()).then(|| Self::from_bits(NARROW_SUBSET | subset.0 as u32))
    }

    #[inline(always)]
    fn subset(self) -> Subset {
        Subset(self.to_bits().saturating_sub(NARROW_SUBSET).into())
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
        Some(Self::from_bits(WIDE_SUBSET | subset.0))
    }

    #[inline(always)]
    fn subset(self) -> Subset {
        Subset(self.to_bits().saturating_sub(WIDE_SUBSET))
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

/// Every link leads to nodes that are there, and names a feature below `n_features`, and every subset has its
/// words. The routers read without bounds checks on the strength of that, so only [`Self::new`] sets the fields.
#[derive(Debug)]
pub struct PredictorNodes<F: Threshold> {
    nodes: Vec<PredictorNode<F>>,
    subsets: Vec<u32>,
    /// For each node, where `F` rounds them. NaN unless the node compares with one.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    exact_thresholds: Vec<f64>,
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
        let exact = |(&id, node): (&u32, &PredictorNode<F>)| {
            if node.threshold.into().is_nan() { f64::NAN } else { tree.nodes[id as usize].threshold }
        };
        let n_rounded = if size_of::<F>() < size_of::<f64>() { nodes.len() } else { 0 };
        let exact_thresholds = memory::collected(ids.iter().zip(&nodes).take(n_rounded).map(exact))?;
        let is_complete = ids.len() == tree.nodes.len();
        Ok(Some(Self {
            nodes,
            subsets,
            exact_thresholds,
            n_features: tree.n_features,
            feature_bits,
            is_complete,
            first_stride,
        }))
    }
}
