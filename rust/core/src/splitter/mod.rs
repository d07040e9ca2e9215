//! From a node's rows to its best split. Each [`Splitter`] has a file.
//!
//! [`node::NodeContext::search`] asks the criterion for a scanner, and hands each feature to the splitter.
//! The splitter has the rows put in order ([`row_order`]), and says which cuts to scan: thresholds,
//! subsets of levels, or one branch for each level.

pub mod c45;
mod cart;
mod given;
mod id3;
mod lane_ranks;
mod multiway;
mod node;
mod proposed;
mod random;
mod random_row_major;
mod row_order;
mod select;
mod small_levels;
mod small_node;
mod subsets;
mod thresholds;

pub use cart::Cart;
pub use given::{GivenCut, GivenSplit};
pub use id3::Id3;
pub use lane_ranks::LaneRanks;
pub use node::{FeatureSearch, FeatureTask, NodeContext, Outcome, SearchScratch, SplitBuffers};
pub use proposed::Proposed;
pub use random::Random;
pub use row_order::RowOrder;
pub use select::{ask, keep_for, split_information};
pub use small_node::{SmallNode, SmallNodeSearch, SmallOutcome};
pub use subsets::best_subset;
pub use thresholds::{RankThreshold, thresholds_of_groups};

use crate::Result;
use crate::criterion::Criterion;
use crate::data::Column;
use crate::scan::{BestSplit, Candidate, CutPosition, KeptCandidates};
use crate::stats::NodeStats;
use crate::tree::Node;

/// Where a split sends the rows whose value is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingRule {
    /// To the side that gains more or, at a multiway split, to a branch of their own.
    Learned,
    /// Down every branch, in proportion to the branches' weights.
    Spread,
}

/// A split's gain times its node's weight, in the caller's units, less and plus its tolerance.
#[derive(Clone, Copy)]
pub struct GainRange {
    pub least: f64,
    pub most: f64,
}

impl GainRange {
    #[inline(always)]
    pub fn new(gain: f64, tolerance: f64, to_callers_units: impl Fn(f64) -> f64) -> Self {
        Self {
            least: to_callers_units(gain - tolerance),
            most: to_callers_units(gain + (1.0 + 1e-6) * tolerance),
        }
    }
}

/// A threshold and the training values on either side of it.
pub struct ThresholdValues {
    pub threshold: f64,
    pub below: f64,
    pub above: f64,
}

/// Which splits a node tries, and which it makes.
pub trait Splitter: Sync {
    /// Offers one feature's splits to the node's candidates.
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome>;

    /// Whether the winner gains enough to be made.
    fn gains_enough(&self, gain: GainRange, node: &Node) -> bool;

    /// Whether [`SmallNodeSearch`] finds what it would among numeric features.
    fn has_small_node_twin(&self) -> bool {
        false
    }

    /// Whether an impure node with these sums is worth a search.
    fn may_split(&self, _node: &Node, _sums: &[f64]) -> bool {
        true
    }

    /// The candidates that [`Self::select`] needs.
    fn keep(&self, criterion: &dyn Criterion) -> KeptCandidates {
        keep_for(criterion)
    }

    /// Gains that are closer than this are tied.
    fn tolerance(&self, node: &NodeStats) -> f64 {
        node.tolerance
    }

    /// The winner at a node of this weight.
    fn select(
        &self,
        best: &mut BestSplit,
        criterion: &dyn Criterion,
        weight: f64,
    ) -> Result<Option<Candidate>> {
        select::winner(best, criterion, weight)
    }

    /// Places a threshold between two ranks that have values.
    fn threshold(&self, column: &Column, position: CutPosition) -> ThresholdValues {
        ThresholdValues {
            threshold: column.midpoint(position.at, position.next),
            below: column.range(position.at)[1],
            above: column.range(position.next)[0],
        }
    }
}
