//! What is decided once for a whole tree.

use super::charge::FREE_LEVELS;
use super::contest::Mode;
use super::frame::DECISIVE_WEIGHT;
use crate::criterion::{Builtin, Criterion, Envelope, x_log2_x};
use crate::data::{Column, Ranks, has_few_ranks};
use crate::{Algorithm, Dataset, Objective, Params, Result, Runtime, Sample, Strategy};

#[derive(Clone, Copy, PartialEq)]
pub enum Walk {
    /// The feature's first bin in a node's histograms.
    Count {
        first_bin: usize,
    },
    /// The feature's place among the workspace's sorted lists.
    Presorted {
        list: usize,
    },
    /// The feature's place among those of the data set's panels.
    Panel {
        place: usize,
    },
    SortInNode,
    Sparse,
}

pub struct Plan<'a> {
    pub data: &'a Dataset,
    pub params: &'a Params<'a>,
    pub runtime: &'a Runtime<'a>,
    pub mode: Mode,
    pub walks: Vec<Walk>,
    /// The features that are counted, and the bins that they have together.
    pub counted: Vec<u32>,
    pub n_bins: usize,
    pub presorted: Vec<u32>,
    pub n_sorted_in_node: usize,
    pub builtin: Builtin,
    /// Whether one of the single-output sweeps applies, with no batches.
    pub direct: bool,
    /// `n log2 n` for the smaller whole numbers.
    pub n_log_n: Vec<f64>,
    pub envelope: Option<Envelope>,
    /// The features that pay for their search.
    pub charged: Vec<u32>,
    /// The rows that the tree is grown on, and their weight.
    pub n_rows: usize,
    pub total_weight: f64,
    /// Whether the search may have to cap some weights.
    pub has_extreme_weights: bool,
    /// Whether growth reports the rows in the order of their leaves.
    pub keeps_order: bool,
}

impl<'a> Plan<'a> {
    pub fn new(
        data: &'a Dataset,
        orders: &[Vec<u32>],
        sample: &Sample,
        rows: &[u32],
        params: &'a Params<'a>,
        runtime: &'a Runtime<'a>,
    ) -> Result<Self> {
        let (mut counted, mut presorted, mut n_bins) = (Vec::new(), Vec::new(), 0);
        let mut walk = |feature: usize| {
            if params.random_cuts
                && params.strategy.is_none()
                && let Ok(place) = data.panels.features.binary_search(&(feature as u32))
            {
                return Walk::Panel { place };
            }
            let n_ranks = data.columns[feature].n_ranks;
            let cheapest = if has_few_ranks(n_ranks, data.n_rows) {
                Strategy::Count
            } else if orders[feature].is_empty() || params.random_cuts {
                Strategy::SortInNode
            } else {
                Strategy::Presorted
            };
            match (params.strategy.unwrap_or(cheapest), &data.ranks[feature]) {
                (_, Ranks::Sparse { .. }) => Walk::Sparse,
                (Strategy::Count, Ranks::U8(_) | Ranks::U16(_)) => {
                    counted.push(feature as u32);
                    n_bins += n_ranks;
                    Walk::Count { first_bin: n_bins - n_ranks }
                }
                (Strategy::Presorted, _) => {
                    presorted.push(feature as u32);
                    Walk::Presorted { list: presorted.len() - 1 }
                }
                _ => Walk::SortInNode,
            }
        };
        let walks = crate::memory::collected((0..data.n_features()).map(&mut walk))?;
        let outputs = sample.n_classes.len().max(sample.n_values);
        let (mut n_log_n, mut envelope, mut mode) = (Vec::new(), None, Mode::Overall);
        match params.objective {
            Objective::Entropy | Objective::GainRatio => {
                n_log_n.extend((0..=data.n_rows.min(crate::tuning::LOG_TABLE)).map(|n| x_log2_x(n as f64)));
            }
            Objective::Custom(custom) => {
                let traits = custom.traits();
                let plain_classes = sample.n_classes == [2] && sample.n_values == 0;
                if traits.concave && !traits.gain && plain_classes && !params.is_c45() {
                    envelope = Some(Envelope::new(custom)?);
                }
                mode = if traits.select { Mode::EachFeature } else { mode };
            }
            _ => {}
        }
        if matches!(params.objective, Objective::GainRatio) {
            mode = if params.is_c45() { Mode::C45 } else { Mode::EachFeature };
        }
        let direct = outputs == 1
            && (params.objective.is_for_classes()
                || matches!(params.objective, Objective::SquaredError { .. } | Objective::Poisson));
        let builtin = Builtin::new(params.objective, outputs);
        let (n_rows, total_weight) = (
            rows.len(),
            match &sample.weights {
                Some(weights) => rows.iter().map(|&row| weights[row as usize]).sum(),
                None => rows.len() as f64,
            },
        );
        // Least weights of leaves, and C4.5 throughout, need the true weights.
        let may_cap = params.min_weight_fraction_leaf == 0.0 && !params.is_c45();
        let is_slight = |&row: &u32| sample.weight(row as usize) * DECISIVE_WEIGHT < total_weight;
        let is_charged = |&feature: &u32| penalty_of(params, &data.columns[feature as usize]) > 0.0;
        Ok(Self {
            charged: (0..data.n_features() as u32).filter(is_charged).collect(),
            has_extreme_weights: may_cap && sample.weights.is_some() && rows.iter().any(is_slight),
            n_rows,
            data,
            params,
            runtime,
            mode,
            n_sorted_in_node: walks.iter().filter(|walk| **walk == Walk::SortInNode).count(),
            walks,
            counted,
            n_bins,
            presorted,
            builtin,
            direct,
            n_log_n,
            envelope,
            total_weight,
            keeps_order: false,
        })
    }

    /// Keeps each feature's best split, or every split, instead of only the winner.
    pub fn list_splits(&mut self, every_cut: bool) {
        self.mode = if every_cut { Mode::EveryCut } else { Mode::EachFeature };
        self.envelope = None;
    }

    pub fn custom(&self) -> Option<&'a dyn Criterion> {
        if let Objective::Custom(custom) = self.params.objective { Some(custom) } else { None }
    }

    pub fn criterion(&self) -> &dyn Criterion {
        self.custom().unwrap_or(&self.builtin)
    }

    pub fn min_weight_leaf(&self) -> f64 {
        // A leaf that has exactly the least weight must not lose it to rounding.
        self.params.min_weight_fraction_leaf * self.total_weight * (1.0 - super::TIE)
    }

    pub fn uses_c45_filter(&self) -> bool {
        self.mode == Mode::C45
    }

    pub fn tries_every_feature(&self) -> bool {
        self.params.max_features >= self.data.n_features()
    }
}

/// The multiple of the usual charge that a feature pays.
pub fn penalty_of(params: &Params, column: &Column) -> f64 {
    let has_many_levels = column.n_levels.is_some_and(|n_levels| n_levels > FREE_LEVELS);
    if has_many_levels && params.algorithm == Algorithm::Cart { params.category_penalty } else { 0.0 }
}
