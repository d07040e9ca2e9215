//! What kind of tree to grow.

use crate::data::{Options, Sample};
use crate::error::ensure;
use crate::grow::StoppingRule;
use crate::{Objective, Result};

/// C4.5 takes weights and scores that are closer than this as equal.
pub(crate) const C45_EPSILON: f64 = 1e-6;

/// How categories split, where missing values go and how the winning feature is picked.
#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    /// Two-way splits, with a learned side for missing values.
    Cart,
    /// One branch for each level, missing included. A split's gain must exceed `min_gain`.
    Id3 { min_gain: f64 },
    /// One branch for each level; rows with a missing value go down every branch in part.
    /// At least two branches weigh `min_weight`.
    C45 { min_weight: f64 },
}

/// A way to visit a node's rows in the order of a feature. All give the same tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    Count,
    Presorted,
    SortInNode,
}

#[derive(Clone)]
pub struct Params<'a> {
    pub objective: Objective<'a>,
    pub algorithm: Algorithm,
    pub max_depth: usize,
    pub min_samples_split: usize,
    pub min_samples_leaf: usize,
    pub min_weight_fraction_leaf: f64,
    pub min_impurity_decrease: f64,
    /// Each node tries this many features, drawn at random.
    pub max_features: usize,
    /// Grows best first, up to this many leaves.
    pub max_leaf_nodes: Option<usize>,
    /// Tries one random cut of each feature.
    pub random_cuts: bool,
    /// Scales what a two-way split of a feature with many levels pays for its search. Zero charges nothing.
    pub category_penalty: f64,
    /// For each feature, 1 or -1 if the answer may only rise or fall with it. Empty means neither.
    pub monotonic: Vec<i8>,
    pub stopping: Option<&'a dyn StoppingRule>,
    pub seed: u64,
    /// The depth and path of the root, where the tree is to become part of a larger one.
    pub origin: (usize, u64),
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
            monotonic: Vec::new(),
            stopping: None,
            seed: 0,
            origin: (0, 0),
            strategy: None,
        }
    }

    /// The ranking that suits these trees, for numeric features without bins.
    pub fn ranking(&self, n_features: usize) -> Options {
        // Keeping a feature sorted costs a node about a twelfth of sorting it afresh.
        let presort = !self.random_cuts && self.max_features.saturating_mul(12) >= n_features;
        let has_sums = !matches!(self.objective, Objective::AbsoluteError);
        let panels = self.random_cuts && has_sums && self.max_features.saturating_mul(8) >= n_features;
        Options { presort, panels, distinct_values: self.is_c45(), ..Options::default() }
    }

    pub(crate) fn is_c45(&self) -> bool {
        matches!(self.algorithm, Algorithm::C45 { .. })
    }

    /// Whether growth calls code that must stay on the caller's thread.
    pub(crate) fn is_serial(&self) -> bool {
        self.stopping.is_some()
            || matches!(self.objective, Objective::Custom(custom) if !custom.traits().parallel)
    }

    pub(crate) fn check(&self, sample: &Sample, n_features: usize) -> Result<()> {
        let (outputs, custom) = (sample.n_classes.len(), matches!(self.objective, Objective::Custom(_)));
        if self.objective.is_for_classes() {
            ensure!(outputs > 0 && sample.n_values == 0, "this criterion is for classification");
        } else {
            ensure!(custom || outputs == 0, "this criterion is for regression");
        }
        if self.algorithm != Algorithm::Cart {
            ensure!(outputs == 1 || !self.is_c45(), "C4.5 needs a single column of classes");
            ensure!(self.max_leaf_nodes.is_none(), "max_leaf_nodes needs two-way splits");
        }
        if !self.monotonic.is_empty() {
            ensure!(self.monotonic.len() == n_features, "monotonic_cst needs one entry for each feature");
        }
        ensure!(
            self.min_samples_leaf > 0 && self.max_features > 0,
            "min_samples_leaf and max_features start at 1"
        );
        Ok(())
    }
}
