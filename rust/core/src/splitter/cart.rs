//! The best two-way split of each feature.

use super::subsets::best_subset;
use super::thresholds::thresholds;
use super::{FeatureSearch, GainRange, NodeContext, Outcome, SplitBuffers, Splitter};
use crate::Result;
use crate::tree::Node;

pub struct Cart {
    /// The least gain times weight of a split.
    pub min_gain: f64,
}

impl Splitter for Cart {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        if !search.column.is_categorical() {
            return thresholds(search, node, buffers);
        }
        let penalty = node.plan.penalty(search.task.feature);
        buffers.order.with_groups(node, search.task, &mut |levels| best_subset(search, levels, penalty))
    }

    fn has_small_node_twin(&self) -> bool {
        true
    }

    fn gains_enough(&self, gain: GainRange, _: &Node) -> bool {
        gain.most >= self.min_gain
    }
}
