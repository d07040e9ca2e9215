//! Chooses a node's split by the trees that would grow below its candidates.
//!
//! 1. A best-first tree grows on the node's rows, with no limit on depth. Its splits are the candidates,
//!    and the first is the greedy one.
//! 2. Each candidate splits the node itself, and a *trial* tree grows greedily below it.
//! 3. The candidate whose trial costs least wins. Ties go to the earlier one.
//!
//! The idea is that of DPDT, by Kohler, Akrour and Preux (arXiv 2309.12701).

use super::children::Children;
use super::grower::{Decision, Grower, OpenNode};
use super::partition::Partitioner;
use crate::criterion::{Batch, impurities};
use crate::scan::{Candidate, TIE};
use crate::splitter::Proposed;
use crate::stats::NodeValues;
use crate::tree::TreeArrays;
use crate::workspace::Workspace;
use crate::{Result, memory};

/// A node with less than this share of its workspace's rows is copied out before its trials.
const LEAST_SHARE_IN_PLACE: f64 = 0.125;

/// What a trial tree is judged by, as impurity times weight.
struct TrialCost {
    total: f64,
    /// That of the node as a leaf, which sets the scale of a tie.
    of_node: f64,
}

/// What the split of one node paid for its feature's many levels.
struct PaidCharge {
    id: usize,
    amount: f64,
}

impl<'a> Grower<'a> {
    /// At the last split of a path, the greedy candidate is the best.
    #[inline]
    pub fn looks_ahead(&self, node: &OpenNode) -> bool {
        self.plan.params.lookahead.n_candidates > 1 && node.place.depth + 1 < self.max_depth
    }

    /// Replaces the greedy winner of a decision by the best of the candidates.
    pub fn look_ahead(&mut self, space: &mut Workspace<'a>, decision: &mut Decision) -> Result<()> {
        let Decision { node, winner } = decision;
        let compact = self.compact_copy(space, node)?;
        let span = compact.as_ref().map_or_else(|| node.span.clone(), Workspace::whole);
        let root = OpenNode { span, ..node.clone() };

        let proposals = self.grow_proposals(compact.as_ref().unwrap_or(space), &root, winner)?;
        let mut candidates = vec![winner.clone()];
        for test in splits_in_order(&proposals)?.into_iter().skip(1) {
            self.report_progress(0)?;
            let test = &proposals.nodes[test];
            let proposed = Proposed { tree: &proposals, test, usual: &*self.plan.splitter };
            let found = self.decide_by(&proposed, test.feature as u32, space, node)?;
            if let Some(found) = found.filter(|found| !candidates.iter().any(|other| other.is_same(found))) {
                memory::push(&mut candidates, found)?;
            }
        }
        if candidates.len() == 1 {
            return Ok(());
        }

        let rows = compact.as_ref().unwrap_or(space);
        let progress = self.progress_of(&root) / candidates.len();
        let costs = self.plan.runtime.map(candidates.iter().collect(), |_: &mut (), candidate| {
            self.try_split(rows, &root, candidate).inspect(|_| self.plan.runtime.advance(progress))
        })?;
        let least = costs.iter().map(|cost| cost.total).fold(f64::INFINITY, f64::min);
        let scale = if costs[0].of_node.is_finite() { costs[0].of_node } else { least };
        let best = costs.iter().position(|cost| cost.total <= least + TIE * scale.abs());
        *winner = candidates.swap_remove(best.unwrap_or(0));
        Ok(())
    }

    /// Each trial copies what is stored by row, which should cost no more than the node's own rows.
    fn compact_copy(&self, space: &Workspace<'a>, node: &OpenNode) -> Result<Option<Workspace<'a>>> {
        if node.span.rows.len() as f64 >= LEAST_SHARE_IN_PLACE * space.n_rows as f64 {
            return Ok(None);
        }
        let rows = memory::collected(space.rows(&node.span).map(|row| row as u32))?;
        space.copy_rows(&node.span, &rows, &self.plan.presorted, &node.constant, &mut Vec::new()).map(Some)
    }

    /// A grower and a workspace of their own for a node, and the decision to split it there.
    fn start_apart<'s>(
        &self,
        space: &'s Workspace,
        node: &OpenNode,
        winner: &Candidate,
    ) -> Result<(Grower<'s>, Workspace<'s>, Decision)>
    where
        'a: 's,
    {
        let own = space.borrow_rows(&node.span, &self.plan.presorted, &node.constant)?;
        let root = OpenNode { id: 0, span: own.whole(), ..node.clone() };
        Ok((self.for_subtree(node.id)?, own, Decision { node: root, winner: winner.clone() }))
    }

