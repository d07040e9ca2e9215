//! Grows the whole subtree of a node that has few rows.
//!
//! Most of a deep tree's nodes are of this kind. They need no quantization, no sorted lists and no
//! histograms, so this loop does without the grower's own.

use std::ops::Range;

use fastrand::Rng;

use super::feature_draw::FeatureDraw;
use super::grower::{Grower, OpenNode};
use super::searcher::first_feature;
use super::split::SplitBuilder;
use super::summary::summarize;
use crate::params::NodePlace;
use crate::plan::Plan;
use crate::scan::Bounds;
use crate::scan::lanes::{ClassRun, MAX_SMALL_ROWS, SmallTargets};
use crate::splitter::{LaneRanks, SmallNode, SmallNodeSearch, SmallOutcome};
use crate::stats::NodeValues;
use crate::workspace::{Span, Workspace};
use crate::{Result, memory};

/// Sums are not quantized here. They keep enough digits while weights differ by no more than this factor.
const MAX_WEIGHT_RATIO: f64 = 1e4;

/// A node that waits to be searched. Its rows are counted from the start of the subtree's.
struct Pending {
    id: usize,
    place: NodePlace,
    rows: Range<usize>,
}

/// The memory that small subtrees reuse.
#[derive(Default)]
pub struct SmallSubtrees {
    /// If every node tries every feature, the ranks of all the subtree's rows.
    all_ranks: LaneRanks,
    node_ranks: LaneRanks,
    search: SmallNodeSearch,
    pending: Vec<Pending>,
    features: Vec<u32>,
    weights: Vec<f64>,
    values: Vec<f64>,
    totals: Vec<f64>,
    classes: Vec<ClassRun>,
}

impl Grower<'_> {
    /// Whether [`Self::grow_small_subtree`] serves a node.
    #[inline]
    pub fn is_small(&self, space: &Workspace, node: &OpenNode) -> bool {
        let has_even_weights = |weights: &Vec<f64>| {
            let least = self.arrays.nodes[node.id].weight / (MAX_WEIGHT_RATIO * node.span.rows.len() as f64);
            space.rows(&node.span).all(|row| weights[row] >= least)
        };
        node.span.rows.len() <= self.plan.small_node_rows
            && space.targets.weights.as_ref().is_none_or(has_even_weights)
    }

    /// Nodes that need the usual search go to `undecided`.
    pub fn grow_small_subtree(
        &mut self,
        space: &mut Workspace,
        root: &OpenNode,
        undecided: &mut Vec<OpenNode>,
    ) -> Result<()> {
        self.plan.runtime.simd.vectorize_widest(
            #[inline(always)]
            || self.grow_small_nodes(space, root, undecided),
        )
    }

    #[inline(always)]
    fn grow_small_nodes(
        &mut self,
        space: &mut Workspace,
        root: &OpenNode,
        undecided: &mut Vec<OpenNode>,
    ) -> Result<()> {
        let (plan, all) = (self.plan, root.span.rows.clone());
        let mut small = self.small_subtrees.take().unwrap_or_default();
        small.start(plan, space, root)?;
        // Each row's place among the gathered ranks. It moves with its entry.
        let mut places: [u8; MAX_SMALL_ROWS] = std::array::from_fn(|place| place as u8);
        small.pending.push(Pending { id: root.id, place: root.place, rows: 0..all.len() });
        let mut n_finished = all.len();
        while let Some(node) = small.pending.pop() {
            let rows = all.start + node.rows.start..all.start + node.rows.end;
            let places = &mut places[node.rows.clone()];
            let split =
                match self.search_small(&mut small, space, &space.entries[rows.clone()], places, &node)? {
                    SmallOutcome::Split(split) => split,
                    SmallOutcome::NoSplit => continue,
                    SmallOutcome::Undecided => {
                        let format = space.format;
                        space.entries[rows.clone()].sort_unstable_by_key(|&entry| format.row(entry));
                        n_finished -= rows.len();
                        let span = Span { rows, nonzeros: 0..0 };
                        let constant = root.constant.clone();
                        memory::push(
                            undecided,
                            OpenNode {
                                id: node.id,
                                place: node.place,
                                span,
                                constant,
                                ..OpenNode::default()
                            },
                        )?;
                        continue;
                    }
                };
            let n_left = partition(&mut space.entries[rows], places, split.goes_right);
            let first_child = self.arrays.nodes.len();
            let candidate = &split.candidate;
            let column = &plan.data.columns[candidate.pass.feature as usize];
            let builder = SplitBuilder { column, splitter: &*plan.splitter, missing: plan.missing };
            let test = builder.split(&self.arrays.nodes[node.id], candidate, candidate.cut.position).split;
            self.arrays.set_split(node.id, test.node, &test.levels, first_child)?;
            self.arrays.append_leaves(2)?;
            let middle = node.rows.start + n_left;
            for (branch, rows) in [(1, middle..node.rows.end), (0, node.rows.start..middle)] {
                let (id, width) = (first_child + branch, self.arrays.width);
                let span = Span { rows: all.start + rows.start..all.start + rows.end, nonzeros: 0..0 };
                let summary = summarize(plan, space, &span, &mut self.arrays.values[id * width..][..width])?;
                self.arrays.nodes[id] = summary.node;
                if !summary.is_pure && self.may_split(id, node.place.depth + 1) {
                    small.pending.push(Pending { id, place: node.place.child(branch), rows });
                }
            }
        }
        self.small_subtrees = Some(small);
        self.finished_rows += n_finished;
        self.report_progress(8 * all.len())
    }

    /// A split that does not gain enough is none.
    #[inline(always)]
    fn search_small(
        &mut self,
        small: &mut SmallSubtrees,
        space: &Workspace,
        entries: &[u32],
        places: &[u8],
        node: &Pending,
    ) -> Result<SmallOutcome> {
        let (plan, leaf, sums) = (self.plan, &self.arrays.nodes[node.id], self.arrays.value(node.id));
        let total_weight = small.read_targets(plan, space, entries, sums);
        let targets = &SmallTargets {
            weights: &small.weights[..entries.len()],
            values: &small.values,
            totals: &small.totals,
            classes: &small.classes,
            total_weight,
            constraints: plan.constraints(Bounds::default()),
            simd: plan.runtime.simd,
        };
        let tolerance = plan.criterion.gain_scale(leaf, sums, total_weight).tolerance;
        let mut context = SmallNode {
            plan,
            targets,
            tolerance,
            cost: leaf.cost(),
            first_lane: 0,
            seed: plan.seed_of_cuts(node.place),
        };
        let mut rng = Rng::with_seed(plan.seed_of_features(node.place));
        let draw: &mut FeatureDraw = &mut self.searcher.draw;
        let mut n_wanted = plan.params.max_features;
        let outcome = loop {
            if plan.tries_every_feature() {
                small.node_ranks.copy_rows(&small.all_ranks, places);
                context.first_lane =
                    small.all_ranks.first_lane_from(first_feature(node.place, plan.data.n_features()));
            } else {
                small.node_ranks.gather(plan, space, entries, draw.more(&mut rng, n_wanted))?;
            }
            let outcome = small.search.best_split(context, &mut small.node_ranks)?;
            if !matches!(outcome, SmallOutcome::NoSplit) || draw.is_exhausted() || small.node_ranks.varies() {
                break outcome;
            }
            n_wanted = 1;
        };
        draw.reset();
        if let SmallOutcome::Split(split) = &outcome
            && !self.gains_enough(&*plan.splitter, &split.candidate, tolerance, node.id)
        {
            return Ok(SmallOutcome::NoSplit);
        }
        Ok(outcome)
    }
}

