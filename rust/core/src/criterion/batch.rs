//! Criteria that score many nodes in one call.

use crate::error::ensure;
use crate::{Result, Simd, memory};

/// The sums of a batch of nodes, none of them empty.
pub struct Batch {
    /// Column-major: all of the first statistic, then all of the second.
    pub sums: Vec<f64>,
    /// Each node's weight.
    pub weights: Vec<f64>,
}

impl Batch {
    /// From sums that are given node by node.
    pub fn from_rows(sums: &[f64], weights: Vec<f64>) -> Result<Self> {
        let len = weights.len();
        let width = sums.len() / len;
        let sums = memory::collected((0..sums.len()).map(|at| sums[at % len * width + at / len]))?;
        Ok(Self { sums, weights })
    }

    /// Each statistic's sums.
    pub fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.sums.chunks_exact(self.weights.len())
    }

    /// For each node, `term(sum / weight)` added over its sums and divided by the number of outputs.
    #[inline(always)]
    pub(super) fn mean_of_terms(&self, n_outputs: usize, term: impl Fn(f64) -> f64) -> Result<Vec<f64>> {
        let mut means: Vec<f64> = memory::zeroed(self.weights.len())?;
        let share = 1.0 / n_outputs as f64;
        Simd::best().vectorize(
            #[inline(always)]
            || {
                for sums in self.columns() {
                    for (mean, (sum, weight)) in means.iter_mut().zip(sums.iter().zip(&self.weights)) {
                        *mean += share * term(sum / weight);
                    }
                }
            },
        );
        Ok(means)
    }
}

/// What each split of a batch tests.
#[derive(Default)]
pub struct BatchTests {
    /// The feature.
    pub features: Vec<i64>,
    /// The midpoint that the cut lies at; infinity if it parts known from missing, and NaN for levels.
    pub thresholds: Vec<f64>,
}

/// Which of its methods a [`BatchCriterion`] defines, and what it promises.
#[derive(Clone, Copy, Default)]
pub struct Capabilities {
    /// It defines [`BatchCriterion::impurity`].
    pub impurity: bool,
    /// It defines [`BatchCriterion::gain`].
    pub gain: bool,
    /// Its gain needs [`BatchTests`]. Otherwise they are empty.
    pub tests: bool,
    /// It defines [`BatchCriterion::level_keys`].
    pub level_keys: bool,
    /// It defines [`BatchCriterion::select`], or leaves that to a [`crate::grow::SplitSelector`].
    pub select: bool,
    /// The impurity is a concave function of the class shares alone.
    pub concave: bool,
    /// Any thread may call it.
    pub parallel: bool,
}

/// A criterion over sums of row statistics. Only methods named in its [`Capabilities`] are called, and
/// each returns one number for each node of the batch.
pub trait BatchCriterion: Sync {
    /// By default, an impurity that any thread may call.
    fn capabilities(&self) -> Capabilities {
        Capabilities { impurity: true, parallel: true, ..Capabilities::default() }
    }

    /// Impurity per unit of weight.
    fn impurity(&self, _nodes: Batch) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The score of splitting `parents` into `children`, per unit of weight. `-inf` is a veto.
    fn gain(&self, _parents: Batch, _children: Vec<Batch>, _tests: BatchTests) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The index of the winner among the features' best splits, or `None` for a leaf.
    fn select(&self, _gains: &[f64], _child_weights: &[Vec<f64>]) -> Result<Option<usize>> {
        Ok(Some(0))
    }

    /// More numbers by which to order a feature's levels, besides the means of their statistics: all of the
    /// first kind, then all of the second.
    fn level_keys(&self, _levels: Batch) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// Each node's answer, row-major. The default is each sum over the node's weight.
    fn values(&self, nodes: Batch) -> Result<Vec<f64>> {
        let len = nodes.weights.len();
        let width = nodes.columns().len();
        memory::collected(
            (0..len * width).map(|at| nodes.sums[at % width * len + at / width] / nodes.weights[at / width]),
        )
    }
}

/// [`BatchCriterion::impurity`], checked for length.
pub(crate) fn impurities(criterion: &dyn BatchCriterion, nodes: Batch) -> Result<Vec<f64>> {
    let len = nodes.weights.len();
    one_each(criterion.impurity(nodes)?, len)
}

/// [`BatchCriterion::gain`], checked for length.
pub(crate) fn gains(
    criterion: &dyn BatchCriterion,
    parents: Batch,
    children: Vec<Batch>,
    tests: BatchTests,
) -> Result<Vec<f64>> {
    let len = parents.weights.len();
    one_each(criterion.gain(parents, children, tests)?, len)
}

fn one_each(scores: Vec<f64>, len: usize) -> Result<Vec<f64>> {
    ensure!(scores.len() == len, "the criterion gave {} scores for {len} nodes", scores.len());
    Ok(scores)
}