    /// The best-first tree whose splits are the candidates.
    fn grow_proposals(&self, space: &Workspace, node: &OpenNode, greedy: &Candidate) -> Result<TreeArrays> {
        let (mut grower, mut space, decision) = self.start_apart(space, node, greedy)?;
        grower.max_depth = usize::MAX;
        let mut partitioner = Partitioner::new(self.plan, &space)?;
        let mut children = Children::default();
        grower.split(&mut space, &mut partitioner, decision, &mut children)?;
        grower.grow_best_first(space, children, self.plan.params.lookahead.n_candidates.saturating_add(1))?;
        Ok(grower.arrays)
    }

    /// Makes one split of the node, and grows greedily below it.
    fn try_split(&self, space: &Workspace, node: &OpenNode, candidate: &Candidate) -> Result<TrialCost> {
        let (mut grower, mut space, decision) = self.start_apart(space, node, candidate)?;
        let mut partitioner = Partitioner::new(self.plan, &space)?;
        let (mut decisions, mut children, mut charges) = (vec![decision], Children::default(), Vec::new());
        while !decisions.is_empty() {
            for decision in decisions.drain(..) {
                let amount = decision.winner.uncharged_gain() - decision.winner.gain;
                if amount > 0.0 {
                    memory::push(&mut charges, PaidCharge { id: decision.node.id, amount })?;
                }
                grower.split(&mut space, &mut partitioner, decision, &mut children)?;
            }
            let mut large = Vec::new();
            for node in children.open.drain(..) {
                if grower.is_small(&space, &node) {
                    grower.grow_small_subtree(&mut space, &node, &mut large)?;
                } else {
                    memory::push(&mut large, node)?;
                }
            }
            grower.decide(&mut space, &mut large, &mut decisions)?;
        }
        grower.trial_cost(&charges)
    }

    /// The leaves' impurity, `ccp_alpha` for each leaf and the charges, once the tree has been pruned below
    /// its first split.
    fn trial_cost(&self, charges: &[PaidCharge]) -> Result<TrialCost> {
        let (plan, nodes) = (self.plan, &self.arrays.nodes);
        let mut costs = memory::collected(nodes.iter().map(|node| node.impurity))?;
        if plan.node_values == NodeValues::Custom {
            let weights = memory::collected(nodes.iter().map(|node| node.weight))?;
            costs = impurities(plan.criterion.batched(), Batch::from_rows(&self.arrays.values, weights)?)?;
        }
        let alpha = plan.params.lookahead.ccp_alpha;
        let of_leaf =
            if alpha > 0.0 { alpha / self.units.impurity(plan, 1.0) * plan.total_weight } else { 0.0 };
        for (cost, node) in costs.iter_mut().zip(nodes) {
            *cost = *cost * node.weight + of_leaf;
        }
        let of_node = costs[0];
        let mut paid: Vec<f64> = memory::zeroed(nodes.len())?;
        charges.iter().for_each(|charge| paid[charge.id] = charge.amount);
        for id in (0..nodes.len()).rev().filter(|&id| !nodes[id].is_leaf()) {
            let below: f64 = self.arrays.children_of(id).iter().map(|&child| costs[child as usize]).sum();
            let with_split = below + paid[id];
            costs[id] = if id == 0 { with_split } else { with_split.min(costs[id]) };
        }
        Ok(TrialCost { total: costs[0], of_node })
    }

    /// The rows that a node's trials stand for on a progress bar. They cost what the levels below it do.
    fn progress_of(&self, node: &OpenNode) -> usize {
        let n_levels = |depth: usize| (self.max_depth - depth).min(64);
        let all_levels: usize = (2..=n_levels(self.plan.params.root.depth)).sum();
        node.span.rows.len() * n_levels(node.place.depth) / all_levels
    }
}

/// The splits of a tree whose nodes are in order of creation, in the order in which they were made.
fn splits_in_order(tree: &TreeArrays) -> Result<Vec<usize>> {
    let mut splits = memory::collected(0..tree.nodes.len())?;
    splits.retain(|&id| !tree.nodes[id].is_leaf());
    splits.sort_unstable_by_key(|&id| tree.nodes[id].first_child);
    Ok(splits)
}
