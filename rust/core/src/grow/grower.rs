//! The state of one tree's growth, from its root to the finished tree.

use super::Grown;
use super::children::Children;
use super::node_histogram::NodeHistogram;
use super::searcher::Searcher;
use super::small_subtree::SmallSubtrees;
use super::split::{RankedSplit, Split};
use super::summary::summarize;
use super::units::Units;
use crate::data::Ranks;
use crate::params::NodePlace;
use crate::plan::Plan;
use crate::scan::{Bounds, Candidate, SplitKind};
use crate::splitter::{GainRange, Splitter};
use crate::stats::{NodeValues, Quantization};
use crate::tree::TreeArrays;
use crate::workspace::{FeatureSet, RankedEntries, Span, Workspace};
use crate::{Result, Tree, memory};

/// Cells of work between two checks for an interrupt.
const CELLS_PER_CHECK: usize = 100_000;

/// A leaf that may be split.
#[derive(Clone, Default)]
pub struct OpenNode {
    pub id: usize,
    pub place: NodePlace,
    pub span: Span,
    pub bounds: Bounds,
    /// `None` until the node's rows have been rounded finely enough for it.
    pub quantization: Option<Quantization>,
    /// Features that have one value throughout the node, or that count as such under interaction constraints.
    pub constant: FeatureSet,
    /// Under those constraints, the features that the splits above it use.
    pub path_features: Vec<u32>,
    pub histogram: Option<Box<NodeHistogram>>,
}

/// A leaf and the split that it will make.
pub struct Decision {
    pub node: OpenNode,
    pub winner: Candidate,
}

pub struct Grower<'a> {
    pub plan: &'a Plan<'a>,
    pub units: Units,
    /// The plan's, except while lookahead gathers its candidates.
    pub max_depth: usize,
    /// The tree so far, in order of creation, with sums in place of answers.
    pub arrays: TreeArrays,
    pub searcher: Searcher,
    pub small_subtrees: Option<Box<SmallSubtrees>>,
    /// Whether growth reports the rows in the order of their leaves.
    pub lists_rows: bool,
    /// The ranks of a sparse feature, while a node is split on it.
    pub dense_ranks: Ranks,
    /// Cells searched since the last check for an interrupt, and rows that have reached a leaf since then.
    unchecked_cells: usize,
    pub finished_rows: usize,
}

impl<'a> Grower<'a> {
    pub fn new(plan: &'a Plan<'a>, units: Units) -> Result<Self> {
        Ok(Self {
            plan,
            units,
            max_depth: plan.params.max_depth,
            arrays: TreeArrays { n_features: plan.data.n_features(), ..TreeArrays::default() },
            searcher: Searcher::new(plan)?,
            small_subtrees: None,
            lists_rows: false,
            dense_ranks: Ranks::default(),
            unchecked_cells: 0,
            finished_rows: 0,
        })
    }

    /// A grower of its own for the subtree of one leaf, which is its node 0.
    pub fn for_subtree(&self, id: usize) -> Result<Self> {
        let mut grower = Self::new(self.plan, self.units)?;
        grower.lists_rows = self.lists_rows;
        grower.arrays.nodes = vec![self.arrays.nodes[id]];
        grower.arrays.values = self.arrays.value(id).to_vec();
        grower.arrays.width = self.arrays.width;
        Ok(grower)
    }

    pub fn grow(mut self, mut space: Workspace<'a>) -> Result<Grown> {
        let (root, is_pure) = self.add_root(&space)?;
        let mut children = Children::default();
        if !self.plan.params.given.is_empty() {
            children = self.make_given_splits(&mut space, root)?;
        } else if !is_pure && self.may_split(0, root.place.depth) {
            children.open.push(root);
        }
        let rows = match self.plan.params.max_leaf_nodes {
            Some(max_leaves) => self.grow_best_first(space, children, max_leaves)?,
            None => {
                let rows = self.grow_depth_first(space, children)?;
                self.arrays.sort_depth_first()?;
                rows
            }
        };
        Ok(Grown { tree: self.finish()?, rows })
    }

    pub fn list_splits(mut self, mut space: Workspace<'a>) -> Result<Vec<Split>> {
        let plan = self.plan;
        let (mut root, _) = self.add_root(&space)?;
        self.searcher.search(plan, &self.arrays, &mut space, &mut root, 0)?;
        let candidates = self.searcher.results(plan, &space)?[0].finish()?;
        memory::try_collected(candidates.iter().map(|candidate| {
            plan.runtime.check()?;
            let ranks = match candidate.pass.kind {
                SplitKind::Drawn { .. } => {
                    space.dense_ranks(&root.span, candidate.pass.feature, &mut self.dense_ranks)?
                }
                _ => &space.ranks[candidate.pass.feature as usize],
            };
            let rows = RankedEntries { entries: &space.entries, ranks, format: space.format };
            let mut split =
                RankedSplit::of_rows(plan, &self.arrays.nodes[0], candidate, rows).into_listed(candidate);
            split.node.gain = self.units.impurity(plan, split.node.gain);
            Ok(split)
        }))
    }

