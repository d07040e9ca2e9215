//! AdaBoost's loss.

use super::{GradientPair, Loss, LossBatch};
use crate::Result;
use crate::simd::exp;

/// The exponential loss of two classes. The raw score is half the log-odds of the second.
pub struct Exponential;

impl Loss for Exponential {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(|y, raw| {
            let loss = exp(((1.0 - 2.0 * y) * raw).min(300.0));
            (loss, GradientPair { residual: (2.0 * y - 1.0) * loss, hessian: loss })
        })
    }
}
