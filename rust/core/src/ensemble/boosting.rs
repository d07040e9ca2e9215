//! Gradient boosting, one stage at a time.

use super::loss::{Loss, Slope, quantile};
use crate::error::ensure;
use crate::grow::grow_ordered;
use crate::random::derive;
use crate::simd::staged;
use crate::tree::Parts;
use crate::{Dataset, Matrix, Objective, Params, Result, Runtime, Sample, Tree, memory};

/// The least curvature of a row, which keeps a Newton step finite.
const MIN_CURVATURE: f64 = 1e-10;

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
    /// Where Huber's loss turns from squared to absolute.
    delta: f64,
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
        let mut booster = Self {
            loss,
            y,
            weights: truth.weights.clone(),
            rows,
            n_scores,
            raw,
            slopes,
            losses,
            delta: 0.0,
            targets,
        };
        booster.evaluate(&Runtime::default())?;
        Ok(booster)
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
        runtime.map(parts, each).map(drop)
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
            self.delta = quantile(&mut memory::collected(self.rows.iter().map(error))?, level);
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
            if stage.second_order.is_none() && this.loss != Loss::Squared {
                tree = Tree::new(this.search_steps(tree.into_parts(), &leaves, &bag, score)?)?;
            }
            for (raw, leaf) in this.raw.chunks_exact_mut(n_scores).zip(leaves) {
                raw[score] += stage.learning_rate * tree.values[leaf as usize];
            }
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
            self.targets.weights.clone_from(&self.weights);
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

    /// Gives each leaf the step that suits the loss, and each inner node the mean of its leaves.
    fn search_steps(&self, mut tree: Parts, leaves: &[i64], bag: &[u32], score: usize) -> Result<Parts> {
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
                *value = if curvature > 1e-150 * node.weight { factor * residual / curvature } else { 0.0 };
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
        for id in (0..tree.nodes.len()).rev().filter(|&id| !tree.nodes[id].is_leaf()) {
            let part = |&child: &u32| {
                tree.values[child as usize] * (tree.nodes[child as usize].weight / tree.nodes[id].weight)
            };
            tree.values[id] = tree.children[tree.nodes[id].child_range()].iter().map(part).sum();
        }
        Ok(tree)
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
