//! Prepares a node for its search, chooses the features that it tries, and shares them among threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::feature_draw::FeatureDraw;
use super::grower::OpenNode;
use super::node_histogram::NodeHistogram;
use crate::Result;
use crate::data::{BLOCK_FEATURES, Ranks};
use crate::params::NodePlace;
use crate::plan::Plan;
use crate::scan::{BestSplit, KeptCandidates};
use crate::splitter::{FeatureTask, NodeContext, SearchScratch, Splitter};
use crate::stats::{AnyReader, NodeStats, NodeValues, Noise, Quantization, SumKind};
use crate::tree::{Node, TreeArrays};
use crate::workspace::Workspace;

/// Down to this depth the first column wins a tie. Below, the order starts at a column that the
/// node's path picks, so that ties do not inflate the first column's importance.
const FIXED_ORDER_DEPTH: usize = 3;

/// The feature that wins a tie at a node, where ties rotate.
pub fn first_feature(place: NodePlace, n_features: usize) -> u32 {
    if place.depth > FIXED_ORDER_DEPTH { (((place.path >> 32) * n_features as u64) >> 32) as u32 } else { 0 }
}

pub struct Searcher {
    pub stats: NodeStats,
    /// One for each thread. The first gathers the results.
    workers: Vec<SearchScratch>,
    tasks: Vec<FeatureTask>,
    pub draw: FeatureDraw,
}

impl Searcher {
    pub fn new(plan: &Plan) -> Result<Self> {
        let n_shuffled = if plan.tries_every_feature() { 0 } else { plan.data.n_features() };
        Ok(Self {
            stats: NodeStats::default(),
            workers: (0..plan.runtime.workers()).map(|_| SearchScratch::default()).collect(),
            tasks: Vec::new(),
            draw: FeatureDraw::new(n_shuffled)?,
        })
    }

    /// Searches a node, whose result will be number `index` of [`Self::results`].
    pub fn search(
        &mut self,
        plan: &Plan,
        arrays: &TreeArrays,
        space: &mut Workspace,
        node: &mut OpenNode,
        index: usize,
    ) -> Result<()> {
        self.prepare_node(plan, space, node, &arrays.nodes[node.id], arrays.value(node.id))?;
        let has_grandchildren = node.place.depth + 1 < plan.params.max_depth;
        if node.histogram.is_none()
            && has_grandchildren
            && NodeHistogram::pays(plan, node.span.rows.len(), self.stats.sums.len())
        {
            node.histogram = Some(NodeHistogram::new(plan, space, &node.span, &node.constant, &self.stats)?);
        }
        self.workers[0].candidates.open(
            index,
            plan.keep,
            plan.splitter.tolerance(&self.stats),
            plan.constraints(node.bounds),
        );
        if plan.tries_every_feature() {
            self.list_every_feature(plan, space, node)?;
            self.search_listed(plan, &*plan.splitter, space, node).map(drop)
        } else {
            self.search_drawn_features(plan, space, node)
        }
    }

    /// Searches one feature of a node with another splitter than the tree's. The result is number 0.
    pub fn search_one_feature(
        &mut self,
        plan: &Plan,
        arrays: &TreeArrays,
        space: &mut Workspace,
        node: &mut OpenNode,
        feature: u32,
        splitter: &dyn Splitter,
    ) -> Result<()> {
        self.prepare_node(plan, space, node, &arrays.nodes[node.id], arrays.value(node.id))?;
        let constraints = plan.constraints(node.bounds);
        self.workers[0].candidates.open(0, KeptCandidates::Best, self.stats.tolerance, constraints);
        space.mark_node(&node.span, true);
        self.tasks.clear();
        self.tasks.extend(task_of(feature, 0, space, node)?);
        self.search_listed(plan, splitter, space, node)?;
        space.mark_node(&node.span, false);
        Ok(())
    }

    /// The best splits of the nodes that have been searched together, with every cut scored.
    pub fn results(&mut self, plan: &Plan, space: &Workspace) -> Result<&mut [BestSplit]> {
        let store = &mut self.workers[0].candidates;
        store.candidates(plan.batch_scorer(space)).flush()?;
        Ok(&mut store.nodes)
    }

