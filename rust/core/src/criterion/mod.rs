//! How nodes and splits are scored from their sums. Each criterion has a file.
//!
//! Callers name one by an [`Objective`], or bring their own as a [`BatchCriterion`].

mod absolute_error;
mod batch;
mod concave_bounds;
mod custom;
mod entropy;
mod gini;
mod many_classes;
mod mean;
mod poisson;
mod squared_error;
#[cfg(test)]
mod tests;
mod two_classes;

pub use batch::{Batch, BatchCriterion, BatchTests, Capabilities};
pub(crate) use batch::{gains, impurities};
pub(crate) use entropy::x_log2_x;

use crate::scan::lanes::{LaneTable, SmallTargets};
use crate::scan::prefixes::Deferred;
use crate::scan::{Scanner, ScannerOf, Score, TIE};
use crate::stats::{Accumulator, AnyReader, MedianSides, NodeStats, NodeValues, SumKind, SumReader, Sums};
use crate::tree::Node;
use crate::workspace::Workspace;
use crate::{Result, Simd, Targets};

/// What growth tries to lower.
#[derive(Clone, Copy)]
pub enum Objective<'a> {
    /// The chance that two rows drawn from a node differ in class.
    Gini,
    /// The entropy of the classes, in bits.
    Entropy,
    /// Entropy picks each feature's cut; the ratio picks among features of at least average gain.
    GainRatio,
    /// The variance.
    SquaredError {
        /// Is added to each node's weight, which shrinks values and gains as in Newton boosting.
        l2: f64,
    },
    /// The mean distance from the median.
    AbsoluteError,
    /// Half the mean Poisson deviance.
    Poisson,
    /// The caller's own.
    Custom(&'a dyn BatchCriterion),
}

/// What a criterion is told about the tree that it will grow.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub targets: &'a Targets,
    pub n_rows: usize,
    /// Whether anything but the weights asks for the size of a side.
    pub needs_counts: bool,
    /// Whether a cut that cannot be its feature's best may go unscored.
    pub may_skip_cuts: bool,
}

impl<'a> Objective<'a> {
    pub(crate) fn criterion(self, setup: Setup) -> Result<Box<dyn Criterion + 'a>> {
        Ok(match self {
            Self::Gini => Box::new(gini::Gini::new(setup)),
            Self::Entropy => Box::new(entropy::Entropy::new(setup, Selection::Gain)),
            Self::GainRatio => Box::new(entropy::Entropy::new(setup, Selection::GainRatio)),
            Self::SquaredError { l2 } => Box::new(squared_error::SquaredError::new(setup, l2)),
            Self::AbsoluteError => Box::new(absolute_error::AbsoluteError),
            Self::Poisson => Box::new(poisson::Poisson::new(setup)?),
            Self::Custom(custom) => Box::new(custom::Custom::new(custom, setup)?),
        })
    }

    pub(crate) fn node_values(self) -> NodeValues {
        match self {
            Self::Gini | Self::Entropy | Self::GainRatio => NodeValues::Classes,
            Self::SquaredError { l2 } => NodeValues::Means { centred: l2 == 0.0 },
            Self::Poisson => NodeValues::Means { centred: false },
            Self::AbsoluteError => NodeValues::Medians,
            Self::Custom(_) => NodeValues::Custom,
        }
    }

    /// The same objective for weights that have been divided by `unit`.
    pub(crate) fn in_unit_of_weight(self, unit: f64) -> Self {
        if let Self::SquaredError { l2 } = self { Self::SquaredError { l2: l2 / unit } } else { self }
    }

    pub(crate) fn has_impurity(self) -> bool {
        if let Self::Custom(custom) = self { custom.capabilities().impurity } else { true }
    }

    /// Whether any thread may score by it.
    pub(crate) fn is_parallel(self) -> bool {
        if let Self::Custom(custom) = self { custom.capabilities().parallel } else { true }
    }
}

