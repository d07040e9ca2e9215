//! Growth works on scaled weights and values, and keeps sums. This turns them into what a tree answers.

use std::borrow::Cow;

use crate::criterion::{Batch, BatchCriterion, impurities};
use crate::error::ensure;
use crate::plan::Plan;
use crate::simd::largest_magnitude;
use crate::stats::NodeValues;
use crate::tree::TreeArrays;
use crate::{Result, Targets, memory};

/// The powers of two by which weights and values were divided, so that squares of sums stay finite.
#[derive(Clone, Copy)]
pub struct Units {
    pub weight: f64,
    pub value: f64,
}

fn unit_of(numbers: &[f64]) -> f64 {
    let most = largest_magnitude(numbers.iter().copied());
    let is_ordinary = most == 0.0 || (1e-20..1e20).contains(&most);
    if is_ordinary { 1.0 } else { f64::from_bits(most.max(f64::MIN_POSITIVE).to_bits() & 0x7FF << 52) }
}

impl Units {
    pub fn normalize(targets: &Targets, node_values: NodeValues) -> Result<(Cow<'_, Targets>, Self)> {
        let units = Self {
            weight: targets.weights.as_deref().map_or(1.0, unit_of),
            value: if node_values.are_answers() { unit_of(&targets.values) } else { 1.0 },
        };
        if units.weight == 1.0 && units.value == 1.0 {
            return Ok((Cow::Borrowed(targets), units));
        }
        let mut scaled = targets.copied()?;
        // A row that has weight keeps some, however much lighter it is than others.
        let weights = scaled.weights.iter_mut().flatten().filter(|weight| **weight > 0.0);
        weights.for_each(|weight| *weight = (*weight / units.weight).max(f64::MIN_POSITIVE));
        scaled.values.iter_mut().for_each(|value| *value /= units.value);
        Ok((Cow::Owned(scaled), units))
    }

    /// An impurity or a gain in the caller's units.
    #[inline]
    pub fn impurity(self, plan: &Plan, impurity: f64) -> f64 {
        let is_squared = self.value != 1.0 && plan.criterion.row_loss().is_none();
        if is_squared { impurity * self.value * self.value } else { impurity * self.value }
    }

    /// What a monotonic constraint compares: the second class's share, or the first output.
    pub fn monotonic_answer(self, plan: &Plan, weight: f64, sums: &[f64]) -> f64 {
        if plan.node_values.are_answers() {
            sums[0] * (weight / (weight + plan.criterion.l2()))
        } else {
            sums[sums.len().min(2) - 1] / weight
        }
    }

    /// Replaces each node's sums by its answer. An empty node must hold its parent's sums, and `weights`
    /// its parent's weight.
    pub fn sums_to_answers(self, plan: &Plan, arrays: &mut TreeArrays, weights: Vec<f64>) -> Result<()> {
        let l2 = plan.criterion.l2();
        let nodes = arrays.values.chunks_exact_mut(arrays.width).zip(&weights);
        match plan.node_values {
            NodeValues::Classes => nodes.for_each(|(sums, &weight)| to_shares(sums, weight)),
            NodeValues::Means { .. } | NodeValues::Medians => {
                for (answers, weight) in nodes {
                    answers.iter_mut().for_each(|answer| *answer *= weight / (weight + l2) * self.value);
                }
            }
            NodeValues::Custom => ask_criterion(plan.criterion.batched(), arrays, &weights)?,
        }
        for node in &mut arrays.nodes {
            node.impurity = self.impurity(plan, node.impurity);
            node.gain = self.impurity(plan, node.gain);
            node.weight *= self.weight;
        }
        Ok(())
    }
}

fn to_shares(class_weights: &mut [f64], weight: f64) {
    // A pure node's share is exactly 1, whatever order its weights were added in.
    let is_pure = class_weights.iter().filter(|class| **class > 0.0).count() == 1;
    class_weights
        .iter_mut()
        .for_each(|class| *class = if is_pure { f64::from(*class > 0.0) } else { *class / weight });
}

/// Takes every node's answer and impurity from a custom criterion.
fn ask_criterion(criterion: &dyn BatchCriterion, arrays: &mut TreeArrays, weights: &[f64]) -> Result<()> {
    let batch = || Batch::from_rows(&arrays.values, memory::copied(weights)?);
    let scores = criterion.capabilities().impurity.then(|| impurities(criterion, batch()?)).transpose()?;
    arrays.values = criterion.values(batch()?)?;
    arrays.width = arrays.values.len() / weights.len();
    ensure!(
        arrays.width > 0 && arrays.width * weights.len() == arrays.values.len(),
        "the criterion did not give a value for each node"
    );
    for (id, node) in arrays.nodes.iter_mut().enumerate().filter(|(_, node)| node.n_samples > 0) {
        node.impurity = scores.as_ref().map_or(f64::NAN, |scores| scores[id]);
    }
    Ok(())
}
