//! ID3: one branch for each level, missing included, and thresholds for numbers.

use super::multiway::multiway;
use super::thresholds::thresholds;
use super::{FeatureSearch, GainRange, NodeContext, Outcome, SplitBuffers, Splitter};
use crate::Result;
use crate::tree::Node;

pub struct Id3 {
    /// A split must gain more than this per unit of its node's weight.
    pub min_gain: f64,
}

impl Splitter for Id3 {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        if !search.column.is_categorical() {
            return thresholds(search, node, buffers);
        }
        buffers.order.with_groups(node, search.task, &mut |levels| {
            multiway(search, levels, 0.0).map(|()| Outcome::Searched)
        })
    }

    fn gains_enough(&self, gain: GainRange, node: &Node) -> bool {
        gain.least > self.min_gain * node.weight
    }
}
