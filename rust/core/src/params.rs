//! What kind of tree to grow.

use crate::data::{Options, Targets};
use crate::error::ensure;
use crate::grow::{Interactions, SplitSelector, StoppingRule};
use crate::stats::NodeValues;
use crate::tuning::SPARSE_INDEX_RATIO;
use crate::{GivenCut, GivenSplit, Objective, Result};

/// How categories split, where missing values go and how the winning feature is picked.
#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    /// Two-way splits, with a learned side for missing values.
    Cart,
    /// One branch for each level, missing included.
    Id3 {
        /// A split's gain must exceed this.
        min_gain: f64,
    },
    /// One branch for each level; rows with a missing value go down every branch in part.
    C45 {
        /// At least two branches weigh this much.
        min_weight: f64,
    },
}

/// A way to visit a node's rows in the order of a feature. All give the same tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    /// A histogram with a bin for each rank.
    Count,
    /// A list that is sorted once, and divided at each split.
    Presorted,
    /// A sort at each node.
    SortInNode,
}

/// Where a node lies in its tree.
#[derive(Clone, Copy, Default)]
pub struct NodePlace {
    /// The root's is 0.
    pub depth: usize,
    /// A hash of the branches that lead here, from which the node draws its randomness.
    pub path: u64,
}

impl NodePlace {
    pub(crate) fn child(self, branch: usize) -> Self {
        Self { depth: self.depth + 1, path: crate::random::derive(self.path, branch as u64) }
    }
}

/// How far a node looks beyond its greedy split. The default does not look.
#[derive(Clone, Copy, Default)]
pub struct Lookahead {
    /// The most splits to compare, the greedy one included.
    pub n_candidates: usize,
    /// The cost of a leaf, if the tree is going to be pruned by cost and complexity.
    pub ccp_alpha: f64,
}

/// How to grow a tree. The limits mean what scikit-learn's do.
#[derive(Clone)]
pub struct Params<'a> {
    /// The criterion.
    pub objective: Objective<'a>,
    /// The kind of tree.
    pub algorithm: Algorithm,
    /// The greatest depth of a leaf; the root's is 0.
    pub max_depth: usize,
    /// The fewest rows of a node that is split.
    pub min_samples_split: usize,
    /// The fewest rows of a leaf.
    pub min_samples_leaf: usize,
    /// A leaf's least share of the training weight.
    pub min_weight_fraction_leaf: f64,
    /// The least gain of a split, times its node's share of the training weight.
    pub min_impurity_decrease: f64,
    /// Each node tries this many features, drawn at random.
    pub max_features: usize,
    /// Grows best first, up to this many leaves.
    pub max_leaf_nodes: Option<usize>,
    /// Tries one random cut of each feature.
    pub random_cuts: bool,
    /// Scales what a two-way split of a feature with many levels pays for its search. Zero charges nothing.
    pub category_penalty: f64,
    /// For each feature, the share of that which it pays. Empty means all of it.
    pub penalty_shares: &'a [f64],
    /// For each feature, 1 or -1 if the answer may only rise or fall with it. Empty means neither.
    pub monotonic: Vec<i8>,
    /// Which features may meet on a path. `None` lets all.
    pub interactions: Option<Interactions<'a>>,
    /// The caller's own limits.
    pub stopping: Option<&'a dyn StoppingRule>,
    /// Picks each node's split, for a custom criterion that has [`crate::criterion::Capabilities::select`].
    pub selector: Option<&'a dyn SplitSelector>,
    /// The splits of the root and of one path below it. Free growth starts after the last.
    pub given: Vec<GivenSplit>,
    /// How many splits a node compares by the trees that would grow below them.
    pub lookahead: Lookahead,
    /// For the features and cuts that are drawn.
    pub seed: u64,
    /// Where the root lies, if the tree is to become part of a larger one.
    pub root: NodePlace,
    /// Uses this strategy wherever it applies, instead of the cheapest.
    pub strategy: Option<Strategy>,
}

