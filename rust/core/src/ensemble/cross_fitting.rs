//! Orders the many levels of a feature once, without showing any row its own target.
//!
//! The training rows of each level are dealt to folds. A row's score is its level's mean residual in the other
//! folds, shrunk towards the overall mean as far as that mean is likely to be noise. A level's score comes from
//! all its rows. Both are given as places among the quantiles of the levels' scores.

use fastrand::Rng;

use super::level_orders::LevelOrder;
use super::scores::RawScores;
use crate::data::{Dataset, quantile_edges};
use crate::error::ensure;
use crate::{Result, memory};

const N_FOLDS: usize = 5;
/// Finer places gain nothing on new rows, and let trees tell the folds of one level apart.
const MAX_PLACES: usize = 64;
/// By how many standard errors the levels must differ more than chance would make them.
const LEAST_EVIDENCE: f64 = 3.0;
/// Scores are rounded to this many steps of the largest residual, so that rounding errors part no equal levels.
const SCORE_STEPS: f64 = (1_u64 << 32) as f64;

/// Sums over some rows of one level.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
struct Sums {
    weight: f64,
    squared_weights: f64,
    residuals: f64,
}

impl Sums {
    fn add(&mut self, weight: f64, residual: f64) {
        self.weight += weight;
        self.squared_weights += weight * weight;
        self.residuals += weight * residual;
    }

    fn of<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        parts.into_iter().fold(Self::default(), |total, part| Self {
            weight: total.weight + part.weight,
            squared_weights: total.squared_weights + part.squared_weights,
            residuals: total.residuals + part.residuals,
        })
    }

    /// The number of equal rows that would tell as much about the mean (Kish's).
    fn size(self) -> f64 {
        if self.squared_weights > 0.0 { self.weight * self.weight / self.squared_weights } else { 0.0 }
    }

    fn mean(self) -> f64 {
        if self.weight > 0.0 { self.residuals / self.weight } else { 0.0 }
    }
}

/// Whether the levels' mean gradients differ by more than chance (an F test). Each row counts once, with its
/// weight as a part of its gradient, because weights may follow the target as class weights do.
fn levels_differ(n_levels: usize, gradients: impl Iterator<Item = LevelValue>) -> Result<bool> {
    let mut levels: Vec<Sums> = memory::zeroed(n_levels)?;
    let mut squares = 0.0;
    for LevelValue { level, value } in gradients {
        levels[level].add(1.0, value);
        squares += value * value;
    }
    let all = Sums::of(&levels);
    let between: f64 = levels.iter().map(|level| level.weight * (level.mean() - all.mean()).powi(2)).sum();
    let within = (squares - all.weight * all.mean().powi(2) - between).max(0.0);
    let between_freedom = levels.iter().filter(|level| level.weight > 0.0).count() as f64 - 1.0;
    let within_freedom = all.weight - 1.0 - between_freedom;
    let ratio = (between / between_freedom) / (within / within_freedom);
    let standard_error = (2.0 / between_freedom + 2.0 / within_freedom).sqrt();
    Ok(ratio.ln() > LEAST_EVIDENCE * standard_error)
}

struct LevelValue {
    level: usize,
    value: f64,
}

/// What a one-way analysis of variance says about any level before its rows are seen.
#[derive(Clone, Copy)]
struct Prior {
    mean: f64,
    /// The variance within levels over that between them: the rows that the prior is worth.
    size: f64,
}

impl Prior {
    /// `within` is the weighted sum of squares around the levels' means.
    fn estimate(levels: &[Sums], within: f64) -> Option<Self> {
        let filled = || levels.iter().filter(|level| level.size() > 0.0);
        let size: f64 = filled().map(|level| level.size()).sum();
        let mean = filled().map(|level| level.size() * level.mean()).sum::<f64>() / size;
        let free_weight: f64 = filled().map(|level| level.weight * (1.0 - 1.0 / level.size())).sum();
        let within_variance = within / free_weight;
        let between: f64 = filled().map(|level| level.size() * (level.mean() - mean).powi(2)).sum();
        let by_chance = (filled().count() as f64 - 1.0) * within_variance;
        let squared_sizes: f64 = filled().map(|level| level.size().powi(2)).sum();
        let between_variance = (between - by_chance) / (size - squared_sizes / size);
        let size = within_variance / between_variance;
        (between_variance > 0.0 && size >= 0.0).then_some(Self { mean: Sums::of(levels).mean(), size })
    }

    fn score(self, sums: Sums) -> f64 {
        let size = sums.size();
        let shrunk = if size > 0.0 { (sums.mean() - self.mean) * size / (size + self.size) } else { 0.0 };
        (shrunk * SCORE_STEPS).round()
    }
}

/// The training rows, with the copies of a row merged into it.
pub struct DistinctRows {
    rows: Vec<u32>,
    /// As shares of the heaviest row's, so that no square overflows.
    weights: Vec<f64>,
    /// Each row's place among `rows`, unless it is not for training.
    places: Vec<Option<u32>>,
}

