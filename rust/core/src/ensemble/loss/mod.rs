//! The losses that boosting minimises. Each has a file.

mod binomial;
mod exponential;
mod gamma;
mod huber;
mod link;
mod log_odds_steps;
mod multinomial;
mod poisson;
mod quantile;
mod squared;
#[cfg(test)]
mod tests;

pub use binomial::Binomial;
pub use exponential::Exponential;
pub use gamma::Gamma;
pub use huber::Huber;
pub use link::Link;
pub use multinomial::Multinomial;
pub use poisson::Poisson;
pub use quantile::Quantile;
pub use squared::Squared;

use super::scores::{RawScores, TreeRows};
use crate::tree::TreeArrays;
use crate::{Result, Simd};

/// The derivatives of one row's loss at one raw score.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct GradientPair {
    /// The negative gradient.
    pub residual: f64,
    /// The second derivative.
    pub hessian: f64,
}

/// Some rows, and room for their losses and derivatives.
pub struct LossBatch<'a> {
    /// Each row's value or class index.
    pub y: &'a [f64],
    /// Each row's raw scores.
    pub raw: &'a [f64],
    /// One for each raw score.
    pub gradients: &'a mut [GradientPair],
    /// One for each row, in the units that scikit-learn reports.
    pub losses: &'a mut [f64],
    /// The instructions to use.
    pub simd: Simd,
}

impl LossBatch<'_> {
    /// For losses of one raw score: `of_row(y, raw)` gives the loss and its derivatives.
    #[inline(always)]
    fn fill(self, of_row: impl Fn(f64, f64) -> (f64, GradientPair)) -> Result<()> {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for ((loss, gradient), (&y, &raw)) in
                    self.losses.iter_mut().zip(self.gradients).zip(self.y.iter().zip(self.raw))
                {
                    (*loss, *gradient) = of_row(y, raw);
                }
            },
        );
        Ok(())
    }
}

/// What a loss's second derivative is like.
#[derive(Clone, Copy, PartialEq)]
pub enum Curvature {
    /// It is 1 everywhere, so the mean residual is already the best step.
    Unit,
    /// Trees that are fitted by Newton's method weigh each row by this multiple of it.
    Varying(f64),
    /// It has none, so Newton's method does not apply.
    None,
}

/// A loss of each row's target and raw scores.
pub trait Loss: Send + Sync {
    /// Writes each row's loss, and its derivatives unless [`Self::differentiate`] does.
    fn evaluate(&self, batch: LossBatch) -> Result<()>;

    /// Writes the derivatives of all rows, once before each stage, for a loss whose derivatives are costly.
    fn differentiate(&self, _raw: &[f64], _gradients: &mut [GradientPair]) -> Result<()> {
        Ok(())
    }

    /// Whether threads may share the rows. If not, one batch holds them all, on the caller's thread.
    fn is_parallel(&self) -> bool {
        true
    }

    /// See [`Curvature`].
    fn curvature(&self) -> Curvature {
        Curvature::Varying(1.0)
    }

    /// The raw scores that each row has.
    fn n_scores(&self) -> usize {
        1
    }

    /// Lets the loss adapt to the training rows before a stage. Returns whether it has changed.
    fn start_stage(&mut self, _scores: &RawScores, _rows: &[u32]) -> Result<bool> {
        Ok(false)
    }

    /// The residuals below and above the kink, if the loss has one where a score equals its target.
    fn kink(&self) -> Option<[f64; 2]> {
        None
    }

    /// Gives each leaf of a tree that was fitted to the residuals its step. The default is Newton's.
    fn set_steps(&self, tree: &mut TreeArrays, rows: TreeRows) -> Result<()> {
        rows.set_newton_steps(tree, 1.0)
    }

    /// Shortens the steps that would overshoot at this learning rate.
    fn limit_steps(&self, _tree: &mut TreeArrays, _rows: TreeRows, _learning_rate: f64) -> Result<()> {
        Ok(())
    }
}