    /// Also tells whether the root is pure.
    fn add_root(&mut self, space: &Workspace) -> Result<(OpenNode, bool)> {
        self.arrays.width = space.targets.width();
        self.arrays.values = memory::zeroed(self.arrays.width)?;
        let summary = summarize(self.plan, space, &space.whole(), &mut self.arrays.values)?;
        self.arrays.nodes.push(summary.node);
        Ok((
            OpenNode { place: self.plan.params.root, span: space.whole(), ..OpenNode::default() },
            summary.is_pure,
        ))
    }

    fn finish(self) -> Result<Tree> {
        let Self { plan, units, mut arrays, .. } = self;
        let mut weights = memory::collected(arrays.nodes.iter().map(|node| node.weight))?;
        for (id, node) in arrays.nodes.iter().enumerate().filter(|(_, node)| node.n_children > 2) {
            let empty =
                arrays.children_of(id).iter().filter(|&&child| arrays.nodes[child as usize].n_samples == 0);
            empty.for_each(|&child| weights[child as usize] = node.weight);
        }
        units.sums_to_answers(plan, &mut arrays, weights)?;
        if !plan.params.monotonic.is_empty() {
            super::monotonic::clip(&mut arrays, &plan.params.monotonic)?;
        }
        arrays.nodes.shrink_to_fit();
        arrays.values.shrink_to_fit();
        if plan.node_values == NodeValues::Custom { Tree::new(arrays) } else { Ok(Tree::trusted(arrays)) }
    }

    /// A workspace's rows in their present order, if they were asked for.
    pub fn listed_rows(&self, space: &Workspace) -> Result<Vec<u32>> {
        if self.lists_rows { space.dataset_rows(&space.whole()) } else { Ok(Vec::new()) }
    }

    /// Whether the limits let an impure node be split.
    #[inline]
    pub fn may_split(&self, id: usize, depth: usize) -> bool {
        let (plan, node) = (self.plan, &self.arrays.nodes[id]);
        let params = plan.params;
        depth < self.max_depth
            && node.n_samples as usize
                >= params.min_samples_split.max(params.min_samples_leaf.saturating_mul(2))
            && node.weight >= 2.0 * plan.constraints(Bounds::default()).min_weight
            && plan.splitter.may_split(node, self.arrays.value(id))
    }

    /// Searches some nodes of one workspace together, so that they can share batches. Those that have a
    /// good enough split move to `decisions`, and the others stay leaves.
    pub fn decide(
        &mut self,
        space: &mut Workspace,
        nodes: &mut Vec<OpenNode>,
        decisions: &mut Vec<Decision>,
    ) -> Result<()> {
        let plan = self.plan;
        if let Some(rule) = plan.params.stopping {
            for node in std::mem::take(nodes) {
                if !rule.stop(self.view(&node, space)?)? {
                    nodes.push(node);
                }
            }
        }
        for (index, node) in nodes.iter_mut().enumerate() {
            self.report_progress(node.span.rows.len())?;
            self.searcher.search(plan, &self.arrays, space, node, index)?;
        }
        for (index, node) in nodes.drain(..).enumerate() {
            let best = &mut self.searcher.results(plan, space)?[index];
            let (leaf, tolerance) = (&self.arrays.nodes[node.id], best.tolerance);
            let winner = match plan.params.selector {
                Some(selector) => {
                    let kept = std::mem::take(best.finish()?);
                    self.ask_selector(selector, space, &node, kept)?
                }
                None => plan.splitter.select(best, &*plan.criterion, leaf.weight)?,
            };
            let Some(winner) = winner else { continue };
            if self.gains_enough(&*plan.splitter, &winner, tolerance, node.id) {
                decisions.push(Decision { node, winner });
            }
        }
        Ok(())
    }

    /// The split of one feature that this splitter finds at a node, if it gains enough.
    pub fn decide_by(
        &mut self,
        splitter: &dyn Splitter,
        feature: u32,
        space: &mut Workspace,
        node: &mut OpenNode,
    ) -> Result<Option<Candidate>> {
        let plan = self.plan;
        self.searcher.search_one_feature(plan, &self.arrays, space, node, feature, splitter)?;
        let best = &mut self.searcher.results(plan, space)?[0];
        let (winner, tolerance) = (best.finish()?.pop(), best.tolerance);
        Ok(winner.filter(|winner| self.gains_enough(splitter, winner, tolerance, node.id)))
    }

    #[inline(always)]
    pub fn gains_enough(
        &self,
        splitter: &dyn Splitter,
        winner: &Candidate,
        tolerance: f64,
        id: usize,
    ) -> bool {
        let gain =
            GainRange::new(winner.uncharged_gain(), tolerance, |gain| self.units.impurity(self.plan, gain));
        splitter.gains_enough(gain, &self.arrays.nodes[id])
    }

    /// Counts the search of this many rows towards the next check for an interrupt.
    pub fn report_progress(&mut self, n_rows: usize) -> Result<()> {
        self.unchecked_cells += (n_rows + 16) * self.plan.data.n_features();
        if self.unchecked_cells <= CELLS_PER_CHECK {
            return Ok(());
        }
        self.unchecked_cells = 0;
        // Lookahead reports its trials instead, as its leaves come only at the end of the work.
        if self.plan.params.lookahead.n_candidates < 2 {
            self.plan.runtime.advance(std::mem::take(&mut self.finished_rows));
        }
        self.plan.runtime.check()
    }
}
