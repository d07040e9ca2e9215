//! One stage of boosting: its settings, its rows and its result.

use crate::{Result, Tree, memory};

/// What a stage's trees are fitted to.
#[derive(Clone, Copy, PartialEq)]
pub enum StepRule {
    /// The residuals, as in Friedman's method. The loss then sets each leaf's step.
    Gradient,
    /// Newton's steps, with XGBoost's gains and leaves.
    Newton {
        /// The L2 penalty on the leaves.
        l2: f64,
    },
}

/// How one stage is fitted.
#[derive(Clone, Copy)]
pub struct Stage {
    /// The share of its step that each leaf takes.
    pub learning_rate: f64,
    /// The share of the training rows that the stage's trees see.
    pub subsample: f64,
    /// See [`StepRule`].
    pub rule: StepRule,
    /// Each tree is pruned at this cost-complexity alpha.
    pub ccp_alpha: f64,
    /// For the rows and features that the stage draws.
    pub seed: u64,
}

/// The result of one stage. Losses are weighted means.
pub struct FittedStage {
    /// One for each raw score.
    pub trees: Vec<Tree>,
    /// Of the rows that the trees saw.
    pub loss: f64,
    /// Of the other training rows, before the stage.
    pub unseen_loss_before: f64,
    /// The same after the stage.
    pub unseen_loss: f64,
}

/// The training rows, as one stage divides them.
pub struct Subsample {
    pub seen: Vec<u32>,
    pub unseen: Vec<u32>,
}

impl Subsample {
    /// Draws a stage's rows without replacement.
    pub fn draw(all_rows: &[u32], stage: Stage) -> Result<Self> {
        let len = all_rows.len();
        let n_wanted = ((stage.subsample * len as f64) as usize).clamp(1, len);
        if n_wanted == len {
            return Ok(Self { seen: memory::copied(all_rows)?, unseen: Vec::new() });
        }
        let mut rng = fastrand::Rng::with_seed(stage.seed);
        let mut rows = Self { seen: memory::reserved(n_wanted)?, unseen: memory::reserved(len - n_wanted)? };
        for (n_passed, &row) in all_rows.iter().enumerate() {
            let is_drawn = (rng.u32(..(len - n_passed) as u32) as usize) < n_wanted - rows.seen.len();
            if is_drawn { rows.seen.push(row) } else { rows.unseen.push(row) }
        }
        Ok(rows)
    }
}
