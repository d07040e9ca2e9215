//! Lets the caller pick a node's split, given the node and each feature's best split in full.

use super::grower::{Grower, OpenNode};
use super::split::{RankedSplit, count_candidates};
use super::spread::branch_rows;
use super::summary::summarize;
use super::{NodeView, Split};
use crate::data::Ranks;
use crate::scan::Candidate;
use crate::splitter::ask;
use crate::workspace::{RankedEntries, Workspace};
use crate::{Result, memory};

/// A split that a node might make.
pub struct SplitView {
    /// Its test and gain.
    pub split: Split,
    /// Empty branches have no child.
    pub children: Vec<Option<NodeView>>,
}

/// Takes the place of [`crate::criterion::BatchCriterion::select`]. It is called on the thread that
/// started the growth.
pub trait SplitSelector: Sync {
    /// Whether it needs the splits, which cost a pass over the node's rows each.
    fn needs_splits(&self) -> bool;
    /// The index of the winner, or `None` for a leaf.
    fn select(
        &self,
        gains: &[f64],
        child_weights: &[Vec<f64>],
        node: NodeView,
        splits: Vec<SplitView>,
    ) -> Result<Option<usize>>;
}

impl Grower<'_> {
    pub fn ask_selector(
        &self,
        selector: &dyn SplitSelector,
        space: &Workspace,
        node: &OpenNode,
        mut kept: Vec<Candidate>,
    ) -> Result<Option<Candidate>> {
        if kept.is_empty() {
            return Ok(None);
        }
        let shown = if selector.needs_splits() { &kept[..] } else { &[] };
        let mut dense_ranks = Ranks::default();
        let splits = memory::try_collected(
            shown.iter().map(|candidate| self.split_view(space, node, candidate, &mut dense_ranks)),
        )?;
        let select = |gains: &[f64], child_weights: &[Vec<f64>]| {
            selector.select(gains, child_weights, self.view(node, space)?, splits)
        };
        Ok(ask(&kept, self.arrays.nodes[node.id].weight, select)?.map(|index| kept.swap_remove(index)))
    }

    fn split_view(
        &self,
        space: &Workspace,
        node: &OpenNode,
        candidate: &Candidate,
        dense_ranks: &mut Ranks,
    ) -> Result<SplitView> {
        let plan = self.plan;
        let ranks = space.dense_ranks(&node.span, candidate.pass.feature, dense_ranks)?;
        let rows = RankedEntries { entries: space.entries_of(&node.span), ranks, format: space.format };
        let mut ranked = RankedSplit::of_rows(plan, &self.arrays.nodes[node.id], candidate, rows);
        ranked.split.n_candidates = count_candidates(plan, candidate, rows)?;
        let mut children = Vec::new();
        for (branch, rows) in branch_rows(plan, space, &node.span, &ranked, rows)?.iter().enumerate() {
            let view = || {
                let own = rows.targets(space)?;
                let mut sums = vec![0.0; self.arrays.width];
                let leaf = summarize(plan, &own, &own.whole(), &mut sums)?.node;
                self.view_of(leaf, &sums, node.place.child(branch), &own, &own.whole())
            };
            memory::push(&mut children, (rows.len() > 0).then(view).transpose()?)?;
        }
        Ok(SplitView { split: ranked.split, children })
    }
}
