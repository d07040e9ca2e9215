//! Gradient boosting, one stage at a time.

use super::loss::{Loss, Slope, quantile};
use super::ties::{Member, TiedRows};
use crate::error::ensure;
use crate::grow::grow_ordered;
use crate::random::derive;
use crate::simd::staged;
use crate::tree::{Node, Parts};
use crate::{Dataset, Matrix, Objective, Params, Result, Runtime, Sample, Tree, memory};

/// The least curvature of a row, which keeps a Newton step finite.
const MIN_CURVATURE: f64 = 1e-10;

/// The most by which one tree changes a log-odds.
const MAX_STEP: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Stage {
    pub learning_rate: f64,
    /// The share of the training rows that the stage's trees see.
    pub subsample: f64,
    /// Uses XGBoost's Newton gains and leaves, with this L2 penalty on the leaves.
    pub second_order: Option<f64>,
    pub ccp_alpha: f64,
    pub seed: u64,
}

/// The raw scores of every row after the stages so far.
pub struct Booster {
    loss: Loss,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    /// The training rows, in rising order. The others are only scored.
    rows: Vec<u32>,
    n_scores: usize,
    raw: Vec<f64>,
    slopes: Vec<Slope>,
    losses: Vec<f64>,
    /// Whether the slopes and losses are those of the raw scores.
    is_evaluated: bool,
    /// Where Huber's loss turns from squared to absolute.
    delta: f64,
    /// Under a loss with a kink, the residual of each row whose score equals its target.
    tied: Option<TiedRows>,
    /// What the next tree is fitted to.
    targets: Sample,
}

impl Booster {
    /// `raw` holds each row's starting scores.
    pub fn new(loss: Loss, truth: &Sample, raw: Vec<f64>, rows: Vec<u32>) -> Result<Self> {
        let y = if truth.labels.is_empty() {
            memory::copied(&truth.values)?
        } else {
            memory::collected(truth.labels.iter().map(|&label| label.into()))?
        };
        truth.check(y.len())?;
        let n_scores = if loss == Loss::Multinomial { truth.width() } else { 1 };
        ensure!(raw.len() == y.len() * n_scores, "there must be {n_scores} starting scores for each row");
        ensure!(loss != Loss::Multinomial || !truth.labels.is_empty(), "this loss is for classification");
        ensure!(
            !rows.is_empty() && rows.iter().all(|&row| (row as usize) < y.len()),
            "the training rows are out of range"
        );
        let (slopes, losses, targets) =
            (memory::zeroed(raw.len())?, memory::zeroed(y.len())?, Sample::values(memory::zeroed(y.len())?));
        let tied = loss.kink().map(|range| TiedRows::new(range, y.len())).transpose()?;
        let mut booster = Self {
            loss,
            y,
            weights: truth.weights.as_deref().map(memory::copied).transpose()?,
            rows,
            n_scores,
            raw,
            slopes,
            losses,
            is_evaluated: false,
            delta: 0.0,
            tied,
            targets,
        };
        booster.evaluate(&Runtime::default())?;
        let residual = |&row: &u32| booster.slopes[row as usize].residual;
        if booster.rows.iter().all(|row| residual(row) == residual(&booster.rows[0])) {
            // The first tree would have nothing to split on.
            booster.balance_ties(&memory::zeroed(booster.y.len())?, 1)?;
        }
        Ok(booster)
    }

    /// Adds a stage that was fitted earlier, as if it had been fitted here.
    pub fn resume(
        &mut self,
        trees: &[&Tree],
        learning_rate: f64,
        matrix: Matrix,
        runtime: &Runtime,
    ) -> Result<()> {
        let fits = trees.len() == self.n_scores && trees.iter().all(|tree| tree.width == 1);
        ensure!(fits && matrix.shape().0 == self.y.len(), "the stage does not match the scores");
        for (score, tree) in trees.iter().enumerate() {
            self.add(tree, &tree.apply(matrix, runtime)?, score, learning_rate, runtime)?;
        }
        self.is_evaluated = false;
        Ok(())
    }

