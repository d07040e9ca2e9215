//! Rules that the caller adds to the limits on growth.

use super::Split;
use super::finish::Units;
use crate::split::{Plan, Span, Workspace};
use crate::tree::{Node, Parts};
use crate::{Result, memory};

/// A node as a stopping rule sees it.
pub struct NodeView {
    /// Tells this node from all others in the tree.
    pub key: u64,
    pub depth: usize,
    pub node: Node,
    /// What the node would answer as a leaf.
    pub value: Vec<f64>,
    /// Its class weights or custom statistics, or else the sums of `w`, `wy` and `wy²` for each output.
    pub sums: Vec<f64>,
    pub rows: Vec<u32>,
}

/// Called on the thread that started the growth.
pub trait StoppingRule: Sync {
    /// Whether to make a leaf without searching.
    fn stop(&self, node: NodeView) -> Result<bool>;
    /// Whether to make a leaf instead of the best split. Empty branches have no child.
    fn reject(&self, node: NodeView, split: &Split, children: Vec<Option<NodeView>>) -> Result<bool>;
}

impl NodeView {
    pub(super) fn new(
        (plan, units): (&Plan, Units),
        (key, depth): (u64, usize),
        (node, sums): (Node, &[f64]),
        (space, span): (&Workspace, &Span),
    ) -> Result<Self> {
        let mut parts =
            Parts { nodes: vec![node], values: sums.to_vec(), width: sums.len(), ..Parts::default() };
        units.finish(plan, &mut parts, vec![node.weight])?;
        let rows = memory::collected(space.rows(span).map(|row| space.origin(row)))?;
        let mut sums: Vec<f64> = sums.iter().map(|sum| sum * units.weight).collect();
        if units.has_means {
            let sample = &space.sample;
            let moment = |output: usize, power: i32| {
                let terms = space.rows(span).map(|row| {
                    sample.weight(row) * (sample.values_of(row)[output] * units.value).powi(power)
                });
                units.weight * terms.sum::<f64>()
            };
            sums = (0..sample.n_values)
                .flat_map(|output| [0, 1, 2].map(|power| moment(output, power)))
                .collect();
        }
        Ok(Self { key, depth, node: parts.nodes[0], value: parts.values, sums, rows })
    }
}
