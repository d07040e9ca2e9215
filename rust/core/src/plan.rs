//! What is decided once for a whole tree.

use crate::criterion::{Criterion, Setup};
use crate::data::{Ranks, has_few_ranks};
use crate::grow::Preset;
use crate::histogram::CountedFeature;
use crate::random::derive;
use crate::scan::{BatchScorer, Bounds, KeptCandidates, SplitConstraints, TIE};
use crate::splitter::{MissingRule, RowOrder, Splitter};
use crate::stats::{DECISIVE_WEIGHT, NodeValues, SumKind};
use crate::tuning::{SMALL_CATEGORICAL_NODE_ROWS, SMALL_NODE_CELLS, SMALL_NODE_ROWS};
use crate::workspace::Workspace;
use crate::{Dataset, NodePlace, Params, Result, Runtime, Strategy, Targets, memory};

/// What a tree is grown from.
#[derive(Clone, Copy)]
pub struct TrainingSet<'a> {
    /// [`Dataset::orders`], which may have been moved out of it.
    pub orders: &'a [Vec<u32>],
    pub targets: &'a Targets,
    pub rows: &'a [u32],
}

pub struct Plan<'a> {
    pub data: &'a Dataset,
    pub params: &'a Params<'a>,
    pub runtime: &'a Runtime<'a>,
    /// The rows that the tree is grown on, and their weight.
    pub n_rows: usize,
    pub total_weight: f64,

    pub criterion: Box<dyn Criterion + 'a>,
    pub node_values: NodeValues,
    pub sum_kind: SumKind,
    pub defers_gains: bool,

    pub splitter: Box<dyn Splitter>,
    pub missing: MissingRule,
    pub keep: KeptCandidates,
    pub rotates_ties: bool,
    category_penalty: f64,
    /// The features that pay for their search.
    pub charged: Vec<u32>,
    /// Whether the search may have to cap some weights.
    pub caps_weights: bool,

    pub row_orders: Vec<RowOrder>,
    pub counted: Vec<CountedFeature>,
    /// The bins that the counted features have together.
    pub n_bins: usize,
    pub presorted: Vec<u32>,
    pub n_sorted_in_node: usize,
    /// Nodes with no more rows have their whole subtree grown at once, and keep no lists in order.
    pub small_node_rows: usize,
}

impl<'a> Plan<'a> {
    /// `keep` overrides which candidates the splitter keeps.
    pub fn new(
        data: &'a Dataset,
        set: TrainingSet,
        params: &'a Params<'a>,
        keep: Option<KeptCandidates>,
        runtime: &'a Runtime<'a>,
    ) -> Result<Self> {
        let TrainingSet { targets, rows, .. } = set;
        let total_weight = match &targets.weights {
            Some(weights) => rows.iter().map(|&row| weights[row as usize]).sum(),
            None => rows.len() as f64,
        };
        let preset = Preset::of(params);
        let is_charged =
            |&feature: &u32| data.columns[feature as usize].penalty(preset.category_penalty) > 0.0;
        let charged: Vec<u32> = (0..data.n_features() as u32).filter(is_charged).collect();
        let has_whole_rows = preset.missing != MissingRule::Spread;
        let criterion = params.objective.criterion(Setup {
            targets,
            n_rows: data.n_rows,
            needs_counts: params.min_samples_leaf > 1 || !charged.is_empty(),
            may_skip_cuts: has_whole_rows && keep.is_none(),
        })?;
        let splitter = Preset::splitter(params, &*criterion, &data.columns, rows.len(), total_weight);
        // Least weights of leaves, and shares of rows, need the true weights.
        let may_cap = targets.weights.is_some() && params.min_weight_fraction_leaf == 0.0 && has_whole_rows;
        let is_slight = |&row: &u32| targets.weight(row as usize) * DECISIVE_WEIGHT < total_weight;
        let mut plan = Self {
            data,
            params,
            runtime,
            n_rows: rows.len(),
            total_weight,
            node_values: params.objective.node_values(),
            sum_kind: criterion.sum_kind(),
            defers_gains: criterion.defers_gains(),
            keep: keep.unwrap_or_else(|| splitter.keep(&*criterion)),
            criterion,
            splitter,
            missing: preset.missing,
            rotates_ties: preset.rotates_ties,
            category_penalty: preset.category_penalty,
            charged,
            caps_weights: may_cap && rows.iter().any(is_slight),
            row_orders: memory::reserved(data.n_features())?,
            counted: Vec::new(),
            n_bins: 0,
            presorted: Vec::new(),
            n_sorted_in_node: 0,
            small_node_rows: 0,
        };
        if plan.has_small_subtrees() {
            if !data.columns.iter().any(|column| column.is_categorical()) {
                plan.small_node_rows = SMALL_NODE_ROWS;
            } else if plan.best_subsets_are_prefixes(targets) {
                plan.small_node_rows = SMALL_CATEGORICAL_NODE_ROWS;
            }
            let n_lanes = params.max_features.min(data.n_features());
            plan.small_node_rows = plan.small_node_rows.min(SMALL_NODE_CELLS / n_lanes);
        }
        for (feature, order) in set.orders.iter().enumerate() {
            let row_order = plan.choose_row_order(feature as u32, !order.is_empty());
            plan.row_orders.push(row_order);
        }
        Ok(plan)
    }

