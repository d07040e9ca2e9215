//! Splits one leaf: divides its rows, adds its children, and opens those that may be split in turn.

use smallvec::{SmallVec, smallvec};

use super::grower::{Decision, Grower, OpenNode};
use super::monotonic::child_bounds;
use super::partition::{Partitioner, Spans};
use super::split::{RankedSplit, Split, count_candidates};
use super::spread::{SpreadRows, spread_rows};
use super::summary::{Summary, summarize, summarize_classes};
use crate::tree::Node;
use crate::workspace::{RankedEntries, Span, Workspace};
use crate::{Result, memory};

/// The nodes that wait to be searched.
#[derive(Default)]
pub struct Children {
    pub open: Vec<OpenNode>,
    /// Those that share rows with their siblings. Each will need a workspace of its own.
    pub spread: Vec<SpreadChild>,
}

impl Children {
    pub fn of(node: OpenNode) -> Self {
        Self { open: vec![node], spread: Vec::new() }
    }
}

pub struct SpreadChild {
    pub rows: SpreadRows,
    pub node: OpenNode,
}

/// A node's rows, by branch.
pub struct Branches {
    /// The number of the first child.
    first_id: usize,
    spans: Spans,
    /// Empty unless the branches share rows. Each span is then that of a workspace yet to be made.
    spread: Vec<SpreadRows>,
}

impl Branches {
    #[inline]
    fn child(&self, parent: &OpenNode, branch: usize) -> OpenNode {
        OpenNode {
            id: self.first_id + branch,
            place: parent.place.child(branch),
            span: self.spans[branch].clone(),
            bounds: parent.bounds,
            constant: parent.constant.clone(),
            ..OpenNode::default()
        }
    }

    /// Calls `work` with a workspace in which a branch's span holds its targets and weights.
    #[inline]
    fn with_targets<T>(
        &self,
        parent: &Workspace,
        branch: usize,
        work: impl FnOnce(&Workspace) -> Result<T>,
    ) -> Result<T> {
        match self.spread.get(branch) {
            Some(rows) => work(&rows.targets(parent)?),
            None => work(parent),
        }
    }
}

/// For each branch, whether it may be split.
type OpenBranches = SmallVec<[bool; 2]>;

/// A split whose children have been added as leaves, but that its node does not hold yet.
pub struct Division {
    parent: OpenNode,
    pub split: Split,
    branches: Branches,
    pub is_open: OpenBranches,
}

impl<'a> Grower<'a> {
    pub fn split(
        &mut self,
        space: &mut Workspace<'a>,
        partitioner: &mut Partitioner,
        decision: Decision,
        children: &mut Children,
    ) -> Result<()> {
        let division = self.add_children(space, partitioner, decision)?;
        if self.is_rejected(space, &division)? {
            self.arrays.truncate(division.branches.first_id);
            return Ok(());
        }
        self.open_children(space, partitioner, division, children)
    }

    #[inline(always)]
    pub fn add_children(
        &mut self,
        space: &mut Workspace,
        partitioner: &mut Partitioner,
        decision: Decision,
    ) -> Result<Division> {
        let (split, branches) = self.divide(space, partitioner, &decision)?;
        let is_open = self.add_leaves(space, &decision.node, &branches)?;
        Ok(Division { parent: decision.node, split, branches, is_open })
    }

    #[inline(always)]
    pub fn open_children(
        &mut self,
        space: &mut Workspace,
        partitioner: &mut Partitioner,
        division: Division,
        children: &mut Children,
    ) -> Result<()> {
        let Division { parent, split, branches, is_open } = division;
        self.arrays.set_split(parent.id, split.node, &split.levels, branches.first_id)?;
        let finished = branches.spans.iter().zip(&is_open).filter(|(_, is_open)| !**is_open);
        self.finished_rows += finished.map(|(span, _)| span.rows.len()).sum::<usize>();
        if !branches.spread.is_empty() {
            open_spread(&parent, branches, &is_open, &mut children.spread)
        } else if is_open.contains(&true) {
            self.open_in_place(space, partitioner, parent, branches, &is_open, &mut children.open)
        } else {
            Ok(())
        }
    }

    fn divide(
        &mut self,
        space: &mut Workspace,
        partitioner: &mut Partitioner,
        decision: &Decision,
    ) -> Result<(Split, Branches)> {
        let (plan, Decision { node, winner }) = (self.plan, decision);
        let ranks = space.dense_ranks(&node.span, winner.pass.feature, &mut self.dense_ranks)?;
        let rows = RankedEntries { entries: space.entries_of(&node.span), ranks, format: space.format };
        let mut ranked = RankedSplit::of_rows(plan, &self.arrays.nodes[node.id], winner, rows);
        if plan.params.stopping.is_some() {
            ranked.split.n_candidates = count_candidates(plan, winner, rows)?;
        }
        let spread = spread_rows(plan, space, &node.span, &ranked, rows)?;
        let spans = if spread.is_empty() {
            partitioner.divide_entries(plan, space, &node.span, &ranked, &self.dense_ranks)?
        } else {
            spread.iter().map(|rows| Span { rows: 0..rows.len(), nonzeros: 0..0 }).collect()
        };
        Ok((ranked.split, Branches { first_id: self.arrays.nodes.len(), spans, spread }))
    }

