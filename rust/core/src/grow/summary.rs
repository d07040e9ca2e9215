//! A node's size, sums and impurity, from its rows.

use crate::simd::staged;
use crate::split::{Plan, Span, Workspace};
use crate::tree::Node;
use crate::{Objective, Result, memory};

pub struct Summary {
    pub node: Node,
    /// Whether all rows have the same target. This never rests on a rounded impurity.
    pub is_pure: bool,
}

/// Writes a node's class weights, its means or medians, or the sums of its custom statistics.
pub fn summarize(plan: &Plan, space: &Workspace, span: &Span, sums: &mut [f64]) -> Result<Summary> {
    let (sample, rows) = (&*space.sample, space.rows(span));
    let n_samples = rows.len() as u32;
    let weight = sample
        .weights
        .as_ref()
        .map_or(n_samples.into(), |weights| rows.clone().map(|row| weights[row]).sum());
    if sample.n_values == 0 {
        let entries = &space.entries[span.rows.clone()];
        if space.packing.has_class && sums.len() == 2 && sample.weights.is_none() {
            sums[1] = entries.iter().map(|&entry| space.packing.class(entry)).sum::<u32>().into();
            sums[0] = weight - sums[1];
        } else if space.packing.has_class {
            let read = |entry| (space.packing.class(entry) as usize, sample.weight(space.packing.row(entry)));
            staged(entries, read, |(class, weight)| sums[class] += weight);
        } else {
            rows.for_each(|row| sample.for_each_class(row, |class| sums[class] += sample.weight(row)));
        }
        return Ok(of_classes(plan, space, n_samples, weight, sums));
    }
    let first = space.packing.row(space.entries[span.rows.start]);
    let mut impurity = 0.0;
    for (column, sum) in sums.iter_mut().enumerate() {
        let values =
            rows.clone().map(|row| (sample.values[row * sample.n_values + column], sample.weight(row)));
        let cost;
        (*sum, cost) = match plan.params.objective {
            Objective::Custom(_) => (values.map(|(value, weight)| value * weight).sum(), f64::NAN),
            Objective::AbsoluteError => {
                let median = median(memory::collected(values.clone())?, weight);
                (median, values.map(|(value, weight)| weight * (value - median).abs()).sum())
            }
            objective => {
                // Offsets from one of the values keep a constant target's mean exact.
                let origin = sample.values_of(first)[column];
                let offset =
                    values.clone().map(|(value, weight)| weight * (value - origin)).sum::<f64>() / weight;
                let mean = origin + offset;
                let deviance = |value: f64| {
                    if value > 0.0 { value * (value / mean).ln() - (value - mean) } else { mean }
                };
                let cost = match objective {
                    Objective::Poisson => {
                        values.map(|(value, weight)| weight * deviance(value)).sum::<f64>().max(0.0)
                    }
                    _ => values.map(|(value, weight)| weight * (value - origin - offset).powi(2)).sum(),
                };
                (mean, cost)
            }
        };
        impurity += cost;
    }
    let one_class =
        !sample.labels.is_empty() && rows.clone().all(|row| sample.labels_of(row) == sample.labels_of(first));
    let is_pure =
        one_class || rows.skip(1).all(|row| sample.values_of(row).iter().eq(sample.values_of(first)));
    Ok(Summary { node: Node::leaf(n_samples, weight, impurity / (weight * sums.len() as f64)), is_pure })
}

/// The summary of a node with these class weights.
pub fn of_classes(plan: &Plan, space: &Workspace, n_samples: u32, weight: f64, sums: &[f64]) -> Summary {
    let is_pure = sums.iter().filter(|sum| **sum > 0.0).count() == space.sample.n_classes.len();
    let impurity = if is_pure { 0.0 } else { plan.builtin.of(sums, weight) };
    Summary { node: Node::leaf(n_samples, weight, impurity), is_pure }
}

/// The middle of the values that minimise the weighted absolute error.
pub(crate) fn median(mut values: Vec<(f64, f64)>, weight: f64) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let first_reaching = |goal: f64| {
        let mut passed = 0.0;
        let found = values.iter().find(|value| {
            passed += value.1;
            passed >= goal
        });
        found.unwrap_or(&values[values.len() - 1]).0
    };
    let slack = 1e-12 * weight;
    first_reaching(0.5 * weight - slack).midpoint(first_reaching(0.5 * weight + slack))
}
