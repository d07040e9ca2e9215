//! The log loss of two classes.

use super::{GradientPair, Loss, LossBatch, TreeRows, log_odds_steps};
use crate::Result;
use crate::simd::{exp, ln};
use crate::tree::TreeArrays;

/// Twice the log loss. The raw score is the log-odds of the second class.
pub struct Binomial;

impl Loss for Binomial {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(
            #[inline(always)]
            |y, raw| {
                let sign = 2.0 * y - 1.0;
                let margin = sign * raw;
                let odds = exp(-raw.abs());
                let of_likelier = 1.0 / (1.0 + odds);
                let of_wrong = of_likelier * if margin >= 0.0 { odds } else { 1.0 };
                let loss = (if margin < 0.0 { -margin } else { 0.0 }) - ln(of_likelier);
                (
                    2.0 * loss,
                    GradientPair { residual: sign * of_wrong, hessian: odds * of_likelier * of_likelier },
                )
            },
        )
    }

    fn limit_steps(&self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        log_odds_steps::limit_for_class(tree, rows, learning_rate, 1)
    }
}
