//! The order in which nodes are searched and split.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::divide::Divider;
use super::finish::{self, UNBOUNDED, Units};
use super::rule::{Rule, Split};
use super::search::Searcher;
use super::spread::Spread;
use super::{NodeView, summary};
use crate::data::Ranks;
use crate::split::{Candidate, Epoch, Features, Histograms, Plan, Span, Workspace, winner};
use crate::tree::Parts;
use crate::tuning::{BATCHED_CELLS, CACHE_BYTES, SUBTREE_ROWS};
use crate::{Algorithm, Result, Tree, memory};

/// A leaf that may be split.
#[derive(Default)]
pub struct Open {
    pub id: usize,
    pub depth: usize,
    /// A hash of the branches that lead here.
    pub path: u64,
    pub span: Span,
    pub bounds: [f64; 2],
    /// `None` until the node's rows have been rounded finely enough for it.
    pub epoch: Option<Epoch>,
    pub constant: Features,
    pub histograms: Option<Box<Histograms>>,
}

/// The children of a split that may be split in turn.
#[derive(Default)]
pub struct Offspring {
    pub here: Vec<Open>,
    /// Those that share rows with their siblings. Each will need a workspace of its own.
    pub apart: Vec<SpreadChild>,
}

pub struct SpreadChild {
    pub spread: Rc<Spread>,
    pub branch: usize,
    pub open: Open,
}

pub struct Grower<'a> {
    pub plan: &'a Plan<'a>,
    pub units: Units,
    /// The tree so far, in order of creation, with sums in place of values.
    pub parts: Parts,
    pub searcher: Searcher,
    pub sparse_ranks: Ranks,
    /// Cells searched since the last check for an interrupt.
    unchecked: usize,
    /// Rows that have reached a leaf since then.
    pub settled: usize,
}

impl<'a> Grower<'a> {
    pub fn new(plan: &'a Plan<'a>, units: Units) -> Result<Self> {
        let parts = Parts { n_features: plan.data.n_features(), ..Parts::default() };
        Ok(Self {
            plan,
            units,
            parts,
            searcher: Searcher::new(plan)?,
            sparse_ranks: Ranks::default(),
            unchecked: 0,
            settled: 0,
        })
    }

    /// The tree, and [`Workspace::order`].
    pub fn grow(mut self, space: Workspace<'a>) -> Result<(Tree, Vec<u32>)> {
        let (plan, params) = (self.plan, self.plan.params);
        let (root, is_pure) = self.plant(&space)?;
        let order = match params.max_leaf_nodes {
            _ if is_pure || !self.may_split(0, root.depth) => space.order(plan)?,
            Some(max_leaves) => self.best_first(space, root, max_leaves)?,
            None => self.depth_first(space, root)?,
        };
        let mut parts = self.parts;
        if params.max_leaf_nodes.is_none() {
            parts.sort_depth_first()?;
        }
        let mut weights = memory::collected(parts.nodes.iter().map(|node| node.weight))?;
        for (id, node) in parts.nodes.iter().enumerate().filter(|(_, node)| node.n_children > 2) {
            let empty =
                parts.children_of(id).iter().filter(|&&child| parts.nodes[child as usize].n_samples == 0);
            empty.for_each(|&child| weights[child as usize] = node.weight);
        }
        self.units.finish(plan, &mut parts, weights)?;
        if !params.monotonic.is_empty() {
            finish::clip(&mut parts, &params.monotonic)?;
        }
        parts.nodes.shrink_to_fit();
        parts.values.shrink_to_fit();
        Ok((if plan.custom().is_some() { Tree::new(parts)? } else { Tree::trusted(parts) }, order))
    }

    pub fn list_splits(mut self, mut space: Workspace<'a>) -> Result<Vec<Split>> {
        let (mut root, _) = self.plant(&space)?;
        self.searcher.search(self.plan, &self.parts, &mut space, &mut root, 0)?;
        let describe = |candidate: &Candidate| {
            let ranks = &space.ranks[candidate.series.feature as usize];
            let rule = Rule::new(self.plan, &self.parts.nodes[0], candidate, ranks, space.rows(&root.span));
            let mut split = rule.into_listed(candidate);
            split.node.gain = self.units.impurity(split.node.gain);
            split
        };
        let candidates = self.searcher.contests(self.plan, &space)?[0].finish()?;
        memory::try_collected(candidates.iter().map(|one| self.plan.runtime.check().map(|()| describe(one))))
    }

