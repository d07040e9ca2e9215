//! Rules that the caller adds to the limits on growth.

use super::Split;
use super::grower::{Grower, OpenNode};
use crate::tree::{Node, TreeArrays};
use crate::workspace::{Span, Workspace};
use crate::{NodePlace, Result};

/// A node as a stopping rule sees it.
pub struct NodeView {
    /// Tells this node from all others in the tree.
    pub key: u64,
    /// The root's is 0.
    pub depth: usize,
    /// Its size and impurity.
    pub node: Node,
    /// What the node would answer as a leaf.
    pub value: Vec<f64>,
    /// Its class weights or custom statistics, or else the sums of `w`, `wy` and `wy²` for each output.
    pub sums: Vec<f64>,
    /// Its rows of the data set.
    pub rows: Vec<u32>,
}

/// Called on the thread that started the growth.
pub trait StoppingRule: Sync {
    /// Whether to make a leaf without searching.
    fn stop(&self, node: NodeView) -> Result<bool>;
    /// Whether to make a leaf instead of the best split. Empty branches have no child.
    fn reject(&self, node: NodeView, split: &Split, children: Vec<Option<NodeView>>) -> Result<bool>;
}

impl Grower<'_> {
    pub fn view(&self, node: &OpenNode, space: &Workspace) -> Result<NodeView> {
        self.view_of(self.arrays.nodes[node.id], self.arrays.value(node.id), node.place, space, &node.span)
    }

    pub fn view_of(
        &self,
        leaf: Node,
        sums: &[f64],
        place: NodePlace,
        space: &Workspace,
        span: &Span,
    ) -> Result<NodeView> {
        let mut answered = TreeArrays {
            nodes: vec![leaf],
            values: sums.to_vec(),
            width: sums.len(),
            ..TreeArrays::default()
        };
        self.units.sums_to_answers(self.plan, &mut answered, vec![leaf.weight])?;
        let sums =
            if self.plan.node_values.are_answers() { self.moments(space, span) } else { sums.to_vec() };
        Ok(NodeView {
            key: place.path,
            depth: place.depth,
            node: answered.nodes[0],
            value: answered.values,
            sums: sums.into_iter().map(|sum| sum * self.units.weight).collect(),
            rows: space.dataset_rows(span)?,
        })
    }

    /// The sums of `w`, `wy` and `wy²` for each output.
    fn moments(&self, space: &Workspace, span: &Span) -> Vec<f64> {
        let targets = &space.targets;
        let moment = |output: usize, power: i32| -> f64 {
            space
                .rows(span)
                .map(|row| {
                    targets.weight(row) * (targets.values_of(row)[output] * self.units.value).powi(power)
                })
                .sum()
        };
        (0..targets.n_values).flat_map(|output| [0, 1, 2].map(|power| moment(output, power))).collect()
    }
}
