//! Cuts that wait to be scored in one batch, gathered across features and nodes.

use super::contest::{Contest, Cut, Series, Shape};
use super::sweep::Sweep;
use super::{TIE, Workspace};
use crate::criterion::{Batch, Criterion, gains, impurities};
use crate::{Result, Simd, memory};

/// The cuts in one batch.
fn capacity(width: usize) -> usize {
    (crate::tuning::BATCH_SUMS / width).clamp(100, 8_000) | 8
}

/// The waiting cuts of one series.
struct Run {
    contest: usize,
    series: Series,
    first: usize,
    /// Whether its cuts hold the entries on either side in place of their ranks.
    by_entry: bool,
}

/// Where to find the rank of an entry.
#[derive(Clone, Copy)]
pub struct Lookup<'a>(pub &'a Workspace<'a>);

/// Places for cuts, column by column.
pub struct Slots<'a> {
    /// The left sides' sums. The places of statistic `k` start at `k * stride`.
    pub sums: &'a mut [f64],
    pub stride: usize,
    pub weights: &'a mut [f64],
    /// The two ranks of each [`Cut`], or entries that have them. A threshold between equal ranks is passed over.
    pub ranks: &'a mut [[u32; 2]],
    /// [`Cut::charged`]. It need not be set for thresholds.
    pub charged: &'a mut [f64],
}

#[derive(Default)]
pub struct Queue {
    width: usize,
    capacity: usize,
    len: usize,
    /// The left sides' sums and then their weights, column-major with `capacity` rows.
    left: Vec<f64>,
    ranks: Vec<[u32; 2]>,
    charged: Vec<f64>,
    runs: Vec<Run>,
    /// Each run's sums and weight over both sides, row-major.
    totals: Vec<f64>,
}

impl Queue {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    pub fn series(&self) -> Option<Series> {
        self.runs.last().map(|run| run.series.clone())
    }

    pub fn start(&mut self, contest: usize, series: Series, sweep: &impl Sweep) -> Result<()> {
        if self.width == 0 {
            (self.width, self.capacity) = (sweep.n_sums(), capacity(sweep.n_sums()));
            (self.left, self.ranks) =
                (memory::zeroed((self.width + 1) * self.capacity)?, memory::zeroed(self.capacity)?);
            self.charged = memory::zeroed(self.capacity)?;
        }
        self.runs.push(Run { contest, series, first: self.len, by_entry: false });
        let sides = (0..self.width).map(|index| sweep.sums(index)).chain([sweep.weights()]);
        self.totals.extend(sides.map(|[left, right]| left + right));
        Ok(())
    }

