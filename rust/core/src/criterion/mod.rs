//! How a node and a split are scored from sums of row statistics.

mod builtin;
mod envelope;

pub(crate) use builtin::{Builtin, x_log2_x};
pub(crate) use envelope::Envelope;

use crate::{Result, memory};

#[derive(Clone, Copy)]
pub enum Objective<'a> {
    Gini,
    Entropy,
    /// Entropy picks each feature's cut; the ratio picks among features of at least average gain.
    GainRatio,
    /// `l2` is added to each node's weight, which shrinks values and gains as in Newton boosting.
    SquaredError {
        l2: f64,
    },
    AbsoluteError,
    Poisson,
    Custom(&'a dyn Criterion),
}

impl Objective<'_> {
    pub(crate) fn is_for_classes(&self) -> bool {
        matches!(self, Self::Gini | Self::Entropy | Self::GainRatio)
    }
}

/// The sums of a batch of nodes, none of them empty.
pub struct Batch {
    /// Column-major: all of the first statistic, then all of the second.
    pub sums: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Batch {
    pub fn from_rows(sums: &[f64], weights: Vec<f64>) -> Result<Self> {
        let (len, width) = (weights.len(), sums.len() / weights.len());
        let sums = memory::collected((0..sums.len()).map(|at| sums[at % len * width + at / len]))?;
        Ok(Self { sums, weights })
    }

    pub fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.sums.chunks_exact(self.weights.len())
    }
}

/// Which of its methods a [`Criterion`] defines, and what it promises.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub impurity: bool,
    pub gain: bool,
    pub select: bool,
    /// The impurity is a concave function of the class shares alone.
    pub concave: bool,
    /// Any thread may call it.
    pub parallel: bool,
}

/// A criterion over sums of row statistics. Only methods named in its [`Traits`] are called, and
/// each returns one number for each node of the batch.
pub trait Criterion: Sync {
    fn traits(&self) -> Traits;

    /// Impurity per unit of weight.
    fn impurity(&self, _nodes: Batch) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The score of splitting `parents` into `children`, per unit of weight. `-inf` is a veto.
    fn gain(&self, _parents: Batch, _children: Vec<Batch>) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The index of the winner among the features' best splits.
    fn select(&self, _gains: &[f64], _child_weights: &[Vec<f64>]) -> Result<usize> {
        Ok(0)
    }

    /// Each node's answer, row-major. The default is each sum over the node's weight.
    fn values(&self, nodes: Batch) -> Result<Vec<f64>> {
        let (len, width) = (nodes.weights.len(), nodes.columns().len());
        memory::collected(
            (0..len * width).map(|at| nodes.sums[at % width * len + at / width] / nodes.weights[at / width]),
        )
    }
}

/// [`Criterion::impurity`], checked for length.
pub(crate) fn impurities(criterion: &dyn Criterion, nodes: Batch) -> Result<Vec<f64>> {
    let len = nodes.weights.len();
    one_each(criterion.impurity(nodes)?, len)
}

/// [`Criterion::gain`], checked for length.
pub(crate) fn gains(criterion: &dyn Criterion, parents: Batch, children: Vec<Batch>) -> Result<Vec<f64>> {
    let len = parents.weights.len();
    one_each(criterion.gain(parents, children)?, len)
}

fn one_each(scores: Vec<f64>, len: usize) -> Result<Vec<f64>> {
    crate::error::ensure!(scores.len() == len, "the criterion gave {} scores for {len} nodes", scores.len());
    Ok(scores)
}