    fn plant(&mut self, space: &Workspace) -> Result<(Open, bool)> {
        self.parts.width = space.sample.width();
        self.parts.values = memory::zeroed(self.parts.width)?;
        let summary = summary::summarize(self.plan, space, &space.whole(), &mut self.parts.values)?;
        self.parts.nodes.push(summary.node);
        let (depth, path) = self.plan.params.origin;
        Ok((Open { depth, path, span: space.whole(), bounds: UNBOUNDED, ..Open::default() }, summary.is_pure))
    }

    fn depth_first(&mut self, space: Workspace<'a>, root: Open) -> Result<Vec<u32>> {
        let mut order = Vec::new();
        let (mut next, mut current) = (Offspring::default(), Some((space, root)));
        let (mut waiting, mut by_row) = (Vec::new(), Vec::new());
        let (mut wave, mut winners) = (Vec::new(), Vec::new());
        while let Some((mut space, root)) = current.take() {
            let mut divider = Divider::new(self.plan, &space)?;
            let sheds = space.scattered_bytes(self.plan) > CACHE_BYTES || self.shares_subtrees(&space);
            let mut subtrees = Vec::new();
            next.here.push(root);
            while !next.here.is_empty() {
                let mut cells = 0;
                while let Some(open) = next.here.pop() {
                    let n_rows = open.span.rows.len();
                    let has_future = n_rows >= SUBTREE_ROWS && open.depth + 2 < self.plan.params.max_depth;
                    if sheds && has_future && n_rows * 8 <= space.entries.len() {
                        subtrees.push(open);
                        continue;
                    }
                    cells += n_rows * self.plan.data.n_features();
                    wave.push(open);
                    if self.plan.direct || cells >= BATCHED_CELLS {
                        break;
                    }
                }
                self.search(&mut space, &mut wave, &mut winners)?;
                for (open, candidate) in winners.drain(..) {
                    self.split(&mut space, &mut divider, open, &candidate, &mut next)?;
                }
            }
            drop(divider);
            order = space.order(self.plan)?;
            self.grow_subtrees(&space, subtrees, &mut order)?;
            // The largest child comes last, so that its parent's workspace is freed before it grows.
            next.apart
                .sort_unstable_by_key(|child| std::cmp::Reverse((child.open.span.rows.len(), child.open.id)));
            let parent = Rc::new(space);
            waiting.try_reserve(next.apart.len())?;
            waiting.extend(next.apart.drain(..).map(|child| (Rc::clone(&parent), child)));
            if let Some((parent, SpreadChild { spread, branch, open })) = waiting.pop() {
                let space = spread.workspace(self.plan, &parent, branch, &open.constant, &mut by_row)?;
                let span = space.whole();
                current = Some((space, Open { span, ..open }));
            }
        }
        Ok(order)
    }

    /// Whether subtrees go to other threads: until there are several times as many as threads.
    fn shares_subtrees(&self, space: &Workspace) -> bool {
        let workers = self.plan.runtime.workers();
        workers > 1 && space.entries.len() * 2 * workers > self.plan.n_rows
    }

    /// Copies each node's rows to a compact workspace, and grows its subtree there. Each copy is at
    /// most an eighth of the one before, which bounds the recursion.
    fn grow_subtrees(
        &mut self,
        space: &Workspace<'a>,
        mut roots: Vec<Open>,
        order: &mut [u32],
    ) -> Result<()> {
        if roots.is_empty() {
            return Ok(());
        }
        let plan = self.plan;
        let grow = |grower: &mut Self, by_row: &mut Vec<u32>, root: Open| -> Result<_> {
            let is_unused = |list: usize| root.constant.has(plan.presorted[list]);
            let slice = (space.scattered_bytes(plan) <= CACHE_BYTES)
                .then(|| space.slice(&root.span, is_unused))
                .flatten();
            let own = slice.unwrap_or_else(|| {
                let rows = memory::collected(space.rows(&root.span).map(|row| row as u32))?;
                space.subset(plan, &root.span, &rows, memory::at_least(by_row, space.n_rows)?, &root.constant)
            })?;
            let (first, span) = (root.span.rows.start, own.whole());
            Ok((first, grower.depth_first(own, Open { span, ..root })?))
        };
        let mut reorder = |(first, rows): (usize, Vec<u32>)| {
            order.iter_mut().skip(first).zip(rows).for_each(|(place, row)| *place = row)
        };
        roots.sort_by_key(|root| std::cmp::Reverse(root.span.rows.len()));
        if !self.shares_subtrees(space) {
            let (mut by_row, n_before, is_top) =
                (Vec::new(), self.parts.nodes.len(), space.entries.len() == plan.n_rows);
            let rows_ahead = roots[1..].iter().map(|root| root.span.rows.len()).sum::<usize>();
            for (index, root) in roots.into_iter().enumerate() {
                let n_rows = root.span.rows.len();
                reorder(grow(self, &mut by_row, root)?);
                if is_top && index == 0 {
                    // The first subtree tells about how many nodes the others will have.
                    self.parts.reserve(
                        (self.parts.nodes.len() - n_before) * (rows_ahead + rows_ahead / 8) / n_rows,
                    )?;
                }
            }
            return Ok(());
        }
        let grown = plan.runtime.map(roots, |by_row: &mut Vec<u32>, root: Open| {
            let (id, mut grower) = (root.id, Self::new(plan, self.units)?);
            grower.parts.nodes.push(self.parts.nodes[id]);
            (grower.parts.values, grower.parts.width) = (self.parts.value(id).to_vec(), self.parts.width);
            let rows = grow(&mut grower, by_row, Open { id: 0, ..root })?;
            Ok((id, grower.parts, rows))
        })?;
        self.parts.reserve(grown.iter().map(|subtree| subtree.1.nodes.len()).sum())?;
        for (id, subtree, rows) in grown {
            self.parts.graft(id, subtree)?;
            reorder(rows);
        }
        Ok(())
    }

