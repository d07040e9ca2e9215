//! A split that was found further down a tree, tried at the node itself.

use super::subsets::one_subset;
use super::thresholds::one_threshold;
use super::{FeatureSearch, GainRange, NodeContext, Outcome, SplitBuffers, Splitter};
use crate::Result;
use crate::tree::{Node, TreeArrays};

/// Divides a node's rows as one node of another tree would.
pub struct Proposed<'a> {
    pub tree: &'a TreeArrays,
    pub test: &'a Node,
    /// The tree's own splitter, which says what gains enough.
    pub usual: &'a dyn Splitter,
}

impl Splitter for Proposed<'_> {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        let column = search.column;
        let goes_left = |rank: u32| {
            let value = if Some(rank) == column.missing { f64::NAN } else { column.range(rank)[0] };
            self.tree.branch(self.test, value) == 0
        };
        buffers.order.with_groups(node, search.task, &mut |groups| {
            if column.is_categorical() {
                one_subset(search, groups, &goes_left, node.plan.penalty(search.task.feature))?;
            } else {
                one_threshold(search, groups, self.test.threshold, self.test.missing == 0);
            }
            Ok(Outcome::Searched)
        })
    }

    fn gains_enough(&self, gain: GainRange, node: &Node) -> bool {
        self.usual.gains_enough(gain, node)
    }
}
