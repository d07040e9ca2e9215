//! What one raw score stands for, and how long a step in it may be.

use super::{TreeRows, log_odds_steps};
use crate::Result;
use crate::tree::TreeArrays;

/// The function from a prediction to its raw score.
#[derive(Clone, Copy)]
pub enum Link {
    /// The raw score is the prediction.
    Identity,
    /// It is the logarithm of a mean.
    Log,
    /// It is the log-odds of a probability.
    Logit,
}

impl Link {
    /// Shortens the Newton steps that would overshoot under the usual losses of this link.
    pub fn limit_steps(self, tree: &mut TreeArrays, rows: TreeRows, learning_rate: f64) -> Result<()> {
        match self {
            Self::Identity => {
                let largest_error = rows.scores.largest_error();
                tree.values.iter_mut().for_each(|step| *step = step.clamp(-largest_error, largest_error));
            }
            Self::Log => {
                for step in &mut tree.values {
                    // Where a Newton step overshoots, the minimum of either deviance lies at ln(1 + |step|).
                    let longest = step.abs().ln_1p().min(1.0) / learning_rate;
                    *step = step.abs().min(longest).copysign(*step);
                }
            }
            Self::Logit => {
                let probability = |row: usize| 1.0 / (1.0 + (-rows.scores.raw[row]).exp());
                log_odds_steps::limit(tree, rows, learning_rate, &probability)?;
            }
        }
        Ok(())
    }
}
