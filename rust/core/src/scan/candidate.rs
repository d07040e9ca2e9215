//! A split that has been scored, in terms of ranks.

use std::cmp::Ordering;
use std::sync::Arc;

/// How to read the [`CutPosition`]s of a pass.
#[derive(Clone)]
pub enum SplitKind {
    /// Ranks up to `at` go left. Without a side for missing values, the node has none.
    Threshold { missing_left: Option<bool> },
    /// As `Threshold`, for a cut drawn at this value, where `at` and `next` need not occur.
    Drawn { missing_left: Option<bool>, value: f64 },
    /// The first `at` of these ranks form one side.
    Prefix(Arc<[u32]>),
    /// The ranks whose bits are set in `at` form one side.
    Mask(Arc<[u32]>),
    /// Of these ranks, the one at place `at` forms one side.
    OneLevel(Arc<[u32]>),
    /// These ranks, which are in order and need not occur, go left.
    Listed(Arc<[u32]>),
    /// One branch for each of these levels.
    Multiway(Arc<[LevelWeight]>),
}

#[derive(Clone, Copy)]
pub struct LevelWeight {
    pub rank: u32,
    pub weight: f64,
}

/// One pass over one feature, which offers cuts of one kind.
#[derive(Clone)]
pub struct FeaturePass {
    pub feature: u32,
    /// Of tied features, the one with the lowest wins.
    pub tie_order: u32,
    pub kind: SplitKind,
}

impl Default for FeaturePass {
    fn default() -> Self {
        Self { feature: 0, tie_order: u32::MAX, kind: SplitKind::Threshold { missing_left: None } }
    }
}

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct CutPosition {
    /// See [`SplitKind`].
    pub at: u32,
    /// The lowest rank on the right of a threshold.
    pub next: u32,
}

impl CutPosition {
    /// For the kinds that need no `next`.
    pub fn at(at: u32) -> Self {
        Self { at, next: 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub position: CutPosition,
    pub weights: [f64; 2],
    /// The share of its gain that the cut has paid for its feature's many levels.
    pub charged: f64,
}

#[derive(Clone)]
pub struct Candidate {
    /// The gain times the node's weight, less any charge.
    pub gain: f64,
    pub pass: FeaturePass,
    pub cut: Cut,
}

impl Candidate {
    /// What the split takes off the node's impurity times its weight.
    pub fn uncharged_gain(&self) -> f64 {
        self.gain / (1.0 - self.cut.charged)
    }

    /// The weight of a two-way split's lighter side.
    pub(super) fn evenness(&self) -> f64 {
        self.cut.weights[0].min(self.cut.weights[1])
    }

    /// The weights of a two-way split's left and right branch.
    #[inline(always)]
    pub fn weights(&self) -> [f64; 2] {
        let [first, second] = self.cut.weights;
        let at = self.cut.position.at as usize;
        match &self.pass.kind {
            SplitKind::Prefix(ranks) if ranks[..at].iter().min() == ranks.iter().min() => [second, first],
            SplitKind::OneLevel(_) if at == 0 => [second, first],
            _ => [first, second],
        }
    }

    pub fn child_weights(&self) -> Vec<f64> {
        match &self.pass.kind {
            SplitKind::Multiway(levels) => levels.iter().map(|level| level.weight).collect(),
            _ => self.weights().to_vec(),
        }
    }

    /// The ranks of a subset split in order, each with whether it goes right, as the first always does.
    pub fn level_sides(&self) -> Vec<(u32, bool)> {
        let at = self.cut.position.at;
        let (ranks, is_taken): (_, &dyn Fn(u32) -> bool) = match &self.pass.kind {
            SplitKind::Prefix(ranks) => (ranks, &|place| place < at),
            SplitKind::Mask(ranks) => (ranks, &|place| at >> place & 1 == 1),
            SplitKind::OneLevel(ranks) => (ranks, &|place| place == at),
            _ => return Vec::new(),
        };
        let mut sides: Vec<_> = ranks.iter().zip(0..).map(|(&rank, place)| (rank, is_taken(place))).collect();
        sides.sort_unstable_by_key(|(rank, _)| *rank);
        let side_of_first = sides[0].1;
        sides.iter_mut().for_each(|(_, side)| *side = *side == side_of_first);
        sides
    }

    /// Whether two candidates of one node send every row the same way, by the same feature.
    pub fn is_same(&self, other: &Self) -> bool {
        self.pass.feature == other.pass.feature && self.order_within_feature(other) == Ordering::Equal
    }

    /// Of tied candidates, the least in this order wins.
    pub(super) fn tie_order(&self, other: &Self) -> Ordering {
        self.pass.tie_order.cmp(&other.pass.tie_order).then_with(|| self.order_within_feature(other))
    }

    fn order_within_feature(&self, other: &Self) -> Ordering {
        let threshold = |one: &Self| {
            let missing_left = matches!(one.pass.kind, SplitKind::Threshold { missing_left: Some(true) });
            (one.cut.position.at, missing_left)
        };
        match self.pass.kind {
            // As binary numbers in which bit i is set if level i goes left.
            SplitKind::Prefix(_) | SplitKind::Mask(_) | SplitKind::OneLevel(_) => {
                other.level_sides().iter().rev().cmp(self.level_sides().iter().rev())
            }
            _ => threshold(self).cmp(&threshold(other)),
        }
    }
}
