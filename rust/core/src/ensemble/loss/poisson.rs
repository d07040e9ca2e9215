//! The Poisson deviance, for counts.

use super::{GradientPair, Link, Loss, LossBatch, TreeRows};
use crate::Result;
use crate::simd::{exp, ln};
use crate::tree::TreeArrays;

/// The Poisson deviance of targets that are not negative. The raw score is the logarithm of the mean.
pub struct Poisson;

impl Loss for Poisson {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(
            #[inline(always)]
            |y, raw| {
                let mean = exp(raw.min(700.0));
                let deviance = 2.0 * (y * (ln(y.max(f64::MIN_POSITIVE)) - raw) - y + mean);
                (deviance, GradientPair { residual: y - mean, hessian: mean })
            },
        )
    }

    fn limit_steps(&self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        Link::Log.limit_steps(tree, rows, learning_rate)
    }
}