impl<'a> Params<'a> {
    /// CART without limits.
    pub fn new(objective: Objective<'a>) -> Self {
        Self {
            objective,
            algorithm: Algorithm::Cart,
            max_depth: usize::MAX,
            min_samples_split: 2,
            min_samples_leaf: 1,
            min_weight_fraction_leaf: 0.0,
            min_impurity_decrease: 0.0,
            max_features: usize::MAX,
            max_leaf_nodes: None,
            random_cuts: false,
            category_penalty: 1.0,
            penalty_shares: &[],
            monotonic: Vec::new(),
            interactions: None,
            stopping: None,
            selector: None,
            given: Vec::new(),
            lookahead: Lookahead::default(),
            seed: 0,
            root: NodePlace::default(),
            strategy: None,
        }
    }

    /// The ranking that suits these trees, for numeric features without bins.
    pub fn ranking(&self, n_features: usize) -> Options {
        // Keeping a feature sorted costs a node about a twelfth of sorting it afresh.
        let presort = !self.random_cuts && self.max_features.saturating_mul(12) >= n_features;
        let has_sums = self.objective.node_values() != NodeValues::Medians;
        let row_major = self.random_cuts && has_sums && self.max_features.saturating_mul(8) >= n_features;
        let sparse_index = self.max_features.saturating_mul(SPARSE_INDEX_RATIO) <= n_features;
        let mut options = Options {
            presort,
            row_major,
            sparse_index,
            distinct_values: self.is_c45(),
            ..Options::default()
        };
        for split in &self.given {
            if let GivenCut::Threshold { value, .. } = split.cut {
                options.bin_edges.entry(split.feature as usize).or_default().push(value);
            }
        }
        options
    }

    fn is_c45(&self) -> bool {
        matches!(self.algorithm, Algorithm::C45 { .. })
    }

    /// Whether growth calls code that must stay on the caller's thread.
    pub(crate) fn is_serial(&self) -> bool {
        self.stopping.is_some() || self.selector.is_some() || !self.objective.is_parallel()
    }

    pub(crate) fn check(&self, targets: &Targets, n_features: usize) -> Result<()> {
        let outputs = targets.n_classes.len();
        match self.objective.node_values() {
            NodeValues::Classes => {
                ensure!(outputs > 0 && targets.n_values == 0, "this criterion is for classification");
            }
            NodeValues::Means { .. } | NodeValues::Medians => {
                ensure!(outputs == 0, "this criterion is for regression");
            }
            NodeValues::Custom => {}
        }
        if self.algorithm != Algorithm::Cart {
            ensure!(outputs == 1 || !self.is_c45(), "C4.5 needs a single column of classes");
            ensure!(self.max_leaf_nodes.is_none(), "max_leaf_nodes needs two-way splits");
        }
        if !self.monotonic.is_empty() {
            ensure!(self.algorithm == Algorithm::Cart, "monotonic_cst needs two-way splits of whole rows");
            ensure!(self.monotonic.len() == n_features, "monotonic_cst needs one entry for each feature");
        }
        if let Some(interactions) = self.interactions {
            let is_greedy_cart = self.algorithm == Algorithm::Cart && self.lookahead.n_candidates == 0;
            ensure!(is_greedy_cart, "interaction_cst needs greedy two-way splits");
            ensure!(interactions.is_valid(n_features), "interaction_cst needs sorted groups of features");
        }
        if self.lookahead.n_candidates > 0 {
            let is_greedy_cart = self.algorithm == Algorithm::Cart && !self.random_cuts;
            ensure!(
                is_greedy_cart && self.max_features >= n_features && self.max_leaf_nodes.is_none(),
                "lookahead needs the best two-way split of every feature, and no max_leaf_nodes"
            );
            ensure!(self.objective.has_impurity(), "lookahead needs a criterion that has an impurity");
        }
        ensure!(
            self.given.iter().all(|split| (split.feature as usize) < n_features),
            "a given split names no feature"
        );
        ensure!(
            self.min_samples_leaf > 0 && self.max_features > 0,
            "min_samples_leaf and max_features start at 1"
        );
        Ok(())
    }
}