    fn best_first(&mut self, mut space: Workspace<'a>, root: Open, max_leaves: usize) -> Result<Vec<u32>> {
        let mut divider = Divider::new(self.plan, &space)?;
        let mut next = Offspring { here: vec![root], apart: Vec::new() };
        let (mut frontier, mut winners) = (BTreeMap::new(), Vec::new());
        while self.parts.nodes.len().div_ceil(2) < max_leaves {
            self.search(&mut space, &mut next.here, &mut winners)?;
            for (open, candidate) in winners.drain(..) {
                frontier.insert(
                    (candidate.gain.max(0.0).to_bits(), std::cmp::Reverse(open.id)),
                    (open, candidate),
                );
            }
            // Of the gains that are tied with the highest, the oldest node's goes first.
            let Some(&(top, _)) = frontier.keys().next_back() else { break };
            let least = (f64::from_bits(top) * (1.0 - crate::split::TIE)).to_bits();
            let oldest_of =
                |gain: u64| frontier.range(..=(gain, std::cmp::Reverse(0))).next_back().map(|entry| *entry.0);
            let tied = std::iter::successors(oldest_of(top), |key| oldest_of(key.0.checked_sub(1)?));
            let key = tied
                .take_while(|key| key.0 >= least)
                .max_by_key(|key| key.1)
                .expect("the top is tied with itself");
            let (open, candidate) = frontier.remove(&key).expect("the key was just found");
            self.split(&mut space, &mut divider, open, &candidate, &mut next)?;
        }
        space.order(self.plan)
    }

    /// Moves the nodes of a wave that have a good enough split to `winners`.
    fn search(
        &mut self,
        space: &mut Workspace,
        wave: &mut Vec<Open>,
        winners: &mut Vec<(Open, Candidate)>,
    ) -> Result<()> {
        let (plan, params) = (self.plan, self.plan.params);
        if let Some(rule) = params.stopping {
            for open in std::mem::take(wave) {
                if !rule.stop(self.view(&open, space)?)? {
                    wave.push(open);
                }
            }
        }
        for (slot, open) in wave.iter_mut().enumerate() {
            self.unchecked += (open.span.rows.len() + 16) * plan.data.n_features();
            if self.unchecked > 100_000 {
                self.unchecked = 0;
                plan.runtime.advance(std::mem::take(&mut self.settled));
                plan.runtime.check()?;
            }
            self.searcher.search(plan, &self.parts, space, open, slot)?;
        }
        for (open, contest) in wave.drain(..).zip(self.searcher.contests(plan, space)?) {
            let weight = self.parts.nodes[open.id].weight;
            let Some(candidate) = winner(plan, contest, weight)? else { continue };
            let gain = |sign: f64| self.units.impurity(candidate.uncharged_gain() + sign * contest.tolerance);
            let enough = match params.algorithm {
                Algorithm::Cart => gain(1.0 + 1e-6) >= params.min_impurity_decrease * plan.total_weight,
                Algorithm::Id3 { min_gain } => gain(-1.0) > min_gain * weight,
                Algorithm::C45 { .. } => plan.uses_c45_filter() || gain(-1.0) > 0.0,
            };
            if enough {
                winners.push((open, candidate));
            }
        }
        Ok(())
    }

    pub fn view(&self, open: &Open, space: &Workspace) -> Result<NodeView> {
        let node = (self.parts.nodes[open.id], self.parts.value(open.id));
        NodeView::new((self.plan, self.units), (open.path, open.depth), node, (space, &open.span))
    }
}
