//! Gradient boosting, one stage at a time.

use super::cross_fitting::{DistinctRows, Folds};
use super::level_orders::LevelOrders;
use super::loss::{Curvature, Loss};
use super::monotonic_steps::pool_violations;
use super::scores::{RawScores, TreeRows};
use super::stage::{FittedStage, Stage, StepRule, Subsample};
use super::ties::{Member, TiedRows};
use crate::error::ensure;
use crate::grow::Preset;
use crate::random::derive;
use crate::simd::staged;
use crate::splitter::MissingRule;
use crate::tree::TreeArrays;
use crate::{Dataset, Matrix, Objective, Params, Result, Runtime, Targets, Tree, memory};

/// The least second derivative of a row, which keeps a Newton step finite. It shrinks with derivatives
/// that are all below [`SMALL_DERIVATIVE`], as under the Poisson loss of tiny rates.
const MIN_HESSIAN: f64 = 1e-10;
const SMALL_DERIVATIVE: f64 = 1e-3;

/// The features of every row, ranked and as given.
pub struct Features<'a> {
    /// To grow trees from. A stage leaves it as it was.
    pub ranked: &'a mut Dataset,
    /// To route the rows that a tree has not seen.
    pub matrix: Matrix<'a>,
}

/// A model that is being boosted.
pub struct Booster {
    loss: Box<dyn Loss>,
    scores: RawScores,
    /// The training rows, in rising order. The others are only scored.
    rows: Vec<u32>,
    /// For each raw score.
    level_orders: Vec<LevelOrders>,
    /// Under a loss with a kink, the residual of each row whose score equals its target.
    tied: Option<TiedRows>,
    /// What the next tree is fitted to.
    targets: Targets,
}

impl Booster {
    /// `raw` holds each row's starting scores, and `rows` are those to train on.
    pub fn new(loss: Box<dyn Loss>, truth: &Targets, raw: Vec<f64>, rows: Vec<u32>) -> Result<Self> {
        let scores = RawScores::new(truth, raw, loss.n_scores())?;
        let n_rows = scores.n_rows();
        ensure!(
            !rows.is_empty() && rows.iter().all(|&row| (row as usize) < n_rows),
            "the training rows are out of range"
        );
        let mut booster = Self {
            tied: loss.kink().map(|range| TiedRows::new(range, n_rows)).transpose()?,
            level_orders: memory::collected((0..loss.n_scores()).map(|_| LevelOrders::default()))?,
            targets: Targets::values(memory::zeroed(n_rows)?),
            loss,
            scores,
            rows,
        };
        booster.scores.evaluate(&*booster.loss, &Runtime::default())?;
        let residual = |&row: &u32| booster.scores.gradients[row as usize].residual;
        if booster.rows.iter().all(|row| residual(row) == residual(&booster.rows[0])) {
            // The first tree would have nothing to split on.
            booster.balance_ties(&memory::zeroed(n_rows)?, 1)?;
        }
        Ok(booster)
    }

    /// Lets later trees cut each feature that pays for its search by a cross-fitted order of its levels.
    /// The order comes from the present residuals, so this belongs before the first stage. `originals` names
    /// the row that each row is a copy of, or is empty; copies share a fold, and count once.
    pub fn order_levels(
        &mut self,
        data: &Dataset,
        params: &Params,
        originals: &[u32],
        seed: u64,
        runtime: &Runtime,
    ) -> Result<()> {
        ensure!(data.n_rows == self.scores.n_rows(), "X and y differ in length");
        let n_features = data.n_features();
        let is_charged = |&feature: &usize| data.columns[feature].penalty(params.category_penalty) > 0.0;
        let charged: Vec<usize> = (0..n_features).filter(is_charged).collect();
        if charged.is_empty() {
            return Ok(());
        }
        self.start_stage(runtime)?;
        let training = DistinctRows::new(&self.scores, &self.rows, originals)?;
        let orders_of = |_: &mut (), feature: usize| {
            let folds = Folds::new(data, feature, &training, derive(seed, feature as u64))?;
            memory::try_collected((0..self.scores.n_scores).map(|score| folds.order(&self.scores, score)))
        };
        let cells = (4 * charged.len()).saturating_mul(self.scores.raw.len());
        let mut by_feature = runtime.run(cells, || runtime.map(charged, orders_of))?;
        for (score, level_orders) in self.level_orders.iter_mut().enumerate() {
            let orders = by_feature.iter_mut().filter_map(|by_score| by_score[score].take()).collect();
            *level_orders = LevelOrders { orders, n_features };
        }
        Ok(())
    }

