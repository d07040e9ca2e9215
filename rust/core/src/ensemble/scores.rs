//! Every row's target, raw scores and derivatives while a model is boosted.

use super::loss::{GradientPair, Loss, LossBatch};
use crate::error::ensure;
use crate::simd::{largest_magnitude, staged};
use crate::stats::WeightedValue;
use crate::tree::TreeArrays;
use crate::{Result, Runtime, Targets, Tree, memory};

/// Rows that a loss evaluates in one call.
const BATCH_ROWS: usize = 8192;

/// The rows of a boosted model, after the stages so far.
pub struct RawScores {
    pub(super) y: Vec<f64>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) n_scores: usize,
    pub(super) raw: Vec<f64>,
    pub(super) gradients: Vec<GradientPair>,
    losses: Vec<f64>,
    /// Whether [`Loss::evaluate`] and [`Loss::differentiate`] have seen the raw scores.
    is_evaluated: bool,
    is_differentiated: bool,
}

impl RawScores {
    pub(super) fn new(truth: &Targets, raw: Vec<f64>, n_scores: usize) -> Result<Self> {
        let y = if truth.labels.is_empty() {
            memory::copied(&truth.values)?
        } else {
            memory::collected(truth.labels.iter().map(|&label| label.into()))?
        };
        truth.check(y.len())?;
        ensure!(
            n_scores > 0 && raw.len() == y.len() * n_scores,
            "there must be {n_scores} starting scores for each row"
        );
        Ok(Self {
            weights: truth.weights.as_deref().map(memory::copied).transpose()?,
            gradients: memory::zeroed(raw.len())?,
            losses: memory::zeroed(y.len())?,
            y,
            n_scores,
            raw,
            is_evaluated: false,
            is_differentiated: false,
        })
    }

    pub(super) fn n_rows(&self) -> usize {
        self.y.len()
    }

    #[inline(always)]
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// By how much a row's target lies above its only score.
    pub(super) fn error(&self, row: usize) -> WeightedValue {
        WeightedValue { value: self.y[row] - self.raw[row], weight: self.weight(row) }
    }

    /// The greatest distance between a row's target and its only score.
    pub(super) fn largest_error(&self) -> f64 {
        largest_magnitude(self.y.iter().zip(&self.raw).map(|(y, raw)| y - raw))
    }

    /// Refuses a stage or a matrix of another shape.
    pub(super) fn check_stage(&self, trees: &[&Tree], n_rows: usize) -> Result<()> {
        let fits = trees.len() == self.n_scores && trees.iter().all(|tree| tree.width == 1);
        ensure!(fits && n_rows == self.n_rows(), "the stage does not match the scores");
        Ok(())
    }

    /// Adds a multiple of each row's leaf to one of its scores.
    pub(super) fn add_tree(&mut self, tree: &Tree, leaves: &[i64], score: usize, rate: f64) {
        for (raw, &leaf) in self.raw.chunks_exact_mut(self.n_scores).zip(leaves) {
            raw[score] += rate * tree.values[leaf as usize];
        }
        self.is_evaluated = false;
        self.is_differentiated = false;
    }

    /// Lets the loss adapt to these rows.
    pub(super) fn start_stage(&mut self, loss: &mut dyn Loss, rows: &[u32]) -> Result<()> {
        self.is_evaluated &= !loss.start_stage(self, rows)?;
        Ok(())
    }

    /// Brings the losses and the derivatives up to date with the raw scores.
    pub(super) fn differentiate(&mut self, loss: &dyn Loss, runtime: &Runtime) -> Result<()> {
        self.evaluate(loss, runtime)?;
        if !self.is_differentiated {
            loss.differentiate(&self.raw, &mut self.gradients)?;
            self.is_differentiated = true;
        }
        Ok(())
    }

