//! C4.5's error-based pruning, with subtree raising.

use std::collections::BTreeMap;

use super::pruning_set::{Counts, ErrorCount, PruningSet, errors};
use crate::criterion::{Batch, Setup, impurities};
use crate::error::ensure;
use crate::splitter::c45::EPSILON;
use crate::tree::{BranchRows, Node, TreeArrays, WeightedRow, divide_rows};
use crate::{Objective, Result, Tree, memory};

/// A simpler tree wins unless it is expected to make this many more errors.
const SLACK: f64 = 0.1;

/// A one-sided confidence limit on a leaf's errors.
#[derive(Clone, Copy)]
pub struct Confidence {
    /// The chance that the true error rate lies above the limit.
    pub level: f64,
    /// The standard normal quantile of `1 - level`.
    pub z: f64,
}

impl Confidence {
    fn estimate(self, tally: ErrorCount) -> f64 {
        let ErrorCount { weight, errors } = tally;
        if weight < EPSILON { 0.0 } else { errors + self.added(weight, errors) }
    }

    fn added(self, weight: f64, errors: f64) -> f64 {
        if errors < 1.0 {
            let none = weight * (1.0 - self.level.powf(1.0 / weight));
            return none + errors * (self.added(weight, 1.0) - none);
        }
        if errors + 0.5 >= weight {
            return (weight - errors).max(0.0);
        }
        let (rate, z2) = ((errors + 0.5) / weight, self.z * self.z);
        let spread = self.z * (rate * (1.0 - rate) / weight + z2 / (4.0 * weight * weight)).sqrt();
        weight * (rate + z2 / (2.0 * weight) + spread) / (1.0 + z2 / weight) - errors
    }
}

type Rows = Vec<WeightedRow>;

enum Task {
    /// Count these rows at a node and hand them down.
    Enter(usize, BranchRows),
    /// Prune a node whose children have been pruned.
    Decide(usize),
    /// Free the rows of a node whose parent has kept its own.
    Release(usize),
}

/// `raising` names the objective that the tree was grown by, with which raised subtrees are
/// described afresh; the pruning set must then be the training rows. `None` raises nothing.
pub fn error_based(
    tree: &Tree,
    pruning_set: &PruningSet,
    confidence: Confidence,
    raising: Option<Objective>,
) -> Result<Tree> {
    ensure!(pruning_set.matrix.shape().1 == tree.n_features, "the tree was grown on other features");
    let (n_nodes, width) = (tree.nodes.len(), pruning_set.n_classes()?);
    let mut pruner = Pruner {
        tree: tree.copied()?,
        pruning_set,
        confidence,
        counts: Counts { sums: memory::zeroed(n_nodes * width)?, width },
        estimates: memory::zeroed(n_nodes)?,
        rows: memory::collected((0..n_nodes).map(|_| Rows::new()))?,
        sizes: memory::zeroed(n_nodes)?,
        raised: memory::zeroed(n_nodes)?,
        spreads: false,
    };
    let all = memory::collected(
        pruning_set
            .rows
            .iter()
            .map(|&row| WeightedRow { row, weight: pruning_set.targets.weight(row as usize) }),
    )?;
    let mut tasks = vec![Task::Enter(0, BranchRows::whole(all))];
    while let Some(task) = tasks.pop() {
        pruning_set.runtime.check()?;
        match task {
            Task::Enter(id, branch) => pruner.enter(id, branch.into_rows()?, &mut tasks)?,
            Task::Release(id) => pruner.rows[id] = Rows::new(),
            Task::Decide(id) => pruner.decide(id, raising.is_some(), &mut tasks)?,
        }
    }
    if let Some(objective) = raising {
        pruner.describe_raised(objective, tree.nodes[0].weight)?;
    }
    Tree::new(pruner.tree.in_preorder(0, |_| false)?)
}

