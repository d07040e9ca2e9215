//! The log loss of many classes.

use super::{Curvature, GradientPair, Loss, LossBatch, TreeRows, log_odds_steps};
use crate::Result;
use crate::error::ensure;
use crate::simd::exp;
use crate::tree::TreeArrays;

/// The log loss of the softmax of one raw score for each class.
pub struct Multinomial {
    /// The number of classes.
    pub n_classes: usize,
}

#[inline(always)]
fn evaluate_row(class: usize, raw: &[f64], gradients: &mut [GradientPair]) -> f64 {
    let highest = raw.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // The residuals first hold the softmax's numerators.
    gradients.iter_mut().zip(raw).for_each(|(gradient, raw)| gradient.residual = exp(raw - highest));
    let total: f64 = gradients.iter().map(|gradient| gradient.residual).sum();
    for (own_class, gradient) in gradients.iter_mut().enumerate() {
        let share = gradient.residual / total;
        *gradient =
            GradientPair { residual: f64::from(own_class == class) - share, hessian: share * (1.0 - share) };
    }
    total.ln() + highest - raw[class]
}

impl Loss for Multinomial {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        ensure!(
            batch.y.iter().all(|&class| (class as usize) < self.n_classes),
            "a class index is out of range"
        );
        let scores =
            batch.raw.chunks_exact(self.n_classes).zip(batch.gradients.chunks_exact_mut(self.n_classes));
        batch.simd.vectorize(
            #[inline(always)]
            || {
                for ((raw, gradients), (&class, loss)) in scores.zip(batch.y.iter().zip(batch.losses)) {
                    *loss = evaluate_row(class as usize, raw, gradients);
                }
            },
        );
        Ok(())
    }

    /// Twice the Hessian's diagonal is an upper bound on it, which XGBoost uses too.
    fn curvature(&self) -> Curvature {
        Curvature::Varying(2.0)
    }

    fn n_scores(&self) -> usize {
        self.n_classes
    }

    fn set_steps(&self, tree: &mut TreeArrays, rows: TreeRows) -> Result<()> {
        rows.set_newton_steps(tree, 1.0 - 1.0 / self.n_classes as f64)
    }

    fn limit_steps(&self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        log_odds_steps::limit_for_class(tree, rows, learning_rate, rows.score)
    }
}