    /// Appends a leaf for each branch. An empty one holds its parent's sums.
    fn add_leaves(
        &mut self,
        space: &Workspace,
        parent: &OpenNode,
        branches: &Branches,
    ) -> Result<OpenBranches> {
        let (plan, spans) = (self.plan, &branches.spans);
        let (first, width) = (branches.first_id, self.arrays.width);
        self.arrays.append_leaves(spans.len())?;
        let (older_sums, sums) = self.arrays.values.split_at_mut(first * width);
        let parent_sums = &older_sums[parent.id * width..][..width];
        let mut is_open: OpenBranches = smallvec![false; spans.len()];
        let mut record = |branch: usize, summary: Summary| {
            self.arrays.nodes[first + branch] = summary.node;
            is_open[branch] = !summary.is_pure;
        };
        if branches.spread.is_empty() && spans.len() == 2 && space.has_whole_counts() {
            // Counts subtract exactly, so the larger child needs no pass over its rows.
            let larger = usize::from(spans[1].rows.len() > spans[0].rows.len());
            let (left, right) = sums.split_at_mut(width);
            let (larger_sums, smaller_sums) = if larger == 0 { (left, right) } else { (right, left) };
            record(1 - larger, summarize(plan, space, &spans[1 - larger], smaller_sums)?);
            for ((sum, whole), part) in larger_sums.iter_mut().zip(parent_sums).zip(smaller_sums) {
                *sum = whole - *part;
            }
            record(larger, summarize_classes(plan, space, spans[larger].rows.len(), larger_sums));
        } else {
            for (branch, sums) in sums.chunks_exact_mut(width).enumerate() {
                if !branches.spread.is_empty() {
                    plan.runtime.check()?;
                }
                if spans[branch].rows.is_empty() {
                    sums.copy_from_slice(parent_sums);
                } else {
                    record(
                        branch,
                        branches.with_targets(space, branch, |space| {
                            summarize(plan, space, &spans[branch], sums)
                        })?,
                    );
                }
            }
        }
        for (is_open, id) in is_open.iter_mut().zip(first..) {
            *is_open = *is_open && self.may_split(id, parent.place.depth + 1);
        }
        Ok(is_open)
    }

    /// Whether the caller's stopping rule refuses the split.
    pub fn is_rejected(&self, space: &Workspace, division: &Division) -> Result<bool> {
        let Division { parent, split, branches, .. } = division;
        let Some(rule) = self.plan.params.stopping else { return Ok(false) };
        let view = |branch: usize| {
            if branches.spans[branch].rows.is_empty() {
                return Ok(None);
            }
            branches.with_targets(space, branch, |space| {
                self.view(&branches.child(parent, branch), space).map(Some)
            })
        };
        let children = memory::try_collected((0..branches.spans.len()).map(view))?;
        let node = Node { gain: self.units.impurity(self.plan, split.node.gain), ..split.node };
        rule.reject(self.view(parent, space)?, &Split { node, ..split.clone() }, children)
    }

    /// Opens children that stay in their parent's workspace.
    fn open_in_place(
        &mut self,
        space: &mut Workspace,
        partitioner: &mut Partitioner,
        parent: OpenNode,
        mut branches: Branches,
        is_open: &[bool],
        open: &mut Vec<OpenNode>,
    ) -> Result<()> {
        let plan = self.plan;
        let needs_order =
            |(span, is_open): (&Span, &bool)| *is_open && span.rows.len() > plan.unsorted_rows();
        if plan.data.nonzeros.is_some() || branches.spans.iter().zip(is_open).any(needs_order) {
            partitioner.divide_lists(plan, space, &parent.span, &mut branches.spans, &parent.constant)?;
        }
        let feature = self.arrays.nodes[parent.id].feature as u32;
        let direction = plan.direction(feature);
        let n_older = open.len();
        for branch in (0..is_open.len()).filter(|&branch| is_open[branch]) {
            let mut child = branches.child(&parent, branch);
            if plan.children_inherit() {
                let leaf = &self.arrays.nodes[child.id];
                child.quantization = parent
                    .quantization
                    .filter(|own| space.has_whole_counts() || own.is_fine_enough_for(leaf));
            }
            if direction != 0 {
                let answer = |id: usize| {
                    self.units.monotonic_answer(plan, self.arrays.nodes[id].weight, self.arrays.value(id))
                };
                child.bounds = child_bounds(
                    parent.bounds,
                    direction,
                    [branches.first_id, branches.first_id + 1].map(answer),
                )[branch];
            }
            if let Some(interactions) = plan.params.interactions {
                child.path_features.clone_from(&parent.path_features);
                interactions.restrict(plan.data, &mut child, feature);
            }
            memory::push(open, child)?;
        }
        if let [left, right] = &branches.spans[..] {
            let smaller = if right.rows.len() < left.rows.len() { right } else { left };
            self.subtract_histograms(space, parent, smaller, &mut open[n_older..])?;
        }
        Ok(())
    }
}

fn open_spread(
    parent: &OpenNode,
    mut branches: Branches,
    is_open: &[bool],
    spread: &mut Vec<SpreadChild>,
) -> Result<()> {
    let each = std::mem::take(&mut branches.spread).into_iter().enumerate();
    for (branch, rows) in each.filter(|(branch, _)| is_open[*branch]) {
        memory::push(spread, SpreadChild { rows, node: branches.child(parent, branch) })?;
    }
    Ok(())
}