impl SmallSubtrees {
    fn start(&mut self, plan: &Plan, space: &mut Workspace, root: &OpenNode) -> Result<()> {
        let (targets, format) = (&*space.targets, space.format);
        let entries = &mut space.entries[root.span.rows.clone()];
        if targets.n_values == 0 {
            // The rows of each class stay in their order, and so do their sums.
            entries.sort_unstable_by_key(|&entry| {
                if format.has_class {
                    (format.class(entry), format.row(entry))
                } else {
                    (targets.labels[entry as usize], entry as usize)
                }
            });
        }
        memory::at_least(&mut self.weights, MAX_SMALL_ROWS)?;
        memory::at_least(&mut self.values, MAX_SMALL_ROWS * targets.n_values)?;
        self.totals.resize(targets.n_values, 0.0);
        if plan.tries_every_feature() {
            self.features.clear();
            self.features.extend(
                (0..plan.data.n_features() as u32).filter(|&feature| !root.constant.contains(feature)),
            );
            self.all_ranks.gather(plan, space, space.entries_of(&root.span), &self.features)?;
            self.node_ranks.take_lanes_of(&self.all_ranks)?;
        }
        Ok(())
    }

    /// Reads a node's weights, and its classes or values. Returns its weight, added up in the order in
    /// which a side's will be.
    #[inline(always)]
    fn read_targets(&mut self, plan: &Plan, space: &Workspace, entries: &[u32], sums: &[f64]) -> f64 {
        let (targets, format) = (&*space.targets, space.format);
        let weights = &mut self.weights[..entries.len()];
        weights
            .iter_mut()
            .zip(entries)
            .for_each(|(weight, &entry)| *weight = targets.weight(format.row(entry)));
        if targets.n_values == 0 {
            let class = |entry: u32| {
                if format.has_class { format.class(entry) } else { targets.labels[entry as usize] }
            };
            let mut end = 0;
            self.classes.clear();
            for run in entries.chunk_by(|a, b| class(*a) == class(*b)) {
                end += run.len();
                self.classes.push(ClassRun { end, weight: sums[class(run[0]) as usize] });
            }
            return self.classes.iter().map(|class| class.weight).sum();
        }
        for (column, total) in self.totals.iter_mut().enumerate() {
            let centre =
                if plan.node_values == (NodeValues::Means { centred: true }) { sums[column] } else { 0.0 };
            let mut sum = 0.0;
            for ((value, weight), &entry) in
                self.values[column * entries.len()..].iter_mut().zip(&*weights).zip(entries)
            {
                *value = weight * (targets.values[format.row(entry) * targets.n_values + column] - centre);
                sum += *value;
            }
            *total = sum;
        }
        weights.iter().sum()
    }
}

/// Moves the rows whose bit is set to the end, keeping both sides in order, and returns how many stay.
#[inline(always)]
fn partition(entries: &mut [u32], places: &mut [u8], goes_right: u64) -> usize {
    let n_left = entries.len() - goes_right.count_ones() as usize;
    let mut sorted = [(0, 0); MAX_SMALL_ROWS];
    let (mut left, mut right) = (0, n_left);
    for (row, (&entry, &place)) in entries.iter().zip(&*places).enumerate() {
        let is_right = goes_right >> row & 1 == 1;
        sorted[std::hint::select_unpredictable(is_right, right, left) % MAX_SMALL_ROWS] = (entry, place);
        left += usize::from(!is_right);
        right += usize::from(is_right);
    }
    for ((entry, place), own) in entries.iter_mut().zip(places).zip(&sorted) {
        (*entry, *place) = *own;
    }
    n_left
}
