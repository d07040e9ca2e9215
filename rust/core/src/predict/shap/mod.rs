//! Exact path-dependent SHAP values, by quadrature.
//!
//! Take a leaf, and each distinct feature `j` on its path. Its *cover* `c` is the product of the weight
//! shares of `j`'s branches, and `s` is the share of the row that passes them. With the *factor*
//! `q(t) = c (1 - t) + s t`, the leaf gives feature `i` its value times the integral from 0 to 1 of
//! `(s_i - c_i) / q_i` times the product of all factors. One walk of the tree carries that product down, and
//! the leaves' sums up (`walk.rs`).

mod quadrature;
mod walk;

use std::collections::BTreeMap;

use self::quadrature::{n_points_for, rule};
use self::walk::{LANES, ShapBlock, branch_share, children_weight};
use super::Ensemble;
use super::block::check_rows;
use crate::{Matrix, Result, Runtime, Tree, memory};

/// How an ensemble's sums for some rows are owed to their features.
pub struct ShapValues {
    /// Rows by features by the ensemble's width.
    pub values: Vec<f64>,
    /// The sums' means over the training weight, to which a row's values add.
    pub base_values: Vec<f64>,
}

impl Ensemble<'_> {
    /// The SHAP values of [`Self::predict`].
    pub fn shap_values(&self, matrix: Matrix, runtime: &Runtime) -> Result<ShapValues> {
        let (n_features, tree_width, width) = (self.trees[0].n_features, self.trees[0].width, self.width());
        check_rows(matrix, n_features, runtime)?;
        let n_rows = matrix.shape().0;
        let mut values = memory::zeroed(n_rows.saturating_mul(n_features).saturating_mul(width))?;
        let mut base_values: Vec<f64> = memory::zeroed(width)?;
        let first_column = |index: usize| index % self.n_groups * tree_width;
        let (mut rules, mut n_points) = (BTreeMap::new(), memory::reserved(self.trees.len())?);
        let mut uses = memory::zeroed(n_features)?;
        for (index, tree) in self.trees.iter().enumerate() {
            runtime.check()?;
            add_mean(tree, self.rates[index], &mut base_values[first_column(index)..])?;
            let own = n_points_for(most_distinct_features(tree, &mut uses)?);
            rules.entry(own).or_insert_with(|| rule(own));
            n_points.push(own);
        }
        // Wide answers need more memory for each row, which should stay in the cache.
        let block_rows = LANES * (32 / tree_width).clamp(2, 8);
        let blocks = memory::collected(values.chunks_mut(block_rows * n_features * width).enumerate())?;
        let n_nodes: usize = self.trees.iter().map(|tree| tree.nodes.len()).sum();
        let explain = |block: &mut ShapBlock, (number, out): (usize, &mut [f64])| {
            let first = number * block_rows;
            block.start(first..n_rows.min(first + block_rows), n_features, width)?;
            for (index, tree) in self.trees.iter().enumerate() {
                for points in &rules[&n_points[index]] {
                    block.add_tree(tree, self.rates[index], first_column(index), points, matrix, runtime)?;
                }
            }
            block.write(out);
            Ok(())
        };
        runtime.run(n_rows.saturating_mul(n_nodes) / 4, || runtime.map(blocks, explain))?;
        Ok(ShapValues { values, base_values })
    }
}

/// Adds the mean of the leaves' answers, times `rate`.
fn add_mean(tree: &Tree, rate: f64, sums: &mut [f64]) -> Result<()> {
    let mut shares = memory::filled(rate, tree.nodes.len())?;
    for id in 0..tree.nodes.len() {
        let total = children_weight(tree, id);
        for &child in tree.children_of(id) {
            shares[child as usize] = shares[id] * branch_share(tree, id, child as usize, total);
        }
        if tree.nodes[id].is_leaf() {
            sums.iter_mut().zip(tree.value(id)).for_each(|(sum, value)| *sum += shares[id] * value);
        }
    }
    Ok(())
}

/// On any one path. `uses` has a zero for each feature, and is left so.
fn most_distinct_features(tree: &Tree, uses: &mut [u32]) -> Result<usize> {
    enum Step {
        Enter(usize),
        Leave(usize),
    }
    let (mut steps, mut n_distinct, mut most) = (vec![Step::Enter(0)], 0, 0);
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(id) if tree.nodes[id].is_leaf() => most = most.max(n_distinct),
            Step::Enter(id) => {
                let feature = tree.nodes[id].feature as usize;
                n_distinct += usize::from(uses[feature] == 0);
                uses[feature] += 1;
                steps.try_reserve(1 + tree.children_of(id).len())?;
                steps.push(Step::Leave(feature));
                steps.extend(tree.children_of(id).iter().map(|&child| Step::Enter(child as usize)));
            }
            Step::Leave(feature) => {
                uses[feature] -= 1;
                n_distinct -= usize::from(uses[feature] == 0);
            }
        }
    }
    Ok(most)
}
