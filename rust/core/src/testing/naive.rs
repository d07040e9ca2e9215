//! Greedy growth by brute force.

use super::Problem;
use crate::{Objective, Tree};

/// Checks a tree on numeric features against every threshold of every node.
pub struct Greedy<'a> {
    pub problem: &'a Problem,
    pub objective: Objective<'a>,
    pub min_samples_leaf: usize,
}

impl Greedy<'_> {
    /// Every node counts its own rows, every split is a best one, and every leaf has to be one.
    pub fn check(&self, tree: &Tree) {
        let targets = &self.problem.targets;
        let all: Vec<usize> = (0..self.problem.x.nrows()).filter(|&row| targets.weight(row) > 0.0).collect();
        let mut pending = vec![(0, all)];
        while let Some((id, rows)) = pending.pop() {
            let node = &tree.nodes[id];
            let cost = self.cost(&rows);
            let tolerance = 1e-8 * cost + 1e-12;
            assert_eq!(node.n_samples as usize, rows.len());
            assert!((node.weight * node.impurity - cost).abs() <= tolerance, "impurity of node {id}");
            let least = self.least_cost_of_children(&rows);
            if node.is_leaf() {
                assert!(cost <= tolerance || least.is_infinite(), "node {id} could be split");
                continue;
            }
            let goes_left = |&row: &usize| {
                let value = self.problem.x[(row, node.feature as usize)];
                if value.is_nan() { node.missing == 0 } else { value <= node.threshold }
            };
            let (left, right): (Vec<usize>, Vec<usize>) = rows.iter().copied().partition(goes_left);
            assert!(
                self.cost(&left) + self.cost(&right) <= least + tolerance,
                "node {id} has a better split"
            );
            assert!((node.gain * node.weight - (cost - least)).abs() <= tolerance, "gain of node {id}");
            pending.push((tree.children_of(id)[0] as usize, left));
            pending.push((tree.children_of(id)[1] as usize, right));
        }
    }

    fn least_cost_of_children(&self, rows: &[usize]) -> f64 {
        let mut least = f64::INFINITY;
        for column in self.problem.x.columns() {
            for missing_as in [f64::INFINITY, f64::NEG_INFINITY] {
                let value = |row: usize| if column[row].is_nan() { missing_as } else { column[row] };
                let mut sorted = rows.to_vec();
                sorted.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
                let left = self.costs_of_prefixes(&sorted);
                let right = self.costs_of_prefixes(&sorted.iter().rev().copied().collect::<Vec<_>>());
                for n_left in self.min_samples_leaf..=rows.len().saturating_sub(self.min_samples_leaf) {
                    if value(sorted[n_left - 1]) < value(sorted[n_left]) {
                        least = least.min(left[n_left - 1] + right[rows.len() - n_left - 1]);
                    }
                }
                if rows.iter().all(|&row| !column[row].is_nan()) {
                    break;
                }
            }
        }
        least
    }

    /// Impurity times weight.
    fn cost(&self, rows: &[usize]) -> f64 {
        self.costs_of_prefixes(rows)[rows.len() - 1]
    }

    fn costs_of_prefixes(&self, rows: &[usize]) -> Vec<f64> {
        let targets = &self.problem.targets;
        let n_outputs = targets.n_classes.len().max(targets.n_values);
        let mut costs = vec![0.0; rows.len()];
        for output in 0..n_outputs {
            let mut class_weights = vec![0.0; targets.n_classes.get(output).copied().unwrap_or(0)];
            let (mut weight, mut sum, mut squares, mut logs) = (0.0, 0.0, 0.0, 0.0);
            for (at, &row) in rows.iter().enumerate() {
                let own = targets.weight(row);
                weight += own;
                if let Some(&value) = targets.values_of(row).get(output) {
                    sum += own * value;
                    squares += own * value * value;
                    logs += own * value * value.ln();
                } else {
                    class_weights[targets.labels_of(row)[output] as usize] += own;
                }
                let shares = class_weights.iter().filter(|sum| **sum > 0.0).map(|sum| sum / weight);
                let cost = match self.objective {
                    Objective::Gini | Objective::Custom(_) => {
                        weight * (1.0 - shares.map(|p| p * p).sum::<f64>())
                    }
                    Objective::Entropy | Objective::GainRatio => {
                        -weight * shares.map(|p| p * p.log2()).sum::<f64>()
                    }
                    Objective::SquaredError { .. } => squares - sum * sum / weight,
                    Objective::Poisson => logs - sum * (sum / weight).ln(),
                    Objective::AbsoluteError => self.absolute_error(&rows[..=at], output),
                };
                costs[at] += cost / n_outputs as f64;
            }
        }
        costs
    }

    fn absolute_error(&self, rows: &[usize], output: usize) -> f64 {
        let targets = &self.problem.targets;
        let value = |row: usize| targets.values_of(row)[output];
        let around =
            |centre| rows.iter().map(|&row| targets.weight(row) * (value(row) - value(centre)).abs()).sum();
        rows.iter().map(|&centre| around(centre)).fold(f64::INFINITY, f64::min)
    }
}

/// The same splits, counts and values, to the last bit.
pub fn assert_same_tree(one: &Tree, other: &Tree) {
    let describe = |tree: &Tree| -> Vec<_> {
        let nodes = tree.nodes.iter();
        nodes.map(|node| (node.feature, node.threshold.to_bits(), node.missing, node.n_samples)).collect()
    };
    assert!(describe(one) == describe(other), "the splits differ");
    assert!(one.values == other.values, "the values differ");
}