    fn has_small_subtrees(&self) -> bool {
        let params = self.params;
        self.splitter.has_small_node_twin()
            && self.criterion.scores_lanes()
            && self.keep == KeptCandidates::Best
            && params.monotonic.is_empty()
            && params.interactions.is_none()
            && params.max_leaf_nodes.is_none()
            && params.stopping.is_none()
            && params.strategy.is_none()
            && self.data.nonzeros.is_none()
    }

    /// Whether every node's best subset of levels is a prefix in the order of their means.
    fn best_subsets_are_prefixes(&self, targets: &Targets) -> bool {
        let params = self.params;
        self.criterion.best_subset_is_prefix(targets.width())
            && !self.criterion.rules_out_cuts()
            && !params.random_cuts
            && params.min_samples_leaf == 1
            && params.min_weight_fraction_leaf == 0.0
    }

    /// The multiple of the usual charge that a feature pays for its search.
    #[inline(always)]
    pub fn penalty(&self, feature: u32) -> f64 {
        let share = self.params.penalty_shares.get(feature as usize).copied().unwrap_or(1.0);
        share * self.data.columns[feature as usize].penalty(self.category_penalty)
    }

    /// The most rows of a node that sorts them itself, since its lists are not kept in order.
    #[inline(always)]
    pub fn unsorted_rows(&self) -> usize {
        self.small_node_rows.max(2)
    }

    #[inline(always)]
    pub fn seed_of_features(&self, place: NodePlace) -> u64 {
        derive(self.params.seed, place.path)
    }

    #[inline(always)]
    pub fn seed_of_cuts(&self, place: NodePlace) -> u64 {
        derive(!self.params.seed, place.path)
    }

    fn choose_row_order(&mut self, feature: u32, is_presorted: bool) -> RowOrder {
        let (data, params) = (self.data, self.params);
        if params.random_cuts
            && params.strategy.is_none()
            && let Ok(place) = data.row_major.features.binary_search(&feature)
        {
            return RowOrder::RowMajor { place };
        }
        let n_ranks = data.columns[feature as usize].n_ranks;
        let cheapest = if has_few_ranks(n_ranks, data.n_rows) {
            Strategy::Count
        } else if is_presorted && !params.random_cuts {
            Strategy::Presorted
        } else {
            Strategy::SortInNode
        };
        match (params.strategy.unwrap_or(cheapest), &data.ranks[feature as usize]) {
            (_, Ranks::Sparse { .. }) => RowOrder::Sparse,
            (Strategy::Count, Ranks::U8(_) | Ranks::U16(_)) => {
                self.counted.push(CountedFeature { feature, n_ranks });
                self.n_bins += n_ranks;
                RowOrder::Histogram { first_bin: self.n_bins - n_ranks }
            }
            (Strategy::Presorted, _) => {
                self.presorted.push(feature);
                RowOrder::Presorted { list: self.presorted.len() - 1 }
            }
            (_, ranks) => {
                self.n_sorted_in_node += 1;
                // Levels are searched as groups, and counting makes those without a sort.
                let has_levels = data.columns[feature as usize].is_categorical() && params.strategy.is_none();
                if has_levels && matches!(ranks, Ranks::U16(_)) {
                    RowOrder::CountedInNode
                } else {
                    RowOrder::SortedInNode
                }
            }
        }
    }

    /// Whether a tree's large nodes pick their non-zeros out of the data set's.
    pub fn shares_nonzeros(&self) -> bool {
        self.data.sparse_index.is_some()
            && !self.tries_every_feature()
            && self.params.max_leaf_nodes.is_none()
            && self.missing == MissingRule::Learned
    }

    /// Whether a bin can stand for its rows.
    #[inline(always)]
    pub fn has_bins(&self) -> bool {
        self.sum_kind != SumKind::Medians
    }

    /// Whether a node hands its quantized rows and its histogram down to its children. That pays where
    /// adding up the rows is most of a search.
    #[inline(always)]
    pub fn children_inherit(&self) -> bool {
        matches!(self.sum_kind, SumKind::Classes | SumKind::Moments { .. }) && !self.defers_gains
    }

    #[inline(always)]
    pub fn tries_every_feature(&self) -> bool {
        self.params.max_features >= self.data.n_features()
    }

    /// 1 or -1 if the answer may only rise or fall with a feature, and otherwise 0.
    #[inline(always)]
    pub fn direction(&self, feature: u32) -> i8 {
        self.params.monotonic.get(feature as usize).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn constraints(&self, bounds: Bounds) -> SplitConstraints {
        constraints(self.params, self.total_weight, bounds)
    }

    #[inline(always)]
    pub fn batch_scorer<'s>(&'s self, space: &'s Workspace) -> Option<BatchScorer<'s>> {
        self.defers_gains.then(|| BatchScorer {
            criterion: self.criterion.batched(),
            columns: &self.data.columns,
            space: Some(space),
        })
    }
}

/// The constraints on a node within these bounds, in a tree of this weight.
#[inline(always)]
pub fn constraints(params: &Params, total_weight: f64, bounds: Bounds) -> SplitConstraints {
    // A leaf that has exactly the least weight must not lose it to rounding.
    let min_weight = params.min_weight_fraction_leaf * total_weight * (1.0 - TIE);
    SplitConstraints { min_count: params.min_samples_leaf as f64, min_weight, direction: 0.0, bounds }
}