    /// The weighted mean loss of these rows, after the stages so far.
    pub fn mean_loss(&mut self, rows: &[u32], runtime: &Runtime) -> Result<f64> {
        self.scores.evaluate(&*self.loss, runtime)?;
        Ok(self.scores.mean_loss(rows))
    }

    /// Adds a stage that was fitted earlier, as if it had been fitted here.
    pub fn resume(
        &mut self,
        trees: &[&Tree],
        learning_rate: f64,
        matrix: Matrix,
        runtime: &Runtime,
    ) -> Result<()> {
        let (n_rows, n_features) = matrix.shape();
        self.scores.check_stage(trees, n_rows)?;
        ensure!(trees.iter().all(|tree| tree.n_features == n_features), "the stage does not match X");
        self.scores.start_stage(&mut *self.loss, &self.rows)?;
        for (score, tree) in trees.iter().enumerate() {
            let mut leaves = memory::filled(-1, n_rows)?;
            self.level_orders[score].route(tree, matrix, &mut leaves, runtime)?;
            self.add_tree(tree, &leaves, score, learning_rate, runtime)?;
        }
        Ok(())
    }

    /// Fits a stage and adds it to the scores.
    pub fn step(
        &mut self,
        mut features: Features,
        params: &Params,
        stage: Stage,
        runtime: &Runtime,
    ) -> Result<FittedStage> {
        let n_rows = self.scores.n_rows();
        ensure!(
            features.ranked.n_rows == n_rows
                && features.matrix.shape() == (n_rows, features.ranked.n_features()),
            "X and y differ in length"
        );
        ensure!(
            Preset::of(params).missing != MissingRule::Spread,
            "boosting needs trees that send each row one way"
        );
        ensure!(
            stage.rule == StepRule::Gradient || self.loss.curvature() != Curvature::None,
            "second_order needs a loss that has a curvature"
        );
        self.start_stage(runtime)?;
        let rows = Subsample::draw(&self.rows, stage)?;
        let unseen_loss_before = self.scores.mean_loss(&rows.unseen);
        let trees = runtime.run(if params.is_serial() { 0 } else { features.ranked.cells() }, || {
            let n_scores = self.scores.n_scores;
            let fit = |score| self.fit_tree(&mut features, params, stage, score, &rows.seen, runtime);
            let trees = (0..n_scores).map(fit).collect::<Result<_>>()?;
            if self.loss.is_parallel() {
                self.scores.evaluate(&*self.loss, runtime)?;
            }
            Ok(trees)
        })?;
        let loss = self.mean_loss(&rows.seen, runtime)?;
        let unseen_loss = self.mean_loss(&rows.unseen, runtime)?;
        Ok(FittedStage { trees, loss, unseen_loss_before, unseen_loss })
    }

    fn start_stage(&mut self, runtime: &Runtime) -> Result<()> {
        self.scores.start_stage(&mut *self.loss, &self.rows)?;
        self.scores.differentiate(&*self.loss, runtime)
    }

    /// Fits the tree of one raw score to some rows, and adds it to that score.
    fn fit_tree(
        &mut self,
        features: &mut Features,
        params: &Params,
        stage: Stage,
        score: usize,
        rows: &[u32],
        runtime: &Runtime,
    ) -> Result<Tree> {
        self.set_targets(score, stage.rule)?;
        let l2 = if let StepRule::Newton { l2 } = stage.rule { l2 } else { 0.0 };
        let params = Params {
            objective: Objective::SquaredError { l2 },
            seed: derive(stage.seed, score as u64),
            ..params.clone()
        };
        let orders = &self.level_orders[score];
        let grown = orders.grow(features.ranked, &self.targets, rows, &params, runtime)?;
        let mut tree = super::pruned(grown.tree, stage.ccp_alpha)?;
        let mut leaves = leaves_of(&tree, &grown.rows, self.scores.n_rows())?;
        if grown.rows.len() < leaves.len() {
            orders.route(&tree, features.matrix, &mut leaves, runtime)?;
        }
        if self.loss.curvature() != Curvature::Unit {
            let mut arrays = tree.into_arrays();
            let rows = TreeRows { scores: &self.scores, score, rows, leaves: &leaves };
            if stage.rule == StepRule::Gradient {
                self.loss.set_steps(&mut arrays, rows)?;
            }
            self.loss.limit_steps(&mut arrays, rows, stage.learning_rate)?;
            pool_violations(&mut arrays, &params.monotonic)?;
            if stage.rule == StepRule::Gradient {
                average_leaves(&mut arrays);
            }
            tree = Tree::new(arrays)?;
        }
        self.add_tree(&tree, &leaves, score, stage.learning_rate, runtime)?;
        Ok(tree)
    }