    /// Sets [`Self::stats`]. `sums` are the leaf's, as [`super::summary::summarize`] wrote them.
    fn prepare_node(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        node: &mut OpenNode,
        leaf: &Node,
        sums: &[f64],
    ) -> Result<()> {
        let (stats, span) = (&mut self.stats, &node.span);
        let centres = if matches!(plan.node_values, NodeValues::Means { centred: true } | NodeValues::Medians)
        {
            sums
        } else {
            &[]
        };
        let quantization = *node
            .quantization
            .get_or_insert_with(|| Quantization::new(space, span, leaf, centres, plan.caps_weights));
        let n_classes = if space.targets.n_values == 0 { sums.len() } else { 0 };
        match &node.histogram {
            Some(histogram) => stats.place_classes(histogram.classes.iter().copied(), n_classes),
            None if plan.defers_gains => stats.place_classes(0..n_classes as u32, n_classes),
            None => stats
                .place_classes((0..n_classes as u32).filter(|&class| sums[class as usize] > 0.0), n_classes),
        }
        let counted =
            node.histogram.as_ref().and_then(|histogram| histogram.any_feature(plan, &node.constant));
        match counted.filter(|_| matches!(plan.sum_kind, SumKind::Moments { .. })) {
            Some(bins) => stats.add_up_moments(bins.cells, bins.layout, span.rows.len()),
            None => stats.add_up(space, span, leaf.weight, sums),
        }
        stats.centre = quantization.centre;
        let scale = plan.criterion.gain_scale(leaf, sums, stats.weight);
        stats.tolerance = scale.tolerance;
        stats.max_gain = if quantization.is_capped { f64::INFINITY } else { scale.max_gain };
        if plan.node_values == NodeValues::Medians {
            stats.sort_targets(space, span, sums)?;
        }
        if plan.charged.iter().any(|&feature| !node.constant.contains(feature)) {
            let impurity_is_variance =
                space.targets.quantized_width() == 1 && plan.criterion.row_loss().is_none();
            stats.noise = match plan.node_values {
                NodeValues::Means { .. } if impurity_is_variance => Noise::of_variance(leaf.impurity),
                NodeValues::Medians => Noise::of_medians(space, span, stats, sums),
                NodeValues::Custom => Noise::of_rows(space, span, stats, |value| sums[value] / stats.weight),
                _ => Noise::of_rows(space, span, stats, |value| sums[value]),
            };
        }
        Ok(())
    }

    fn list_every_feature(&mut self, plan: &Plan, space: &Workspace, node: &OpenNode) -> Result<()> {
        let n_features = plan.data.n_features() as u32;
        let first = if plan.rotates_ties { first_feature(node.place, n_features as usize) } else { 0 };
        self.tasks.clear();
        if plan.data.nonzeros.is_none() {
            let features =
                (first..n_features).chain(0..first).filter(|&feature| !node.constant.contains(feature));
            for (feature, tie_order) in features.zip(0..) {
                self.tasks.push(FeatureTask { feature, tie_order, nonzeros: 0..0 });
            }
            return Ok(());
        }
        let mut start = node.span.nonzeros.start;
        self.tasks.try_reserve(node.span.nonzeros.len().min(n_features as usize))?;
        for cells in space.nonzeros[node.span.nonzeros.clone()].chunk_by(|a, b| a.feature == b.feature) {
            let feature = cells[0].feature;
            let tie_order = (feature + (n_features - first)) % n_features;
            if !node.constant.contains(feature) {
                self.tasks.push(FeatureTask { feature, tie_order, nonzeros: start..start + cells.len() });
            }
            start += cells.len();
        }
        let n_before_first = self.tasks.partition_point(|task| task.feature < first);
        self.tasks.rotate_left(n_before_first);
        Ok(())
    }

    /// Constant features count as drawn, but the draw goes on until one offers a split.
    fn search_drawn_features(
        &mut self,
        plan: &Plan,
        space: &mut Workspace,
        node: &mut OpenNode,
    ) -> Result<()> {
        let mut rng = Rng::with_seed(plan.seed_of_features(node.place));
        let mut n_wanted = plan.params.max_features;
        space.mark_node(&node.span, true);
        while !self.draw.is_exhausted() {
            self.list_drawn(&mut rng, n_wanted, space, node)?;
            if !self.tasks.is_empty() && self.search_listed(plan, &*plan.splitter, space, node)? {
                break;
            }
            n_wanted = 1;
        }
        space.mark_node(&node.span, false);
        self.draw.reset();
        Ok(())
    }

