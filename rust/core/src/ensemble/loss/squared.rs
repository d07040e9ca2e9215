//! Squared error.

use super::{Curvature, GradientPair, Loss, LossBatch};
use crate::Result;

/// The squared difference between target and score.
pub struct Squared;

impl Loss for Squared {
    fn evaluate(&self, batch: LossBatch) -> Result<()> {
        batch.fill(|y, raw| ((y - raw) * (y - raw), GradientPair { residual: y - raw, hessian: 1.0 }))
    }

    fn curvature(&self) -> Curvature {
        Curvature::Unit
    }
}
