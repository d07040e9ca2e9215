//! The pinball loss, and absolute error as twice that of the median.

use super::{Curvature, GradientPair, Loss, LossBatch, TreeRows};
use crate::Result;
use crate::stats::lower_quantile;
use crate::tree::TreeArrays;

/// The loss that a quantile minimises.
pub struct Quantile {
    level: f64,
    /// The residuals of a target below its score, and of one at or above it.
    residuals: [f64; 2],
}

impl Quantile {
    /// For a level between 0 and 1.
    pub fn new(level: f64) -> Self {
        Self { level, residuals: [level - 1.0, level] }
    }

    /// Absolute error.
    pub fn absolute_error() -> Self {
        Self { level: 0.5, residuals: [-1.0, 1.0] }
    }
}

impl Loss for Quantile {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        let [below, above] = self.residuals;
        batch.fill(|y, raw| {
            let residual = if y >= raw { above } else { below };
            (residual * (y - raw), GradientPair { residual, hessian: 1.0 })
        })
    }

    fn curvature(&self) -> Curvature {
        Curvature::None
    }

    fn kink(&self) -> Option<[f64; 2]> {
        Some(self.residuals)
    }

    fn set_steps(&self, tree: &mut TreeArrays, rows: TreeRows) -> Result<()> {
        rows.set_steps_from_errors(tree, |errors| lower_quantile(errors, self.level))
    }
}