impl DistinctRows {
    /// `originals` names the row that each row is a copy of, or is empty if none is a copy.
    pub fn new(scores: &RawScores, training_rows: &[u32], originals: &[u32]) -> Result<Self> {
        let n_rows = scores.n_rows();
        let are_valid = originals.len() == n_rows && originals.iter().all(|&row| (row as usize) < n_rows);
        ensure!(originals.is_empty() || are_valid, "the originals of the rows are out of range");
        let mut distinct = Self {
            rows: memory::reserved(training_rows.len())?,
            weights: memory::reserved(training_rows.len())?,
            places: memory::filled(None, n_rows)?,
        };
        let mut place_of_original = memory::filled(None, n_rows)?;
        let weights = training_rows.iter().map(|&row| scores.weight(row as usize));
        let heaviest = weights.fold(f64::MIN_POSITIVE, f64::max);
        for &row in training_rows {
            let original = originals.get(row as usize).copied().unwrap_or(row);
            let place = *place_of_original[original as usize].get_or_insert_with(|| {
                distinct.rows.push(row);
                distinct.weights.push(0.0);
                distinct.rows.len() as u32 - 1
            });
            distinct.weights[place as usize] += scores.weight(row as usize) / heaviest;
            distinct.places[row as usize] = Some(place);
        }
        Ok(distinct)
    }

    fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.rows.iter().map(|&row| row as usize).zip(self.weights.iter().copied())
    }
}

/// The rows of one categorical feature, with each level's training rows dealt to the folds in turn.
pub struct Folds<'a> {
    data: &'a Dataset,
    feature: usize,
    training: &'a DistinctRows,
    /// Each row's fold, or [`N_FOLDS`] if it is not for training.
    of_rows: Vec<u8>,
}

impl<'a> Folds<'a> {
    pub fn new(data: &'a Dataset, feature: usize, training: &'a DistinctRows, seed: u64) -> Result<Self> {
        let mut shuffled = memory::collected(0..training.rows.len() as u32)?;
        Rng::with_seed(seed).shuffle(&mut shuffled);
        let mut n_dealt: Vec<usize> = memory::zeroed(data.columns[feature].n_ranks)?;
        let mut folds: Vec<u8> = memory::zeroed(shuffled.len())?;
        for place in shuffled.into_iter().map(|place| place as usize) {
            let level = data.ranks[feature].get(training.rows[place] as usize) as usize;
            folds[place] = (n_dealt[level] % N_FOLDS) as u8;
            n_dealt[level] += 1;
        }
        let fold_of = |place: &Option<u32>| place.map_or(N_FOLDS as u8, |place| folds[place as usize]);
        Ok(Self { data, feature, training, of_rows: memory::collected(training.places.iter().map(fold_of))? })
    }

    /// A level is a rank. The last stands for missing values, whether there are any or not.
    fn level(&self, row: usize) -> usize {
        self.data.ranks[self.feature].get(row) as usize
    }

    /// The order by the residuals of one raw score, unless the levels tell nothing about those.
    pub fn order(&self, scores: &RawScores, score: usize) -> Result<Option<LevelOrder>> {
        let column = &self.data.columns[self.feature];
        let rows = || self.training.iter();
        // In this unit no square overflows or vanishes.
        let raw_residual = |row: usize| scores.gradients[row * scores.n_scores + score].residual;
        let unit = rows().map(|(row, _)| raw_residual(row).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let residual = |row: usize| raw_residual(row) / unit;

        let mut by_fold: Vec<[Sums; N_FOLDS]> = memory::zeroed(column.n_values() + 1)?;
        for (row, weight) in rows() {
            by_fold[self.level(row)][usize::from(self.of_rows[row])].add(weight, residual(row));
        }
        let levels = memory::collected(by_fold.iter().map(Sums::of))?;
        let mean = Sums::of(&levels).mean();
        let gradient =
            |(row, weight)| LevelValue { level: self.level(row), value: weight * (residual(row) - mean) };
        if !levels_differ(levels.len(), rows().map(gradient))? {
            return Ok(None);
        }
        let deviation = |row: usize| residual(row) - levels[self.level(row)].mean();
        let within = rows().map(|(row, weight)| weight * deviation(row).powi(2)).sum();
        let Some(prior) = Prior::estimate(&levels, within) else { return Ok(None) };

        let sized = levels.iter().map(|&level| (prior.score(level), level.size().ceil() as u64));
        let edges = quantile_edges(memory::collected(sized)?, MAX_PLACES)?;
        let place_without = |folds: &[Sums; N_FOLDS], left_out: usize| {
            let others = (0..N_FOLDS).filter(|&fold| fold != left_out).map(|fold| &folds[fold]);
            let score = prior.score(Sums::of(others));
            edges.partition_point(|edge| *edge < score) as u8
        };
        let places: Vec<[u8; N_FOLDS + 1]> = memory::collected(
            by_fold.iter().map(|folds| std::array::from_fn(|left_out| place_without(folds, left_out))),
        )?;
        let place_of_row = |row: usize| places[self.level(row)][usize::from(self.of_rows[row])];
        let code = |level: usize| column.range(level as u32)[0] as u32;
        Ok(Some(LevelOrder {
            feature: self.feature as u32,
            n_places: edges.len() + 1,
            of_rows: memory::collected((0..self.data.n_rows).map(place_of_row))?,
            codes: memory::collected((0..column.n_values()).map(code))?,
            of_levels: memory::collected(places[..column.n_values()].iter().map(|places| places[N_FOLDS]))?,
            of_missing: places[column.n_values()][N_FOLDS],
        }))
    }
}