struct Pruner<'a, 'e> {
    tree: TreeArrays,
    pruning_set: &'a PruningSet<'e>,
    confidence: Confidence,
    counts: Counts,
    /// The estimated errors of each pruned subtree.
    estimates: Vec<f64>,
    /// Where a row is spread, the node keeps its rows until it is decided. Other nodes hand their
    /// rows down and collect them back, so a long chain holds each row once.
    rows: Vec<Rows>,
    sizes: Vec<u32>,
    raised: Vec<bool>,
    /// Whether any row has been spread over branches, whose shares then depend on all rows.
    spreads: bool,
}

impl Pruner<'_, '_> {
    fn class_weights(&self, rows: &Rows, sums: &mut [f64]) {
        rows.iter().for_each(|&WeightedRow { row, weight }| {
            sums[self.pruning_set.targets.labels[row as usize] as usize] += weight
        });
    }

    /// Each branch's rows, and whether any went down several. Rows that stay at the node are dropped.
    fn divide(&self, id: usize, rows: &Rows) -> Result<(Vec<BranchRows>, bool)> {
        let node = &self.tree.nodes[id];
        let branch_of =
            |row: usize| self.tree.branch(node, self.pruning_set.matrix.get(row, node.feature as usize));
        let branches = divide_rows(rows.iter().copied(), node.n_children as usize, branch_of)?;
        let spreads = branches[0].has_spread_rows();
        Ok((branches, spreads))
    }

    fn enter(&mut self, id: usize, rows: Rows, tasks: &mut Vec<Task>) -> Result<()> {
        let mut sums = vec![0.0; self.counts.width];
        self.class_weights(&rows, &mut sums);
        self.counts.sums[id * sums.len()..][..sums.len()].copy_from_slice(&sums);
        (self.estimates[id], self.sizes[id]) = (self.confidence.estimate(errors(&sums)), rows.len() as u32);
        if self.tree.nodes[id].is_leaf() {
            self.rows[id] = rows;
            return Ok(());
        }
        let (branches, spread) = self.divide(id, &rows)?;
        self.spreads |= spread;
        self.rows[id] = if spread { rows } else { Rows::new() };
        tasks.push(Task::Decide(id));
        for (&child, rows) in self.tree.children_of(id).iter().zip(branches) {
            self.raised[child as usize] |= self.raised[id];
            if spread {
                memory::push(tasks, Task::Release(child as usize))?;
            }
            memory::push(tasks, Task::Enter(child as usize, rows))?;
        }
        Ok(())
    }

    fn decide(&mut self, id: usize, raising: bool, tasks: &mut Vec<Task>) -> Result<()> {
        let children: Vec<usize> = self.tree.children_of(id).iter().map(|&child| child as usize).collect();
        let weight = |child: usize| self.counts.errors(child).weight;
        let heaviest = children.iter().fold(children[0], |best, &child| {
            if weight(best) - weight(child) < EPSILON { child } else { best }
        });
        let mut rows = std::mem::take(&mut self.rows[heaviest]);
        let n_own = rows.len();
        for &child in &children {
            rows.try_reserve(self.rows[child].len())?;
            rows.extend(std::mem::take(&mut self.rows[child]));
        }
        if !self.rows[id].is_empty() {
            rows = std::mem::take(&mut self.rows[id]);
        }
        let (as_leaf, as_subtree) =
            (self.estimates[id], children.iter().map(|&child| self.estimates[child]).sum::<f64>());
        let mut as_raised = if raising { as_leaf } else { f64::INFINITY };
        if raising && !self.tree.nodes[heaviest].is_leaf() {
            // Unless rows are spread, the heaviest child's own rows end where they did.
            let added = if self.spreads {
                None
            } else {
                self.estimate_with(heaviest, memory::copied(&rows[n_own..])?, true)?
            };
            let estimate = if added.is_some() {
                added
            } else {
                self.estimate_with(heaviest, memory::copied(&rows)?, false)?
            };
            as_raised = estimate.expect("counting afresh always succeeds");
        }
        let at_most = |a: f64, b: f64| a - (b + SLACK) < EPSILON;
        let old = self.tree.nodes[id];
        if at_most(as_leaf, as_subtree) && at_most(as_leaf, as_raised) {
            self.tree.nodes[id] = Node::leaf(old.n_samples, old.weight, old.impurity);
        } else if at_most(as_raised, as_subtree) {
            (self.tree.nodes[id], self.raised[id]) = (self.tree.nodes[heaviest], true);
            tasks.push(Task::Enter(id, BranchRows::whole(rows)));
            return Ok(());
        } else {
            self.estimates[id] = as_subtree;
        }
        self.rows[id] = rows;
        Ok(())
    }