    /// Places for up to `wanted` more cuts of the current run, all of which must be filled.
    #[inline(always)]
    pub fn take(&mut self, wanted: usize, by_entry: bool) -> Slots<'_> {
        self.runs.last_mut().expect("a run has been started").by_entry = by_entry;
        let places = self.len..self.capacity.min(self.len + wanted);
        self.len = places.end;
        let (sums, weights) = self.left.split_at_mut(self.width * self.capacity);
        Slots {
            sums: &mut sums[places.start..],
            stride: self.capacity,
            weights: &mut weights[places.clone()],
            charged: &mut self.charged[places.clone()],
            ranks: &mut self.ranks[places],
        }
    }

    pub fn flush(
        &mut self,
        criterion: &dyn Criterion,
        lookup: Option<Lookup>,
        contests: &mut [Contest],
    ) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        Simd::best().vectorize(
            #[inline(always)]
            || self.score(criterion, lookup, contests),
        )
    }

    #[inline(always)]
    fn score(
        &mut self,
        criterion: &dyn Criterion,
        lookup: Option<Lookup>,
        contests: &mut [Contest],
    ) -> Result<()> {
        let (len, by_gain) = (self.len, criterion.traits().gain);
        let mut scores = if by_gain {
            gains(
                criterion,
                self.batch(&[Part::Both])?,
                vec![self.batch(&[Part::Left])?, self.batch(&[Part::Right])?],
            )?
        } else {
            impurities(criterion, self.batch(&[Part::Left, Part::Right, Part::Runs])?)?
        };
        let (scores, rest) = scores.split_at_mut(len);
        for (index, run, cuts) in self.spans() {
            let (contest, weight) = (&mut contests[run.contest], self.total(index, self.width));
            let (gains, weights) =
                (&mut scores[cuts.clone()], &self.left[self.width * self.capacity..][cuts.clone()]);
            if by_gain {
                gains.iter_mut().for_each(|gain| *gain *= weight);
            } else {
                let cost = weight * rest[len + index];
                for (score, (left, right_score)) in
                    gains.iter_mut().zip(weights.iter().zip(&rest[cuts.clone()]))
                {
                    *score = cost - (left * *score + (weight - left) * right_score);
                }
                if cost.is_finite() {
                    contest.tolerance = contest.tolerance.max(TIE * cost.abs());
                }
            }
            contest.begin(run.series.clone());
            let (pairs, is_threshold) =
                (&self.ranks[cuts.clone()], matches!(run.series.shape, Shape::Threshold { .. }));
            let charged = if is_threshold { &[] } else { &self.charged[cuts] };
            gains.iter_mut().zip(charged).for_each(|(gain, share)| *gain *= 1.0 - share);
            let cut = |at: usize| {
                let [low, next] = match lookup.filter(|_| run.by_entry) {
                    Some(Lookup(space)) => pairs[at]
                        .map(|entry| space.ranks[run.series.feature as usize].get(space.packing.row(entry))),
                    None => pairs[at],
                };
                (!is_threshold || low != next).then(|| Cut {
                    at: low,
                    next,
                    weights: [weights[at], weight - weights[at]],
                    charged: charged.get(at).copied().unwrap_or(0.0),
                })
            };
            // A sample of the cuts sets a bar that spares the contest the slope up to the best.
            let mut floor = contest.floor;
            if let Some(best) =
                (0..gains.len()).step_by(16).skip(1).max_by(|&a, &b| gains[a].total_cmp(&gains[b]))
            {
                floor = if gains[best] > floor && cut(best).is_some() {
                    contest.floor_below(gains[best])
                } else {
                    floor
                };
            }
            for (first, gains) in (0..).step_by(32).zip(gains.chunks(32)) {
                if gains.len() == 32 && !gains.iter().fold(false, |any, gain| any | (*gain > floor)) {
                    continue;
                }
                for (at, &gain) in (first..).zip(gains) {
                    if gain > floor
                        && let Some(cut) = cut(at)
                    {
                        contest.enter(gain.min(f64::MAX), cut);
                        floor = floor.max(contest.floor);
                    }
                }
            }
        }
        self.len = 0;
        self.runs.clear();
        self.totals.clear();
        Ok(())
    }

    fn total(&self, run: usize, column: usize) -> f64 {
        self.totals[run * (self.width + 1) + column]
    }

    fn spans(&self) -> impl Iterator<Item = (usize, &Run, std::ops::Range<usize>)> {
        let end = |index: usize| self.runs.get(index + 1).map_or(self.len, |next| next.first);
        self.runs.iter().enumerate().map(move |(index, run)| (index, run, run.first..end(index)))
    }

    #[inline(always)]
    fn batch(&self, parts: &[Part]) -> Result<Batch> {
        let len: usize =
            parts.iter().map(|part| if let Part::Runs = part { self.runs.len() } else { self.len }).sum();
        let mut batch = Batch { sums: memory::reserved(len * self.width)?, weights: memory::reserved(len)? };
        for (column, left) in self.left.chunks(self.capacity).enumerate() {
            let out = if column < self.width { &mut batch.sums } else { &mut batch.weights };
            let totals = || self.spans().map(|(run, _, cuts)| (self.total(run, column), &left[cuts]));
            for part in parts {
                match part {
                    // An addition keeps this a vector loop, which beats `memcpy` on some processors.
                    Part::Left => out.extend(left[..self.len].iter().map(|left| left + 0.0)),
                    Part::Right => {
                        for (total, left) in totals() {
                            out.extend(left.iter().map(move |left| total - left));
                        }
                    }
                    Part::Both => totals().for_each(|(total, left)| out.extend(left.iter().map(|_| total))),
                    Part::Runs => out.extend(totals().map(|(total, _)| total)),
                }
            }
        }
        Ok(batch)
    }
}

/// Rows of a batch: one side or both of every cut, or both sides once for each run.
enum Part {
    Left,
    Right,
    Both,
    Runs,
}
