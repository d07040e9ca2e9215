//! Under the log loss, a Newton step from a very small probability overshoots without limit.

use super::TreeRows;
use crate::tree::TreeArrays;
use crate::{Result, memory};

/// The most by which one tree changes a log-odds.
const MAX_STEP: f64 = 10.0;

/// [`limit`] for the log-odds of one class.
pub fn limit_for_class(tree: &mut TreeArrays, rows: TreeRows, rate: f64, class: usize) -> Result<()> {
    let truth = |row: usize| f64::from(rows.scores.y[row] == class as f64);
    limit(tree, rows, rate, &|row| truth(row) - rows.gradient(row).residual)
}

/// Cuts each step to [`MAX_STEP`], and then halves it until it no longer raises the log loss of its leaf.
/// Each row's truth is its probability plus its residual.
pub fn limit(
    tree: &mut TreeArrays,
    rows: TreeRows,
    rate: f64,
    probability_of: &dyn Fn(usize) -> f64,
) -> Result<()> {
    let longest = MAX_STEP / rate;
    tree.values.iter_mut().for_each(|value| *value = value.clamp(-longest, longest));
    // Along a step of x the curvature grows by at most eˣ, so a short one cannot raise the loss.
    let may_overshoot = |value: f64| {
        let step = (rate * value).abs();
        step > 1e-3 && rate.min(1.0) * (step.exp_m1() - step) > step * step
    };
    let nodes = tree.nodes.iter().zip(&tree.values);
    let mut is_doubtful =
        memory::collected(nodes.map(|(node, &value)| node.is_leaf() && may_overshoot(value)))?;
    while is_doubtful.contains(&true) {
        let mut rises: Vec<f64> = memory::zeroed(tree.nodes.len())?;
        for row in rows.rows.iter().map(|&row| row as usize).filter(|&row| is_doubtful[rows.leaf(row)]) {
            let probability = probability_of(row);
            let truth = probability + rows.gradient(row).residual;
            let step = rate * tree.values[rows.leaf(row)];
            rises[rows.leaf(row)] +=
                rows.scores.weight(row) * ((probability * step.exp_m1()).ln_1p() - truth * step);
        }
        for ((value, is_doubtful), rise) in tree.values.iter_mut().zip(&mut is_doubtful).zip(rises) {
            *value *= if rise > 0.0 { 0.5 } else { 1.0 };
            *is_doubtful = rise > 0.0 && may_overshoot(*value);
        }
    }
    Ok(())
}
