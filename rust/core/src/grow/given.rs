//! Makes the splits that the caller has given, before free growth starts.

use super::children::Children;
use super::grower::{Decision, Grower, OpenNode};
use super::partition::Partitioner;
use crate::tree::Node;
use crate::workspace::Workspace;
use crate::{GivenCut, Result};

impl<'a> Grower<'a> {
    /// Returns the children of the last split. A split that the rows do not allow ends the tree there.
    pub fn make_given_splits(&mut self, space: &mut Workspace<'a>, root: OpenNode) -> Result<Children> {
        let plan = self.plan;
        let mut children = Children::of(root);
        for given in &plan.params.given {
            if let Some(child) = children.spread.pop() {
                *space = child.rows.workspace(plan, space, &child.node.constant, &mut Vec::new())?;
                children.open.push(OpenNode { span: space.whole(), ..child.node });
            }
            let Some(mut node) = children.open.pop().filter(|node| !node.span.rows.is_empty()) else { break };
            self.report_progress(node.span.rows.len())?;
            let Some(winner) = self.decide_by(given, given.feature, space, &mut node)? else { break };
            let mut partitioner = Partitioner::new(plan, space)?;
            let mut division = self.add_children(space, &mut partitioner, Decision { node, winner })?;
            keep_as_given(&mut division.split.node, &given.cut);
            // The stopping rules learn the path from this call. Their verdict is overruled.
            self.is_rejected(space, &division)?;
            if let Some(next) = given.branch {
                division.is_open.iter_mut().zip(0..).for_each(|(is_open, branch)| *is_open = branch == next);
            }
            self.open_children(space, &mut partitioner, division, &mut children)?;
        }
        Ok(children)
    }
}

/// Restores what the rows at the node cannot show: the exact threshold, and the side of values they lack.
fn keep_as_given(node: &mut Node, cut: &GivenCut) {
    match *cut {
        GivenCut::Threshold { value, .. } if value.is_finite() => {
            node.threshold = value;
            node.below = node.below.min(value);
            node.above = node.above.max(value.next_up());
        }
        GivenCut::Levels { missing_left, .. } => {
            node.missing = i32::from(!missing_left);
            node.unlisted = node.missing;
        }
        _ => {}
    }
}
