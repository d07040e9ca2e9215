//! The area under the ROC curve of every cost-complexity subtree.

use super::cross_validation::Stages;
use super::pruning_set::PruningSet;
use crate::error::ensure;
use crate::{Result, Tree, memory};

/// A row takes a score at some stage or, with a negative weight, gives it up.
struct Change {
    stage: usize,
    score: f64,
    weight: f64,
    class: usize,
}

/// One class's weight at each rank of the scores, as a Fenwick tree.
struct WeightByRank(Vec<f64>);

impl WeightByRank {
    fn add(&mut self, mut rank: usize, weight: f64) {
        while rank < self.0.len() {
            self.0[rank] += weight;
            rank |= rank + 1;
        }
    }

    fn below(&self, mut rank: usize) -> f64 {
        let mut weight = 0.0;
        while rank > 0 {
            weight += self.0[rank - 1];
            rank &= rank - 1;
        }
        weight
    }
}

/// The AUC on the pruning set of the tree pruned at each alpha, or NaN if it lacks one of the two classes.
pub fn auc_by_alpha(tree: &Tree, pruning_set: &PruningSet, alphas: &[f64]) -> Result<Vec<f64>> {
    ensure!(pruning_set.n_classes()? == 2, "the AUC needs two classes");
    let (stages, targets) = (Stages::new(tree)?, pruning_set.targets);
    let (mut changes, mut scores) = (Vec::new(), Vec::new());
    stages.for_each_answer(pruning_set, |row, range, answer| {
        let (score, weight, class) = (answer[1] + 0.0, targets.weight(row), targets.labels[row] as usize);
        memory::push(&mut scores, score)?;
        memory::push(&mut changes, Change { stage: range.start, score, weight, class })?;
        memory::push(&mut changes, Change { stage: range.end, score, weight: -weight, class })
    })?;
    scores.sort_unstable_by(f64::total_cmp);
    scores.dedup();
    changes.sort_unstable_by_key(|change| change.stage);

    let mut by_rank =
        [WeightByRank(memory::zeroed(scores.len())?), WeightByRank(memory::zeroed(scores.len())?)];
    // The weight of the pairs in which the positive row scores higher. A tie counts half.
    let mut concordant = 0.0;
    let mut by_stage: Vec<f64> = memory::zeroed(stages.count())?;
    let mut rest = &changes[..];
    for (stage, result) in by_stage.iter_mut().enumerate() {
        pruning_set.runtime.check()?;
        let now = rest.split_off(..rest.partition_point(|change| change.stage == stage)).unwrap_or_default();
        for change in now {
            let rank = scores.partition_point(|&score| score < change.score);
            let others = &by_rank[1 - change.class];
            let lower = 0.5 * (others.below(rank) + others.below(rank + 1));
            concordant +=
                change.weight * if change.class == 1 { lower } else { others.below(scores.len()) - lower };
            by_rank[change.class].add(rank, change.weight);
        }
        *result = concordant;
    }
    let mut totals = [0.0; 2];
    pruning_set
        .rows
        .iter()
        .for_each(|&row| totals[targets.labels[row as usize] as usize] += targets.weight(row as usize));
    let pairs = if totals.contains(&0.0) { f64::NAN } else { totals[0] * totals[1] };
    memory::collected(alphas.iter().map(|&alpha| by_stage[stages.at(alpha)] / pairs))
}