    /// Adds a tree to one score of every row.
    fn add(&mut self, tree: &Tree, leaves: &[i64], score: usize, rate: f64, runtime: &Runtime) -> Result<()> {
        for (raw, &leaf) in self.raw.chunks_exact_mut(self.n_scores).zip(leaves) {
            raw[score] += rate * tree.values[leaf as usize];
        }
        if self.tied.is_some() {
            self.evaluate(runtime)?;
            let unmoved = |&leaf: &i64| if tree.values[leaf as usize] == 0.0 { leaf } else { -1 };
            self.balance_ties(&memory::collected(leaves.iter().map(unmoved))?, tree.nodes.len())?;
        }
        Ok(())
    }

    fn balance_ties(&mut self, groups: &[i64], n_groups: usize) -> Result<()> {
        let Some(tied) = &mut self.tied else { return Ok(()) };
        let rows =
            self.rows.iter().map(|&row| row as usize).filter(|&row| groups[row] >= 0).map(|row| Member {
                row,
                group: groups[row] as usize,
                weight: self.weights.as_ref().map_or(1.0, |weights| weights[row]),
                residual: (self.y[row] != self.raw[row]).then_some(self.slopes[row].residual),
            });
        tied.balance(rows, n_groups)
    }

    fn weight(&self, row: u32) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row as usize])
    }

    fn evaluate(&mut self, runtime: &Runtime) -> Result<()> {
        const ROWS: usize = 8192;
        let (loss, delta, n_scores) = (self.loss, self.delta, self.n_scores);
        let scores = self.raw.chunks(ROWS * n_scores).zip(self.slopes.chunks_mut(ROWS * n_scores));
        let parts = scores.zip(self.y.chunks(ROWS).zip(self.losses.chunks_mut(ROWS))).collect();
        let each = |_: &mut (), ((raw, slopes), (y, losses)): ((&[f64], _), _)| {
            let finite = raw.iter().fold(true, |all, raw| all & raw.is_finite());
            ensure!(finite, "the scores are no longer finite; lower learning_rate");
            runtime.simd.vectorize(
                #[inline(always)]
                || loss.evaluate_all(y, raw, delta, slopes, losses),
            );
            Ok(())
        };
        runtime.map(parts, each)?;
        self.is_evaluated = true;
        Ok(())
    }

    /// The weighted mean loss of these rows.
    pub fn mean_loss(&self, rows: &[u32]) -> f64 {
        if self.weights.is_none() && rows.len() == self.y.len() {
            return self.losses.chunks(64).map(|losses| losses.iter().sum::<f64>()).sum::<f64>()
                / rows.len() as f64;
        }
        let add = |(loss, total), &row: &u32| {
            (loss + self.weight(row) * self.losses[row as usize], total + self.weight(row))
        };
        let (loss, total) = rows.iter().filter(|&&row| (row as usize) < self.y.len()).fold((0.0, 0.0), add);
        loss / total
    }

    /// Adds one tree for each score. Also gives the mean loss of the rows that the trees saw, and that
    /// of the other training rows before and after.
    pub fn step(
        &mut self,
        (data, matrix): (&Dataset, Matrix),
        params: &Params,
        stage: Stage,
        runtime: &Runtime,
    ) -> Result<(Vec<Tree>, [f64; 3])> {
        ensure!(data.n_rows == self.y.len() && matrix.shape().0 == self.y.len(), "X and y differ in length");
        ensure!(!params.is_c45(), "boosting needs trees that send each row one way");
        ensure!(
            stage.second_order.is_none() || self.loss.is_smooth(),
            "second_order needs a loss that has a curvature"
        );
        if let Loss::Huber(level) = self.loss {
            let error =
                |&row: &u32| ((self.y[row as usize] - self.raw[row as usize]).abs(), self.weight(row));
            let mut errors = memory::collected(self.rows.iter().map(error))?;
            self.delta = quantile(&mut errors, level);
            if self.delta == 0.0 {
                // No row would have a gradient, so those that are met exactly do not count.
                errors.retain(|error| error.0 > 0.0);
                self.delta = if errors.is_empty() { 0.0 } else { quantile(&mut errors, level) };
            }
            self.is_evaluated = false;
        }
        if !self.is_evaluated {
            self.evaluate(runtime)?;
        }
        let (bag, others) = self.draw(stage)?;
        let before = self.mean_loss(&others);
        let objective = Objective::SquaredError { l2: stage.second_order.unwrap_or(0.0) };
        let n_scores = self.n_scores;
        let cells = if params.is_serial() { 0 } else { data.cells() };
        let grow_one = |this: &mut Self, score: usize| {
            this.aim(score, stage.second_order.is_some())?;
            let params = Params { objective, seed: derive(stage.seed, score as u64), ..params.clone() };
            let (tree, order) = grow_ordered(data, &this.targets, &bag, &params, runtime)?;
            let mut tree = super::pruned(tree, stage.ccp_alpha)?;
            let leaves = if order.len() == data.n_rows {
                leaves_of(&tree, &order)?
            } else {
                tree.apply(matrix, runtime)?
            };
            if this.loss != Loss::Squared {
                let mut parts = tree.into_parts();
                if stage.second_order.is_none() {
                    this.search_steps(&mut parts, &leaves, &bag, score)?;
                }
                if matches!(this.loss, Loss::Binomial | Loss::Multinomial) {
                    this.bound_steps(&mut parts, &leaves, &bag, score, stage.learning_rate)?;
                }
                if stage.second_order.is_none() {
                    average_leaves(&mut parts);
                }
                tree = Tree::new(parts)?;
            }
            this.add(&tree, &leaves, score, stage.learning_rate, runtime)?;
            Ok(tree)
        };
        let trees = runtime.run(cells, || {
            let trees = (0..n_scores).map(|score| grow_one(self, score)).collect::<Result<_>>()?;
            self.evaluate(runtime).map(|()| trees)
        })?;
        Ok((trees, [self.mean_loss(&bag), before, self.mean_loss(&others)]))
    }

    /// The rows of a stage, drawn without replacement, and the other training rows.
    fn draw(&self, stage: Stage) -> Result<(Vec<u32>, Vec<u32>)> {
        let (len, mut rng) = (self.rows.len(), fastrand::Rng::with_seed(stage.seed));
        let wanted = ((stage.subsample * len as f64) as usize).clamp(1, len);
        if wanted == len {
            return Ok((memory::copied(&self.rows)?, Vec::new()));
        }
        let (mut bag, mut others) = (memory::reserved(wanted)?, memory::reserved(len - wanted)?);
        for (passed, &row) in self.rows.iter().enumerate() {
            let side = if (rng.u32(..(len - passed) as u32) as usize) < wanted - bag.len() {
                &mut bag
            } else {
                &mut others
            };
            side.push(row);
        }
        Ok((bag, others))
    }

    /// A Newton step is least squares on the residual over the curvature, weighted by the curvature.
    fn aim(&mut self, score: usize, second_order: bool) -> Result<()> {
        let slopes = self.slopes[score..].iter().step_by(self.n_scores);
        if !second_order || self.loss == Loss::Squared {
            self.targets.values.iter_mut().zip(slopes).for_each(|(value, slope)| *value = slope.residual);
            if let Some(tied) = &self.tied {
                for row in (0..self.y.len()).filter(|&row| self.y[row] == self.raw[row]) {
                    self.targets.values[row] = tied.residual(row);
                }
            }
            self.targets.weights = self.weights.as_deref().map(memory::copied).transpose()?;
            return Ok(());
        }
        // XGBoost doubles the multinomial curvature, which makes it an upper bound.
        let factor = if self.loss == Loss::Multinomial { 2.0 } else { 1.0 };
        let weights = memory::at_least(self.targets.weights.get_or_insert_default(), self.y.len())?;
        for ((value, weight), slope) in self.targets.values.iter_mut().zip(weights.iter_mut()).zip(slopes) {
            *weight = (factor * slope.curvature).max(MIN_CURVATURE);
            *value = slope.residual / *weight;
        }
        weights.iter_mut().zip(self.weights.iter().flatten()).for_each(|(weight, own)| *weight *= own);
        Ok(())
    }

    /// Gives each leaf the step that suits the loss.
    fn search_steps(&self, tree: &mut Parts, leaves: &[i64], bag: &[u32], score: usize) -> Result<()> {
        if self.loss.is_smooth() {
            let mut sums: Vec<[f64; 2]> = memory::zeroed(tree.nodes.len())?;
            let read = |row: u32| {
                (
                    leaves[row as usize] as usize,
                    self.weight(row),
                    self.slopes[row as usize * self.n_scores + score],
                )
            };
            staged(bag, read, |(leaf, weight, slope)| {
                sums[leaf] =
                    [sums[leaf][0] + weight * slope.residual, sums[leaf][1] + weight * slope.curvature]
            });
            let factor = if self.loss == Loss::Multinomial { 1.0 - 1.0 / self.n_scores as f64 } else { 1.0 };
            for ((value, [residual, curvature]), node) in tree.values.iter_mut().zip(sums).zip(&tree.nodes) {
                *value = factor * residual / curvature.max(1e-150 * node.weight).max(f64::MIN_POSITIVE);
            }
        } else {
            let mut errors = memory::collected(tree.nodes.iter().map(|_| Vec::new()))?;
            for &row in bag {
                let errors = &mut errors[leaves[row as usize] as usize];
                errors.try_reserve(1)?;
                errors.push((self.y[row as usize] - self.raw[row as usize], self.weight(row)));
            }
            let filled = tree.values.iter_mut().zip(&mut errors).filter(|(_, errors)| !errors.is_empty());
            filled.for_each(|(value, errors)| *value = self.loss.step(errors, self.delta));
        }
        Ok(())
    }

    /// Under the log loss, a Newton step from a very small probability overshoots without limit. A step
    /// is cut to [`MAX_STEP`], and then halved until it no longer raises the loss of its leaf.
    fn bound_steps(
        &self,
        tree: &mut Parts,
        leaves: &[i64],
        bag: &[u32],
        score: usize,
        rate: f64,
    ) -> Result<()> {
        let longest = MAX_STEP / rate;
        tree.values.iter_mut().for_each(|value| *value = value.clamp(-longest, longest));
        // Along a step of x the curvature grows by at most eˣ, so a short one cannot raise the loss.
        let may_overshoot = |value: f64| {
            let step = (rate * value).abs();
            step > 1e-3 && rate.min(1.0) * (step.exp_m1() - step) > step * step
        };
        let is_doubtful = |(node, &value): (&Node, &f64)| node.is_leaf() && may_overshoot(value);
        let mut doubtful = memory::collected(tree.nodes.iter().zip(&tree.values).map(is_doubtful))?;
        while doubtful.contains(&true) {
            let mut changes: Vec<f64> = memory::zeroed(tree.nodes.len())?;
            for &row in bag.iter().filter(|&&row| doubtful[leaves[row as usize] as usize]) {
                let (leaf, label) = (leaves[row as usize] as usize, self.y[row as usize]);
                let truth =
                    if self.loss == Loss::Binomial { label } else { f64::from(label == score as f64) };
                let probability = truth - self.slopes[row as usize * self.n_scores + score].residual;
                let step = rate * tree.values[leaf];
                changes[leaf] += self.weight(row) * ((probability * step.exp_m1()).ln_1p() - truth * step);
            }
            for ((value, doubtful), change) in tree.values.iter_mut().zip(&mut doubtful).zip(changes) {
                *value *= if change > 0.0 { 0.5 } else { 1.0 };
                *doubtful = change > 0.0 && may_overshoot(*value);
            }
        }
        Ok(())
    }
}

/// Gives each inner node the mean of its leaves.
fn average_leaves(tree: &mut Parts) {
    for id in (0..tree.nodes.len()).rev().filter(|&id| !tree.nodes[id].is_leaf()) {
        let part = |&child: &u32| {
            tree.values[child as usize] * (tree.nodes[child as usize].weight / tree.nodes[id].weight)
        };
        tree.values[id] = tree.children[tree.nodes[id].child_range()].iter().map(part).sum();
    }
}

/// Each row's leaf, given all rows in the depth-first order of their leaves.
fn leaves_of(tree: &Tree, mut order: &[u32]) -> Result<Vec<i64>> {
    let (mut leaves, mut stack) = (memory::zeroed(order.len())?, vec![0]);
    while let Some(id) = stack.pop() {
        stack.extend(tree.children_of(id).iter().rev().map(|&child| child as usize));
        if tree.nodes[id].is_leaf() {
            let rows = order.split_off(..tree.nodes[id].n_samples as usize).expect("leaves divide the rows");
            staged(rows, |row| row as usize, |row| leaves[row] = id as i64);
        }
    }
    Ok(leaves)
}
