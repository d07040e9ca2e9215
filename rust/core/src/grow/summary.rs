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
    let (sample, rows, packing) = (&*space.sample, space.rows(span), space.packing);
    let (n_samples, entries) = (rows.len() as u32, &space.entries[span.rows.clone()]);
    if sample.n_values == 0 {
        let count = |entry| if packing.has_weight() { packing.weight(entry) } else { 1 };
        if !packing.has_class {
            rows.for_each(|row| sample.for_each_class(row, |class| sums[class] += sample.weight(row)));
        } else if !space.has_counts() {
            let read = |entry| (packing.class(entry) as usize, sample.weight(packing.row(entry)));
            staged(entries, read, |(class, weight)| sums[class] += weight);
        } else if let [first, second] = sums {
            *second = entries.iter().map(|&entry| packing.class(entry) * count(entry)).sum::<u32>().into();
            *first = f64::from(entries.iter().map(|&entry| count(entry)).sum::<u32>()) - *second;
        } else {
            staged(
                entries,
                |entry| (packing.class(entry) as usize, count(entry)),
                |(class, count)| sums[class] += f64::from(count),
            );
        }
        return Ok(of_classes(plan, space, n_samples, sums));
    }
    let (first, mut weight, mut impurity) = (packing.row(entries[0]), 0.0, 0.0);
    for (column, sum) in sums.iter_mut().enumerate() {
        let value = |row: usize| sample.values[row * sample.n_values + column];
        let moments = |origin: f64| {
            let terms = |weight: f64, offset: f64| [weight, weight * offset, weight * offset * offset];
            match &sample.weights {
                Some(weights) => space.sum(span, |row| terms(weights[row], value(row) - origin)),
                None => space.sum(span, |row| terms(1.0, value(row) - origin)),
            }
        };
        // Offsets from one of the values keep a constant target's mean exact.
        let is_custom = plan.custom().is_some();
        let mut origin = if is_custom { 0.0 } else { value(first) };
        let [mut total, mut offsets, mut squares] = moments(origin);
        if sample.weights.is_some() && !is_custom && squares - offsets * (offsets / total) < 1e-7 * squares {
            // A light row can lie any distance from the mean, which would cost the mean its digits.
            origin = value(sample.heaviest(rows.clone()));
            [total, offsets, squares] = moments(origin);
        }
        let (mean, spread) = (origin + offsets / total, squares - offsets * (offsets / total));
        let cost = |loss: &dyn Fn(f64) -> f64| {
            rows.clone().map(|row| sample.weight(row) * loss(value(row))).sum::<f64>()
        };
        let node_cost;
        (*sum, node_cost) = match plan.params.objective {
            Objective::Custom(_) => (offsets, f64::NAN),
            Objective::AbsoluteError => {
                let median = median(
                    memory::collected(rows.clone().map(|row| (value(row), sample.weight(row))))?,
                    total,
                );
                (median, cost(&|value| (value - median).abs()))
            }
            Objective::Poisson => (
                mean,
                cost(&|value| if value > 0.0 { value * (value / mean).ln() - (value - mean) } else { mean })
                    .max(0.0),
            ),
            // If the origin is far from the mean, the subtraction has lost too many digits.
            _ if spread < 1e-3 * squares => (mean, cost(&|value| (value - origin - offsets / total).powi(2))),
            _ => (mean, spread),
        };
        (weight, impurity) = (total, impurity + node_cost);
    }
    let one_class =
        !sample.labels.is_empty() && rows.clone().all(|row| sample.labels_of(row) == sample.labels_of(first));
    let is_pure =
        one_class || rows.skip(1).all(|row| sample.values_of(row).iter().eq(sample.values_of(first)));
    Ok(Summary { node: Node::leaf(n_samples, weight, impurity / (weight * sums.len() as f64)), is_pure })
}

/// The summary of a node with these class weights.
pub fn of_classes(plan: &Plan, space: &Workspace, n_samples: u32, sums: &[f64]) -> Summary {
    let weight = sums[..space.sample.n_classes[0]].iter().sum();
    let is_pure = sums.iter().filter(|sum| **sum > 0.0).count() == space.sample.n_classes.len();
    let impurity = if is_pure { 0.0 } else { plan.builtin.of(sums, weight) };
    Summary { node: Node::leaf(n_samples, weight, impurity), is_pure }
}

/// The middle of the values that minimise the weighted absolute error.
fn median(mut values: Vec<(f64, f64)>, weight: f64) -> f64 {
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
