//! Cuts that wait to be scored in one batch, gathered across features and nodes.

use super::TIE;
use super::contest::{Contest, Cut, Series};
use super::sweep::Sweep;
use crate::criterion::{Batch, Criterion, gains, impurities};
use crate::{Result, memory};

/// Enough cuts to hide the cost of a call into Python, and few enough to stay in the cache.
fn capacity(width: usize) -> usize {
    (12_000 / width).clamp(100, 4_000) | 8
}

/// The waiting cuts of one series.
struct Run {
    contest: usize,
    series: Series,
    first: usize,
    weight: f64,
}

#[derive(Default)]
pub struct Queue {
    width: usize,
    capacity: usize,
    /// The left sides' sums, column-major with `capacity` rows.
    left: Vec<f64>,
    cuts: Vec<Cut>,
    runs: Vec<Run>,
    /// Each run's sums over both sides, row-major.
    totals: Vec<f64>,
}

impl Queue {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.cuts.len() == self.capacity
    }

    pub fn series(&self) -> Option<Series> {
        self.runs.last().map(|run| run.series.clone())
    }

    pub fn start(&mut self, contest: usize, series: Series, sweep: &impl Sweep) -> Result<()> {
        if self.width == 0 {
            (self.width, self.capacity) = (sweep.n_sums(), capacity(sweep.n_sums()));
            self.left = memory::zeroed(self.width * self.capacity)?;
        }
        self.runs.push(Run { contest, series, first: self.cuts.len(), weight: sweep.weights().iter().sum() });
        self.totals.extend((0..self.width).map(|index| sweep.sums(index).iter().sum::<f64>()));
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, sweep: &impl Sweep, cut: Cut) {
        for index in 0..sweep.n_sums() {
            self.left[index * self.capacity + self.cuts.len()] = sweep.sums(index)[0];
        }
        self.cuts.push(cut);
    }

    pub fn flush(&mut self, criterion: &dyn Criterion, contests: &mut [Contest]) -> Result<()> {
        if self.cuts.is_empty() {
            return Ok(());
        }
        let len = self.cuts.len();
        if criterion.traits().gain {
            let children = vec![self.batch(&[Part::Left])?, self.batch(&[Part::Right])?];
            let gains = gains(criterion, self.batch(&[Part::Both])?, children)?;
            self.enter(contests, |_, _| 0.0, |at, cut, _| gains[at] * (cut.weights[0] + cut.weights[1]));
        } else {
            let scores = impurities(criterion, self.batch(&[Part::Left, Part::Right, Part::Runs])?)?;
            let gain = |at: usize, cut: &Cut, cost| {
                cost - (cut.weights[0] * scores[at] + cut.weights[1] * scores[len + at])
            };
            self.enter(contests, |run, weight| weight * scores[2 * len + run], gain);
        }
        self.cuts.clear();
        self.runs.clear();
        self.totals.clear();
        Ok(())
    }

    fn enter(
        &self,
        contests: &mut [Contest],
        cost: impl Fn(usize, f64) -> f64,
        gain: impl Fn(usize, &Cut, f64) -> f64,
    ) {
        for (index, run, cuts) in self.spans() {
            let (contest, cost) = (&mut contests[run.contest], cost(index, run.weight));
            if cost.is_finite() {
                contest.tolerance = contest.tolerance.max(TIE * cost.abs());
            }
            contest.begin(run.series.clone());
            for at in cuts {
                let gain = gain(at, &self.cuts[at], cost);
                if gain > contest.floor {
                    contest.enter(gain.min(f64::MAX), self.cuts[at]);
                }
            }
        }
    }

    fn spans(&self) -> impl Iterator<Item = (usize, &Run, std::ops::Range<usize>)> {
        let end = |index: usize| self.runs.get(index + 1).map_or(self.cuts.len(), |next| next.first);
        self.runs.iter().enumerate().map(move |(index, run)| (index, run, run.first..end(index)))
    }

    fn batch(&self, parts: &[Part]) -> Result<Batch> {
        let len = parts
            .iter()
            .map(|part| if let Part::Runs = part { self.runs.len() } else { self.cuts.len() })
            .sum();
        let (mut sums, mut weights) = (memory::reserved(len * self.width)?, memory::reserved(len)?);
        for (column, left) in self.left.chunks(self.capacity).enumerate() {
            let total = |run: usize| self.totals[run * self.width + column];
            for part in parts {
                match part {
                    Part::Left => sums.extend_from_slice(&left[..self.cuts.len()]),
                    Part::Right => self.spans().for_each(|(run, _, cuts)| {
                        let total = total(run);
                        sums.extend(left[cuts].iter().map(|left| total - left));
                    }),
                    Part::Both => {
                        self.spans().for_each(|(run, _, cuts)| sums.extend(cuts.map(|_| total(run))))
                    }
                    Part::Runs => sums.extend((0..self.runs.len()).map(total)),
                }
            }
        }
        for part in parts {
            match part {
                Part::Left => weights.extend(self.cuts.iter().map(|cut| cut.weights[0])),
                Part::Right => weights.extend(self.cuts.iter().map(|cut| cut.weights[1])),
                Part::Both => weights.extend(self.cuts.iter().map(|cut| cut.weights[0] + cut.weights[1])),
                Part::Runs => weights.extend(self.runs.iter().map(|run| run.weight)),
            }
        }
        Ok(Batch { sums, weights })
    }
}

/// Rows of a batch: one side or both of every cut, or both sides once for each run.
enum Part {
    Left,
    Right,
    Both,
    Runs,
}