    /// A subtree's estimated errors on `rows`, or with `adding` on these and its own together.
    /// Adding fails if it spreads a row.
    fn estimate_with(&self, top: usize, rows: Rows, adding: bool) -> Result<Option<f64>> {
        let mut estimate = if adding { self.estimates[top] } else { 0.0 };
        let (mut pending, mut sums) = (vec![(top, BranchRows::whole(rows))], vec![0.0; self.counts.width]);
        while let Some((id, branch)) = pending.pop() {
            let rows = branch.into_rows()?;
            if rows.is_empty() {
                continue;
            }
            if rows.len() > 1000 {
                self.pruning_set.runtime.check()?;
            }
            if self.tree.nodes[id].is_leaf() {
                if adding {
                    sums.copy_from_slice(self.counts.of(id));
                    estimate -= self.estimates[id];
                } else {
                    sums.fill(0.0);
                }
                self.class_weights(&rows, &mut sums);
                estimate += self.confidence.estimate(errors(&sums));
                continue;
            }
            let (branches, spread) = self.divide(id, &rows)?;
            if adding && spread {
                return Ok(None);
            }
            let children = self.tree.children_of(id).iter().map(|&child| child as usize);
            pending.try_reserve(branches.len())?;
            pending.extend(children.zip(branches));
        }
        Ok(Some(estimate))
    }

    /// Brings the sizes, values, impurities and gains of raised nodes up to date.
    fn describe_raised(&mut self, objective: Objective, total_weight: f64) -> Result<()> {
        // Each raised node, and the node whose rows it answers by: itself or, if empty, its parent.
        let (mut sources, mut pending) = (BTreeMap::new(), vec![(0, 0)]);
        while let Some((id, parent)) = pending.pop() {
            let source = if self.sizes[id] > 0 { id } else { parent };
            sources.extend(self.raised[id].then_some((id, source)));
            pending.extend(self.tree.children_of(id).iter().map(|&child| (child as usize, source)));
        }
        if sources.is_empty() {
            return Ok(());
        }
        let setup =
            Setup { targets: self.pruning_set.targets, n_rows: 0, needs_counts: false, may_skip_cuts: false };
        let criterion = objective.criterion(setup)?;
        let criterion = criterion.batched();
        let sums: Vec<f64> = sources.values().flat_map(|&source| self.counts.of(source)).copied().collect();
        let batch = || {
            Batch::from_rows(
                &sums,
                sources.values().map(|&source| self.counts.errors(source).weight).collect(),
            )
        };
        let (values, width) = (criterion.values(batch()?)?, self.tree.width);
        ensure!(values.len() == sources.len() * width, "the criterion did not give a value for each node");
        let scores =
            criterion.capabilities().impurity.then(|| impurities(criterion, batch()?)).transpose()?;
        let unit = total_weight / self.counts.errors(0).weight;
        for (index, &id) in sources.keys().enumerate().rev() {
            self.tree.values[id * width..][..width].copy_from_slice(&values[index * width..][..width]);
            let children = self.tree.children_of(id).iter().map(|&child| &self.tree.nodes[child as usize]);
            let remaining: f64 = children.map(|child| child.weight * child.impurity).sum();
            let node = &mut self.tree.nodes[id];
            (node.n_samples, node.weight) = (self.sizes[id], unit * self.counts.errors(id).weight);
            if let Some(scores) = &scores {
                node.impurity = if node.n_samples > 0 { scores[index] } else { 0.0 };
                node.gain =
                    if node.is_leaf() { 0.0 } else { (node.impurity - remaining / node.weight).max(0.0) };
            }
            if node.below != node.threshold {
                // The new rows may lie between the values that the threshold was drawn between.
                (node.below, node.above) = (f64::NAN, f64::NAN);
            }
        }
        Ok(())
    }
}