    /// A Newton step is least squares on the residual over the second derivative, weighted by that derivative.
    fn set_targets(&mut self, score: usize, rule: StepRule) -> Result<()> {
        let (scores, targets) = (&self.scores, &mut self.targets);
        let gradients = scores.gradients[score..].iter().step_by(scores.n_scores);
        if let (StepRule::Newton { .. }, Curvature::Varying(factor)) = (rule, self.loss.curvature()) {
            let sizes = gradients.clone().map(|pair| pair.hessian.max(pair.residual.abs()));
            let largest = sizes.clone().find(|size| *size >= SMALL_DERIVATIVE);
            let largest = largest.unwrap_or_else(|| sizes.fold(1e-200, f64::max));
            let least = MIN_HESSIAN * (largest / SMALL_DERIVATIVE).min(1.0);
            let weights = memory::at_least(targets.weights.get_or_insert_default(), scores.n_rows())?;
            for ((value, weight), gradient) in
                targets.values.iter_mut().zip(weights.iter_mut()).zip(gradients)
            {
                *weight = (factor * gradient.hessian).max(least);
                *value = gradient.residual / *weight;
            }
            weights.iter_mut().zip(scores.weights.iter().flatten()).for_each(|(weight, own)| *weight *= own);
            return Ok(());
        }
        targets.values.iter_mut().zip(gradients).for_each(|(value, gradient)| *value = gradient.residual);
        if let Some(tied) = &self.tied {
            for row in (0..scores.n_rows()).filter(|&row| scores.y[row] == scores.raw[row]) {
                targets.values[row] = tied.residual(row);
            }
        }
        targets.weights = scores.weights.as_deref().map(memory::copied).transpose()?;
        Ok(())
    }

    /// Adds a tree to one score of every row.
    fn add_tree(
        &mut self,
        tree: &Tree,
        leaves: &[i64],
        score: usize,
        rate: f64,
        runtime: &Runtime,
    ) -> Result<()> {
        self.scores.add_tree(tree, leaves, score, rate);
        if self.tied.is_some() {
            self.scores.evaluate(&*self.loss, runtime)?;
            let unmoved = |&leaf: &i64| if tree.values[leaf as usize] == 0.0 { leaf } else { -1 };
            self.balance_ties(&memory::collected(leaves.iter().map(unmoved))?, tree.nodes.len())?;
        }
        Ok(())
    }

    /// `groups` gives each row's group, or a negative number for none.
    fn balance_ties(&mut self, groups: &[i64], n_groups: usize) -> Result<()> {
        let (Some(tied), scores) = (&mut self.tied, &self.scores) else { return Ok(()) };
        let members =
            self.rows.iter().map(|&row| row as usize).filter(|&row| groups[row] >= 0).map(|row| Member {
                row,
                group: groups[row] as usize,
                weight: scores.weight(row),
                residual: (scores.y[row] != scores.raw[row]).then_some(scores.gradients[row].residual),
            });
        tied.balance(members, n_groups)
    }
}

/// Gives each inner node the mean of its leaves.
fn average_leaves(tree: &mut TreeArrays) {
    for id in (0..tree.nodes.len()).rev().filter(|&id| !tree.nodes[id].is_leaf()) {
        let part = |&child: &u32| {
            tree.values[child as usize] * (tree.nodes[child as usize].weight / tree.nodes[id].weight)
        };
        tree.values[id] = tree.children[tree.nodes[id].child_range()].iter().map(part).sum();
    }
}

/// Each row's leaf, given the tree's rows in the depth-first order of their leaves. Other rows get -1.
fn leaves_of(tree: &Tree, mut listed: &[u32], n_rows: usize) -> Result<Vec<i64>> {
    let mut leaves = memory::filled(-1, n_rows)?;
    let mut stack = vec![0];
    while let Some(id) = stack.pop() {
        stack.extend(tree.children_of(id).iter().rev().map(|&child| child as usize));
        if tree.nodes[id].is_leaf() {
            let rows = listed.split_off(..tree.nodes[id].n_samples as usize).expect("leaves divide the rows");
            staged(rows, |row| row as usize, |row| leaves[row] = id as i64);
        }
    }
    Ok(leaves)
}
