//! The rows that a pruner judges a tree on.

use crate::error::ensure;
use crate::{Matrix, Result, Runtime, Targets, Tree, memory};

/// Rows with their targets.
pub struct PruningSet<'a> {
    pub(super) matrix: Matrix<'a>,
    /// Class indices or target values.
    pub(super) targets: &'a Targets,
    pub(super) rows: Vec<u32>,
    pub(super) runtime: &'a Runtime<'a>,
}

/// The class weights of some rows at each node.
pub(super) struct Counts {
    pub sums: Vec<f64>,
    pub width: usize,
}

impl Counts {
    pub fn of(&self, node: usize) -> &[f64] {
        &self.sums[node * self.width..][..self.width]
    }

    pub fn errors(&self, node: usize) -> ErrorCount {
        errors(self.of(node))
    }
}

/// A node's weight, and how much of it is outside its heaviest class.
#[derive(Clone, Copy)]
pub(super) struct ErrorCount {
    pub weight: f64,
    pub errors: f64,
}

pub(super) fn errors(sums: &[f64]) -> ErrorCount {
    let weight: f64 = sums.iter().sum();
    ErrorCount { weight, errors: weight - sums.iter().fold(0.0, |most: f64, sum| most.max(*sum)) }
}

impl<'a> PruningSet<'a> {
    /// All rows, or the given ones. Those without weight are left out.
    pub fn new(
        matrix: Matrix<'a>,
        targets: &'a Targets,
        rows: Option<&[u32]>,
        runtime: &'a Runtime<'a>,
    ) -> Result<Self> {
        let n_rows = matrix.shape().0;
        targets.check(n_rows)?;
        let mut rows = rows.map_or_else(|| memory::collected(0..n_rows as u32), memory::copied)?;
        ensure!(rows.iter().all(|&row| (row as usize) < n_rows), "rows must be below {n_rows}");
        rows.retain(|&row| targets.weight(row as usize) > 0.0);
        ensure!(!rows.is_empty(), "there are no rows to judge the tree on");
        Ok(Self { matrix, targets, rows, runtime })
    }

    /// Calls `visit(row, ends)` with the nodes at which each row ends, and its shares in them.
    pub(super) fn route(
        &self,
        tree: &Tree,
        mut visit: impl FnMut(usize, &[(usize, f64)]) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.matrix.shape().1 == tree.n_features, "the tree was grown on other features");
        let (mut ends, mut unchecked) = (Vec::new(), 0);
        for &row in &self.rows {
            ends.clear();
            tree.descend(
                0,
                |feature| self.matrix.get(row as usize, feature),
                |node, share| ends.push((node, share)),
            );
            visit(row as usize, &ends)?;
            unchecked += ends.len();
            if unchecked >= 1024 {
                unchecked = 0;
                self.runtime.check()?;
            }
        }
        Ok(())
    }

    pub(super) fn n_classes(&self) -> Result<usize> {
        ensure!(
            self.targets.n_classes.len() == 1,
            "this pruner counts errors, so it needs one column of classes"
        );
        Ok(self.targets.n_classes[0])
    }

    pub(super) fn counts(&self, tree: &Tree) -> Result<Counts> {
        let width = self.n_classes()?;
        let mut sums: Vec<f64> = memory::zeroed(tree.nodes.len() * width)?;
        self.route(tree, |row, ends| {
            for &(node, share) in ends {
                sums[node * width + self.targets.labels[row] as usize] += share * self.targets.weight(row);
            }
            Ok(())
        })?;
        for id in (0..tree.nodes.len()).rev() {
            for &child in tree.children_of(id) {
                (0..width).for_each(|class| sums[id * width + class] += sums[child as usize * width + class]);
            }
        }
        Ok(Counts { sums, width })
    }

    pub(super) fn check_loss(&self, tree: &Tree) -> Result<()> {
        ensure!(
            tree.width == self.targets.width(),
            "this pruner needs a tree that predicts every column of y"
        );
        Ok(())
    }
}

/// For each node, `of_leaf` summed over the leaves below it.
pub(super) fn over_leaves(tree: &Tree, of_leaf: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
    let mut sums: Vec<f64> = memory::zeroed(tree.nodes.len())?;
    for id in (0..sums.len()).rev() {
        let children = tree.children_of(id);
        sums[id] = if children.is_empty() {
            of_leaf(id)
        } else {
            children.iter().map(|&child| sums[child as usize]).sum()
        };
    }
    Ok(sums)
}
