//! Rows apart from the training data, on which each stage of boosting is judged.

use super::loss::Loss;
use super::scores::RawScores;
use crate::error::ensure;
use crate::{Matrix, Result, Runtime, Targets, Tree, memory};

/// Other rows, after the stages so far.
pub struct ValidationSet {
    loss: Box<dyn Loss>,
    scores: RawScores,
    rows: Vec<u32>,
}

impl ValidationSet {
    /// `raw` holds each row's starting scores. The loss adapts to them once, so that stages can be compared.
    pub fn new(mut loss: Box<dyn Loss>, truth: &Targets, raw: Vec<f64>) -> Result<Self> {
        let mut scores = RawScores::new(truth, raw, loss.n_scores())?;
        let rows = memory::collected(0..scores.n_rows() as u32)?;
        ensure!(!rows.is_empty(), "there are no validation rows");
        scores.start_stage(&mut *loss, &rows)?;
        Ok(Self { loss, scores, rows })
    }

    /// Adds a stage to the scores, and returns the weighted mean loss.
    pub fn add_stage(
        &mut self,
        trees: &[&Tree],
        learning_rate: f64,
        matrix: Matrix,
        runtime: &Runtime,
    ) -> Result<f64> {
        self.scores.check_stage(trees, matrix.shape().0)?;
        for (score, tree) in trees.iter().enumerate() {
            self.scores.add_tree(tree, &tree.apply(matrix, runtime)?, score, learning_rate);
        }
        self.scores.evaluate(&*self.loss, runtime)?;
        Ok(self.scores.mean_loss(&self.rows))
    }
}
