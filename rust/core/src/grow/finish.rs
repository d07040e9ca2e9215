//! Turns the sums that growth keeps into the answers that a tree gives.

use std::borrow::Cow;

use crate::criterion::{Batch, impurities};
use crate::error::ensure;
use crate::split::Plan;
use crate::tree::Parts;
use crate::{Objective, Result, Sample, memory};

/// The powers of two by which weights and values were divided, so that squares of sums stay finite.
#[derive(Clone, Copy)]
pub struct Units {
    pub weight: f64,
    pub value: f64,
    /// How many times the unit of values enters an impurity.
    power: i32,
    /// Whether nodes keep their answers, not sums.
    pub has_means: bool,
}

impl Units {
    pub fn normalize<'a>(sample: &'a Sample, objective: Objective) -> Result<(Cow<'a, Sample>, Self)> {
        let unit = |numbers: &[f64]| {
            let most = numbers.iter().fold(0.0, |most: f64, number| most.max(number.abs()));
            let ordinary = most == 0.0 || (1e-20..1e20).contains(&most);
            if ordinary { 1.0 } else { f64::from_bits(most.max(f64::MIN_POSITIVE).to_bits() & 0x7FF << 52) }
        };
        let has_means = !objective.is_for_classes() && !matches!(objective, Objective::Custom(_));
        let units = Self {
            weight: sample.weights.as_deref().map_or(1.0, unit),
            value: if has_means { unit(&sample.values) } else { 1.0 },
            power: if let Objective::SquaredError { .. } = objective { 2 } else { 1 },
            has_means,
        };
        if let Objective::Poisson = objective {
            ensure!(sample.values.iter().all(|value| *value >= 0.0), "Poisson regression needs y >= 0");
        }
        let mut sample = Cow::Borrowed(sample);
        if units.weight != 1.0 || units.value != 1.0 {
            sample = Cow::Owned(sample.copied()?);
            let Sample { weights, values, .. } = sample.to_mut();
            // A row that has weight keeps some, however much lighter it is than others.
            let weights = weights.iter_mut().flatten().filter(|weight| **weight > 0.0);
            weights.for_each(|weight| *weight = (*weight / units.weight).max(f64::MIN_POSITIVE));
            values.iter_mut().for_each(|value| *value /= units.value);
        }
        Ok((sample, units))
    }

    /// The objective for the normalised sample.
    pub fn scaled(self, objective: Objective) -> Objective {
        match objective {
            Objective::SquaredError { l2 } => Objective::SquaredError { l2: l2 / self.weight },
            other => other,
        }
    }

    /// An impurity or a gain in the caller's units.
    pub fn impurity(self, impurity: f64) -> f64 {
        if self.power == 2 { impurity * self.value * self.value } else { impurity * self.value }
    }

    /// What a node would predict for a monotonic constraint: the second class's share, or the first output.
    pub fn answer(self, plan: &Plan, weight: f64, sums: &[f64]) -> f64 {
        match plan.params.objective {
            Objective::SquaredError { l2 } => sums[0] * (weight / (weight + l2)),
            _ if self.has_means => sums[0],
            _ => sums[sums.len().min(2) - 1] / weight,
        }
    }

    /// Replaces each node's sums by its answer. An empty node must hold its parent's sums, and
    /// `weights` its parent's weight.
    pub fn finish(self, plan: &Plan, parts: &mut Parts, weights: Vec<f64>) -> Result<()> {
        if let Some(custom) = plan.custom() {
            let batch = || Batch::from_rows(&parts.values, memory::copied(&weights)?);
            let scores = custom.traits().impurity.then(|| impurities(custom, batch()?)).transpose()?;
            parts.values = custom.values(batch()?)?;
            parts.width = parts.values.len() / weights.len();
            let whole = parts.width > 0 && parts.width * weights.len() == parts.values.len();
            ensure!(whole, "the criterion did not give a value for each node");
            for (id, node) in parts.nodes.iter_mut().enumerate().filter(|(_, node)| node.n_samples > 0) {
                node.impurity = scores.as_ref().map_or(f64::NAN, |scores| scores[id]);
            }
        } else {
            for (sums, weight) in parts.values.chunks_exact_mut(parts.width).zip(weights) {
                match plan.params.objective {
                    Objective::SquaredError { l2 } => {
                        sums.iter_mut().for_each(|mean| *mean *= weight / (weight + l2) * self.value)
                    }
                    _ if self.has_means => sums.iter_mut().for_each(|value| *value *= self.value),
                    _ => {
                        let present = sums.iter().filter(|sum| **sum > 0.0).count();
                        // A pure node's share is exactly 1, whatever order its weights were added in.
                        let share = |sum: f64| if present == 1 { f64::from(sum > 0.0) } else { sum / weight };
                        sums.iter_mut().for_each(|sum| *sum = share(*sum));
                    }
                }
            }
        }
        for node in &mut parts.nodes {
            (node.impurity, node.gain) = (self.impurity(node.impurity), self.impurity(node.gain));
            node.weight *= self.weight;
        }
        Ok(())
    }
}

pub const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The bounds on the answers below each side of a split on a monotonic feature.
pub fn child_bounds([least, most]: [f64; 2], direction: i8, [left, right]: [f64; 2]) -> [[f64; 2]; 2] {
    let middle = left.midpoint(right).max(least).min(most);
    match direction {
        0 => [[least, most]; 2],
        1.. => [[least, middle], [middle, most]],
        _ => [[middle, most], [least, middle]],
    }
}

/// Keeps every answer within the bounds that the monotonic splits above it set.
pub fn clip(parts: &mut Parts, monotonic: &[i8]) -> Result<()> {
    let mut bounds = memory::collected(parts.nodes.iter().map(|_| UNBOUNDED))?;
    let last = parts.width - 1;
    for id in 0..bounds.len() {
        if let [left, right] = *parts.children_of(id) {
            let (sides, direction) =
                ([left as usize, right as usize], monotonic[parts.nodes[id].feature as usize]);
            [bounds[sides[0]], bounds[sides[1]]] =
                child_bounds(bounds[id], direction, sides.map(|side| parts.value(side)[last]));
        }
        let value = &mut parts.values[id * parts.width..][..parts.width];
        let clipped = value[last].clamp(bounds[id][0], bounds[id][1]);
        if clipped != value[last] {
            value[0] = 1.0 - clipped;
            value[last] = clipped;
        }
    }
    Ok(())
}
