//! Orders the many levels of a feature once, without showing any row its own target.
//!
//! The training rows of each level are dealt to folds. A row's score is its level's mean residual in the other
//! folds, shrunk towards the overall mean as far as that mean is likely to be noise. A level's score comes from
//! all its rows. Both are given as places among the quantiles of the levels' scores.

use fastrand::Rng;

use super::level_orders::LevelOrder;
use super::scores::RawScores;
use crate::data::{Dataset, quantile_edges};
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

/// What a one-way analysis of variance says about any level before its rows are seen.
#[derive(Clone, Copy)]
struct Prior {
    mean: f64,
    /// The variance within levels over that between them: the rows that the prior is worth.
    size: f64,
}

impl Prior {
    /// `None` unless the levels differ. `within` is the weighted sum of squares around their means.
    fn estimate(levels: &[Sums], within: f64) -> Option<Self> {
        let filled = || levels.iter().filter(|level| level.size() > 0.0);
        let size: f64 = filled().map(|level| level.size()).sum();
        let mean = filled().map(|level| level.size() * level.mean()).sum::<f64>() / size;
        let between_freedom = filled().count() as f64 - 1.0;
        let within_freedom = size - 1.0 - between_freedom;
        if between_freedom < 1.0 || within_freedom < 1.0 {
            return None;
        }
        let free_weight: f64 = filled().map(|level| level.weight * (1.0 - 1.0 / level.size())).sum();
        let within_variance = within / free_weight;
        let between: f64 = filled().map(|level| level.size() * (level.mean() - mean).powi(2)).sum();
        let mean_square = between / between_freedom;
        let standard_error = (2.0 / between_freedom + 2.0 / within_freedom).sqrt();
        let squared_sizes: f64 = filled().map(|level| level.size().powi(2)).sum();
        let typical_size = (size - squared_sizes / size) / between_freedom;
        let between_variance = (mean_square - within_variance) / typical_size;
        let levels_differ = (mean_square / within_variance).ln() > LEAST_EVIDENCE * standard_error;
        levels_differ.then_some(Self { mean, size: within_variance / between_variance })
    }

    fn score(self, sums: Sums) -> f64 {
        let size = sums.size();
        let shrunk = if size > 0.0 { (sums.mean() - self.mean) * size / (size + self.size) } else { 0.0 };
        (shrunk * SCORE_STEPS).round()
    }
}

/// The rows of one categorical feature, with each level's training rows dealt to the folds in turn.
pub struct Folds<'a> {
    data: &'a Dataset,
    feature: usize,
    training_rows: &'a [u32],
    /// Each row's fold, or [`N_FOLDS`] if it is not for training.
    of_rows: Vec<u8>,
}

impl<'a> Folds<'a> {
    pub fn new(data: &'a Dataset, feature: usize, training_rows: &'a [u32], seed: u64) -> Result<Self> {
        let mut shuffled = memory::copied(training_rows)?;
        Rng::with_seed(seed).shuffle(&mut shuffled);
        let mut n_dealt: Vec<usize> = memory::zeroed(data.columns[feature].n_ranks)?;
        let mut of_rows = memory::filled(N_FOLDS as u8, data.n_rows)?;
        for row in shuffled {
            let level = data.ranks[feature].get(row as usize) as usize;
            of_rows[row as usize] = (n_dealt[level] % N_FOLDS) as u8;
            n_dealt[level] += 1;
        }
        Ok(Self { data, feature, training_rows, of_rows })
    }

    /// A level is a rank. The last stands for missing values, whether there are any or not.
    fn level(&self, row: usize) -> usize {
        self.data.ranks[self.feature].get(row) as usize
    }

    /// The order by the residuals of one raw score, unless the levels tell nothing about those.
    pub fn order(&self, scores: &RawScores, score: usize) -> Result<Option<LevelOrder>> {
        let column = &self.data.columns[self.feature];
        let rows = || self.training_rows.iter().map(|&row| row as usize);
        // In these units no square overflows or vanishes.
        let raw_residual = |row: usize| scores.gradients[row * scores.n_scores + score].residual;
        let unit = rows().map(|row| raw_residual(row).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let heaviest = rows().map(|row| scores.weight(row)).fold(f64::MIN_POSITIVE, f64::max);
        let residual = |row: usize| raw_residual(row) / unit;
        let weight = |row: usize| scores.weight(row) / heaviest;

        let mut by_fold: Vec<[Sums; N_FOLDS]> = memory::zeroed(column.n_values() + 1)?;
        for row in rows() {
            let sums = &mut by_fold[self.level(row)][usize::from(self.of_rows[row])];
            sums.weight += weight(row);
            sums.squared_weights += weight(row) * weight(row);
            sums.residuals += weight(row) * residual(row);
        }
        let levels = memory::collected(by_fold.iter().map(Sums::of))?;
        let deviation = |row: usize| residual(row) - levels[self.level(row)].mean();
        let within = rows().map(|row| weight(row) * deviation(row).powi(2)).sum();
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