/// How a node's split is picked among its features' best.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Selection {
    Gain,
    GainRatio,
    /// By [`BatchCriterion::select`].
    Custom,
}

/// The scale of the gains at one node.
pub(crate) struct GainScale {
    /// No split can gain more.
    pub max_gain: f64,
    /// Gains that are closer are tied.
    pub tolerance: f64,
}

impl GainScale {
    /// For a node of this impurity times weight, whose gains can be off by `rounding`.
    fn new(cost: f64, rounding: f64) -> Self {
        Self { max_gain: cost, tolerance: TIE * cost + rounding }
    }
}

/// The relative rounding of a gain that is a difference of large terms.
const ROUNDING: f64 = 1e-14;

/// A criterion as the engine uses it, for one tree.
pub(crate) trait Criterion: Sync {
    /// The sums that its scans need.
    fn sum_kind(&self) -> SumKind;

    /// Hands `work` the fastest scanner that suits the node.
    fn with_scanner(&self, input: ScanInput, work: ScanWork) -> Result<()>;

    /// The same scores for many nodes at once.
    fn batched(&self) -> &dyn BatchCriterion;

    /// Whether its scanners leave the gains to [`Self::batched`].
    fn defers_gains(&self) -> bool;

    /// `answers` are the node's class weights, means or medians, and `weight` is that of its search.
    fn gain_scale(&self, node: &Node, answers: &[f64], weight: f64) -> GainScale;

    /// Whether a gain is the sum of squares that the split explains, and a node's cost its whole sum of squares.
    fn gain_is_sum_of_squares(&self) -> bool {
        false
    }

    /// Whether it defines [`Self::score_lanes`].
    fn scores_lanes(&self) -> bool {
        false
    }

    /// Calls [`SmallTargets::fill`] with its own gain.
    fn score_lanes(&self, _rows: &SmallTargets, _table: LaneTable) {}

    /// Whether the best subset of levels is a prefix of their order by one of `n_statistics` statistics.
    fn best_subset_is_prefix(&self, _n_statistics: usize) -> bool {
        false
    }

    /// Whether its sums are class weights, of which those that are zero at a node play no part there.
    fn has_class_sums(&self) -> bool {
        false
    }

    /// Whether it rules out some cuts, as a limit on leaves does.
    fn rules_out_cuts(&self) -> bool {
        false
    }

    fn selection(&self) -> Selection {
        Selection::Gain
    }

    /// The impurity of a node with these class weights.
    fn class_impurity(&self, _class_weights: &[f64], _weight: f64) -> f64 {
        f64::NAN
    }

    /// A row's loss, given its value and its node's answer. `None` means the squared error.
    fn row_loss(&self) -> Option<fn(f64, f64) -> f64> {
        None
    }

    /// What is added to a node's weight when it answers with a mean.
    fn l2(&self) -> f64 {
        0.0
    }
}

pub(crate) type ScanWork<'a> = &'a mut dyn FnMut(&mut dyn Scanner) -> Result<()>;

/// Memory that scanners reuse from node to node.
#[derive(Default)]
pub(crate) struct ScanBuffers {
    sums: Vec<f64>,
    medians: Vec<MedianSides>,
}

/// What a scanner is made from.
pub(crate) struct ScanInput<'a> {
    pub space: &'a Workspace<'a>,
    pub node: &'a NodeStats,
    pub reader: AnyReader<'a>,
    pub buffers: &'a mut ScanBuffers,
    pub simd: Simd,
}

#[inline(always)]
fn scan<S: Accumulator>(sums: S, score: impl Score<S>, simd: Simd, work: ScanWork) -> Result<()> {
    work(&mut ScannerOf { sums, score, simd })
}

/// Serves any criterion, by leaving every gain to its batches.
fn scan_deferred(input: ScanInput, work: ScanWork) -> Result<()> {
    scan(
        Sums::new(SumReader::new(input.space), input.node, &mut input.buffers.sums)?,
        Deferred,
        input.simd,
        work,
    )
}
