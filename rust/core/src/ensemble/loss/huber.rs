//! Huber's loss.

use super::{Curvature, GradientPair, Loss, LossBatch, RawScores, TreeRows};
use crate::stats::{WeightedValue, lower_quantile};
use crate::tree::TreeArrays;
use crate::{Result, memory};

/// Squared up to a quantile of the absolute errors, and absolute beyond.
pub struct Huber {
    level: f64,
    /// That quantile at the current stage.
    delta: f64,
}

impl Huber {
    /// For the quantile of this level.
    pub fn new(level: f64) -> Self {
        Self { level, delta: 0.0 }
    }
}

impl Loss for Huber {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(|y, raw| {
            let clipped = (y - raw).clamp(-self.delta, self.delta);
            (clipped * (y - raw - 0.5 * clipped), GradientPair { residual: clipped, hessian: 1.0 })
        })
    }

    fn curvature(&self) -> Curvature {
        Curvature::None
    }

    fn start_stage(&mut self, scores: &RawScores, rows: &[u32]) -> Result<bool> {
        let errors = rows.iter().map(|&row| scores.error(row as usize));
        let mut sizes =
            memory::collected(errors.map(|error| WeightedValue { value: error.value.abs(), ..error }))?;
        self.delta = lower_quantile(&mut sizes, self.level);
        if self.delta == 0.0 {
            // No row would have a gradient, so those that are met exactly do not count.
            sizes.retain(|size| size.value > 0.0);
            self.delta = if sizes.is_empty() { 0.0 } else { lower_quantile(&mut sizes, self.level) };
        }
        Ok(true)
    }

    /// One step from the median towards the minimum (Friedman, 2001).
    fn set_steps(&self, tree: &mut TreeArrays, rows: TreeRows) -> Result<()> {
        rows.set_steps_from_errors(tree, |errors| {
            let median = lower_quantile(errors, 0.5);
            let clipped = errors
                .iter()
                .map(|error| error.weight * (error.value - median).clamp(-self.delta, self.delta));
            median + clipped.sum::<f64>() / errors.iter().map(|error| error.weight).sum::<f64>()
        })
    }
}