    /// Brings the losses up to date with the raw scores.
    pub(super) fn evaluate(&mut self, loss: &dyn Loss, runtime: &Runtime) -> Result<()> {
        if self.is_evaluated {
            return Ok(());
        }
        let batch_rows = if loss.is_parallel() { BATCH_ROWS } else { self.n_rows().max(1) };
        let batch_scores = batch_rows * self.n_scores;
        let of_scores = self.raw.chunks(batch_scores).zip(self.gradients.chunks_mut(batch_scores));
        let of_rows = self.y.chunks(batch_rows).zip(self.losses.chunks_mut(batch_rows));
        let batches = of_scores.zip(of_rows).map(|((raw, gradients), (y, losses))| LossBatch {
            y,
            raw,
            gradients,
            losses,
            simd: runtime.simd,
        });
        runtime.for_each_if(true, batches.collect(), &|batch: LossBatch| {
            ensure!(
                batch.raw.iter().fold(true, |all, raw| all & raw.is_finite()),
                "the scores are no longer finite; lower learning_rate"
            );
            loss.evaluate(batch)
        })?;
        self.is_evaluated = true;
        Ok(())
    }

    /// The weighted mean loss of these rows.
    pub(super) fn mean_loss(&self, rows: &[u32]) -> f64 {
        if self.weights.is_none() && rows.len() == self.n_rows() {
            return self.losses.chunks(64).map(|losses| losses.iter().sum::<f64>()).sum::<f64>()
                / rows.len() as f64;
        }
        let (mut loss, mut weight) = (0.0, 0.0);
        for row in rows.iter().map(|&row| row as usize).filter(|&row| row < self.n_rows()) {
            loss += self.weight(row) * self.losses[row];
            weight += self.weight(row);
        }
        loss / weight
    }
}

/// The rows that one tree was fitted to, and their leaves.
#[derive(Clone, Copy)]
pub struct TreeRows<'a> {
    pub(super) scores: &'a RawScores,
    /// Which of a row's raw scores the tree adds to.
    pub(super) score: usize,
    pub(super) rows: &'a [u32],
    /// For every row, fitted to or not.
    pub(super) leaves: &'a [i64],
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct LeafSums {
    residuals: f64,
    hessians: f64,
}

impl TreeRows<'_> {
    #[inline(always)]
    pub(super) fn leaf(self, row: usize) -> usize {
        self.leaves[row] as usize
    }

    #[inline(always)]
    pub(super) fn gradient(self, row: usize) -> GradientPair {
        self.scores.gradients[row * self.scores.n_scores + self.score]
    }

    /// Gives each leaf this multiple of its Newton step.
    pub fn set_newton_steps(self, tree: &mut TreeArrays, factor: f64) -> Result<()> {
        let mut sums: Vec<LeafSums> = memory::zeroed(tree.nodes.len())?;
        let read = |row: u32| {
            (self.leaf(row as usize), self.scores.weight(row as usize), self.gradient(row as usize))
        };
        staged(self.rows, read, |(leaf, weight, gradient)| {
            sums[leaf].residuals += weight * gradient.residual;
            sums[leaf].hessians += weight * gradient.hessian;
        });
        for ((value, sums), node) in tree.values.iter_mut().zip(sums).zip(&tree.nodes) {
            *value = factor * sums.residuals / sums.hessians.max(1e-150 * node.weight).max(f64::MIN_POSITIVE);
        }
        Ok(())
    }

    /// Gives each leaf the step that `step` makes of its rows' errors.
    pub(super) fn set_steps_from_errors(
        self,
        tree: &mut TreeArrays,
        step: impl Fn(&mut [WeightedValue]) -> f64,
    ) -> Result<()> {
        let mut errors = memory::collected(tree.nodes.iter().map(|_| Vec::new()))?;
        for &row in self.rows {
            memory::push(&mut errors[self.leaf(row as usize)], self.scores.error(row as usize))?;
        }
        for (value, errors) in
            tree.values.iter_mut().zip(&mut errors).filter(|(_, errors)| !errors.is_empty())
        {
            *value = step(errors);
        }
        Ok(())
    }
}