    /// Draws more features, and lists those that may vary.
    fn list_drawn(
        &mut self,
        rng: &mut Rng,
        n_wanted: usize,
        space: &mut Workspace,
        node: &OpenNode,
    ) -> Result<()> {
        self.tasks.clear();
        let first_place = self.draw.n_drawn();
        for (place, &feature) in (first_place..).zip(self.draw.more(rng, n_wanted)) {
            self.tasks.extend(task_of(feature, place as u32, space, node)?);
        }
        Ok(())
    }

    /// Searches the listed features, and returns whether any of them offers a split.
    fn search_listed(
        &mut self,
        plan: &Plan,
        splitter: &dyn Splitter,
        space: &Workspace,
        node: &mut OpenNode,
    ) -> Result<bool> {
        let context = NodeContext {
            plan,
            splitter,
            space,
            span: &node.span,
            stats: &self.stats,
            reader: AnyReader::new(plan.sum_kind, space, &self.stats),
            histogram: node.histogram.as_ref().map(|histogram| &histogram.bins),
            seed: plan.seed_of_cuts(node.place),
        };
        if self.workers.len() > 1 && context.is_large(self.tasks.len()) {
            search_in_parallel(&context, node, &self.tasks, &mut self.workers)?;
        } else {
            context.search(&self.tasks, &mut self.workers[0])?;
        }
        let found = &mut self.workers[0];
        let n_without_split = found.constant.len() + std::mem::take(&mut found.n_unpaid);
        if plan.data.nonzeros.is_none() {
            found.constant.iter().for_each(|&feature| node.constant.insert(feature));
        }
        found.constant.clear();
        Ok(n_without_split < self.tasks.len())
    }
}

/// The search of one feature of a marked node, unless the feature is known to be constant there.
#[inline(always)]
fn task_of(
    feature: u32,
    tie_order: u32,
    space: &mut Workspace,
    node: &OpenNode,
) -> Result<Option<FeatureTask>> {
    let is_sparse = matches!(space.ranks[0], Ranks::Sparse { .. });
    let nonzeros = if is_sparse { space.list_nonzeros(&node.span, feature)? } else { 0..0 };
    let is_all_zeros = is_sparse && nonzeros.is_empty();
    let may_vary = !node.constant.contains(feature) && !is_all_zeros;
    Ok(may_vary.then_some(FeatureTask { feature, tie_order, nonzeros }))
}

/// Leaves the result with the first worker.
fn search_in_parallel(
    context: &NodeContext,
    node: &OpenNode,
    tasks: &[FeatureTask],
    workers: &mut [SearchScratch],
) -> Result<()> {
    let plan = context.plan;
    for helper in &mut workers[1..] {
        helper.candidates.open(
            0,
            plan.keep,
            plan.splitter.tolerance(context.stats),
            plan.constraints(node.bounds),
        );
    }
    // The features of one block of row-major ranks are read together.
    let least = if plan.data.row_major.features.is_empty() { 1 } else { BLOCK_FEATURES };
    let chunk_len = tasks.len().div_ceil(32 * workers.len()).next_multiple_of(least).max(1);
    let next_chunk = AtomicUsize::new(0);
    plan.runtime.for_each_if(true, workers.iter_mut().collect(), &|worker: &mut SearchScratch| {
        while let Some(tasks) = tasks.chunks(chunk_len).nth(next_chunk.fetch_add(1, Relaxed)) {
            context.search(tasks, worker)?;
        }
        worker.candidates.candidates(plan.batch_scorer(context.space)).flush()
    })?;
    let (first, helpers) = workers.split_first_mut().expect("there are workers");
    for helper in helpers {
        first.candidates.best().merge(helper.candidates.best());
        first.constant.append(&mut helper.constant);
        first.n_unpaid += std::mem::take(&mut helper.n_unpaid);
    }
    Ok(())
}
