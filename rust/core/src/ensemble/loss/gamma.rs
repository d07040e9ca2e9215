//! The gamma deviance, for amounts.

use super::{GradientPair, Link, Loss, LossBatch, TreeRows};
use crate::Result;
use crate::simd::{exp, ln};
use crate::tree::TreeArrays;

/// The gamma deviance of positive targets. The raw score is the logarithm of the mean.
pub struct Gamma;

impl Loss for Gamma {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(
            #[inline(always)]
            |y, raw| {
                let log_ratio = ln(y.max(f64::MIN_POSITIVE)) - raw;
                let ratio = exp(log_ratio.min(700.0));
                (2.0 * (ratio - 1.0 - log_ratio), GradientPair { residual: ratio - 1.0, hessian: ratio })
            },
        )
    }

    fn limit_steps(&self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        Link::Log.limit_steps(tree, rows, learning_rate)
    }
}
