//! Cuts that wait to be scored in one call, gathered across features and nodes.

use std::ops::Range;

use super::{BestSplit, Cut, CutPosition, FeaturePass, SplitKind, TIE};
use crate::criterion::{Batch, BatchCriterion, BatchTests, gains, impurities};
use crate::data::Column;
use crate::stats::{PrefixSums, Sides};
use crate::tuning::BATCH_SUMS;
use crate::workspace::Workspace;
use crate::{Result, Simd, memory};

/// What deferred cuts are scored with.
#[derive(Clone, Copy)]
pub struct BatchScorer<'a> {
    pub criterion: &'a dyn BatchCriterion,
    pub columns: &'a [Column],
    /// Where to look up the ranks of entries. Scans of histograms need none.
    pub space: Option<&'a Workspace<'a>>,
}

/// The waiting cuts of one pass.
struct WaitingPass {
    node: usize,
    pass: FeaturePass,
    cuts: Range<usize>,
    /// Whether its positions hold the entries on either side, and not their ranks.
    holds_entries: bool,
}

/// Places for cuts, column by column.
pub struct Slots<'a> {
    pub left: PrefixSums<'a>,
    /// A threshold between equal ranks is passed over.
    pub positions: &'a mut [CutPosition],
    /// [`Cut::charged`]. It need not be set for thresholds.
    charged: &'a mut [f64],
}

impl Slots<'_> {
    pub fn write_one(self, sides: &dyn Sides, cut: Cut) {
        sides.write_left(self.left.sums, self.left.stride);
        self.left.weights[0] = cut.weights[0];
        self.positions[0] = cut.position;
        self.charged[0] = cut.charged;
    }
}

#[derive(Default)]
pub struct CandidateBatch {
    n_sums: usize,
    capacity: usize,
    len: usize,
    /// The left sides' sums and then their weights, column-major with `capacity` rows.
    left: Vec<f64>,
    positions: Vec<CutPosition>,
    charged: Vec<f64>,
    passes: Vec<WaitingPass>,
    /// Each pass's sums and weight over both sides, row-major.
    totals: Vec<f64>,
}

/// Rows of a [`Batch`].
enum Part {
    LeftOfEachCut,
    RightOfEachCut,
    ParentOfEachCut,
    ParentOfEachPass,
}

impl CandidateBatch {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    pub fn last_pass(&self) -> Option<FeaturePass> {
        self.passes.last().map(|waiting| waiting.pass.clone())
    }

    pub fn begin(&mut self, node: usize, pass: FeaturePass, sides: &dyn Sides) -> Result<()> {
        if self.capacity == 0 {
            self.n_sums = sides.n_sums();
            // An odd multiple of 8 keeps the columns from sharing cache sets.
            self.capacity = (BATCH_SUMS / self.n_sums).clamp(100, 8_000) | 8;
            self.left = memory::zeroed((self.n_sums + 1) * self.capacity)?;
            self.positions = memory::zeroed(self.capacity)?;
            self.charged = memory::zeroed(self.capacity)?;
        }
        self.passes.push(WaitingPass { node, pass, cuts: self.len..self.len, holds_entries: false });
        sides.append_totals(&mut self.totals);
        Ok(())
    }

    /// Places for up to `wanted` more cuts of the current pass, all of which must be filled.
    #[inline(always)]
    pub fn take(&mut self, wanted: usize, holds_entries: bool) -> Slots<'_> {
        let places = self.len..self.capacity.min(self.len + wanted);
        self.len = places.end;
        let waiting = self.passes.last_mut().expect("a pass has begun");
        waiting.holds_entries = holds_entries;
        waiting.cuts.end = places.end;
        let (sums, weights) = self.left.split_at_mut(self.n_sums * self.capacity);
        Slots {
            left: PrefixSums {
                sums: &mut sums[places.start..],
                stride: self.capacity,
                weights: &mut weights[places.clone()],
            },
            charged: &mut self.charged[places.clone()],
            positions: &mut self.positions[places],
        }
    }

    /// Scores the cuts, enters them at their nodes, and empties the batch.
    pub fn score(&mut self, scorer: BatchScorer, nodes: &mut [BestSplit]) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        Simd::best().vectorize(
            #[inline(always)]
            || -> Result<()> {
                let mut gains = self.gains(scorer, nodes)?;
                for (index, waiting) in self.passes.iter().enumerate() {
                    self.enter(index, &mut gains[waiting.cuts.clone()], scorer, &mut nodes[waiting.node]);
                }
                Ok(())
            },
        )?;
        self.len = 0;
        self.passes.clear();
        self.totals.clear();
        Ok(())
    }

    /// Each cut's gain times its node's weight.
    #[inline(always)]
    fn gains(&self, scorer: BatchScorer, nodes: &mut [BestSplit]) -> Result<Vec<f64>> {
        let criterion = scorer.criterion;
        if criterion.capabilities().gain {
            let children = vec![self.gather(&[Part::LeftOfEachCut])?, self.gather(&[Part::RightOfEachCut])?];
            let tests =
                if criterion.capabilities().tests { self.tests(scorer)? } else { BatchTests::default() };
            let mut gains = gains(criterion, self.gather(&[Part::ParentOfEachCut])?, children, tests)?;
            for (index, waiting) in self.passes.iter().enumerate() {
                let weight = self.total(index, self.n_sums);
                gains[waiting.cuts.clone()].iter_mut().for_each(|gain| *gain *= weight);
            }
            return Ok(gains);
        }
        let batch = self.gather(&[Part::LeftOfEachCut, Part::RightOfEachCut, Part::ParentOfEachPass])?;
        let mut scores = impurities(criterion, batch)?;
        let (lefts, rest) = scores.split_at_mut(self.len);
        let (rights, parents) = rest.split_at(self.len);
        for (index, waiting) in self.passes.iter().enumerate() {
            let cuts = waiting.cuts.clone();
            let weight = self.total(index, self.n_sums);
            let cost = weight * parents[index];
            let sides = self.left_weights()[cuts.clone()].iter().zip(&rights[cuts.clone()]);
            for (left, (left_weight, right)) in lefts[cuts].iter_mut().zip(sides) {
                *left = cost - (left_weight * *left + (weight - left_weight) * right);
            }
            if cost.is_finite() {
                nodes[waiting.node].tolerance = nodes[waiting.node].tolerance.max(TIE * cost.abs());
            }
        }
        Ok(scores)
    }

    #[inline(always)]
    fn enter(&self, index: usize, gains: &mut [f64], scorer: BatchScorer, best: &mut BestSplit) {
        let waiting = &self.passes[index];
        if !matches!(waiting.pass.kind, SplitKind::Threshold { .. }) {
            gains
                .iter_mut()
                .zip(&self.charged[waiting.cuts.clone()])
                .for_each(|(gain, share)| *gain *= 1.0 - share);
        }
        best.begin(waiting.pass.clone());
        // The best of a sample sets a floor, which spares the rising gains before it their entry.
        let mut floor = best.floor;
        let sampled = (16..gains.len()).step_by(16).max_by(|&a, &b| gains[a].total_cmp(&gains[b]));
        if let Some(place) =
            sampled.filter(|&place| gains[place] > floor && self.cut(index, place, scorer).is_some())
        {
            floor = best.floor_below(gains[place]);
        }
        for (first, gains) in (0..).step_by(32).zip(gains.chunks(32)) {
            if gains.len() == 32 && !gains.iter().fold(false, |any, gain| any | (*gain > floor)) {
                continue;
            }
            for (place, &gain) in (first..).zip(gains) {
                if gain > floor
                    && let Some(cut) = self.cut(index, place, scorer)
                {
                    best.enter(gain.min(f64::MAX), cut);
                    floor = floor.max(best.floor);
                }
            }
        }
    }

    fn tests(&self, scorer: BatchScorer) -> Result<BatchTests> {
        let mut tests =
            BatchTests { features: memory::reserved(self.len)?, thresholds: memory::reserved(self.len)? };
        for (index, waiting) in self.passes.iter().enumerate() {
            let column = &scorer.columns[waiting.pass.feature as usize];
            let between = |position: CutPosition| {
                if Some(position.next) == column.missing {
                    f64::INFINITY
                } else {
                    column.midpoint(position.at, position.next)
                }
            };
            tests.features.resize(waiting.cuts.end, waiting.pass.feature.into());
            tests.thresholds.extend((0..waiting.cuts.len()).map(|place| match waiting.pass.kind {
                SplitKind::Threshold { .. } => {
                    self.cut(index, place, scorer).map_or(f64::INFINITY, |cut| between(cut.position))
                }
                SplitKind::Drawn { value, .. } => value,
                _ => f64::NAN,
            }));
        }
        Ok(tests)
    }

    /// One of a pass's cuts, unless it lies between equal ranks.
    fn cut(&self, index: usize, place: usize, scorer: BatchScorer) -> Option<Cut> {
        let waiting = &self.passes[index];
        let place = waiting.cuts.start + place;
        let mut position = self.positions[place];
        if let Some(space) = scorer.space.filter(|_| waiting.holds_entries) {
            let rank = |entry| space.ranks[waiting.pass.feature as usize].get(space.format.row(entry));
            position = CutPosition { at: rank(position.at), next: rank(position.next) };
        }
        let left = self.left_weights()[place];
        let weights = [left, self.total(index, self.n_sums) - left];
        match waiting.pass.kind {
            SplitKind::Threshold { .. } => {
                (position.at != position.next).then_some(Cut { position, weights, charged: 0.0 })
            }
            _ => Some(Cut { position, weights, charged: self.charged[place] }),
        }
    }

    #[inline(always)]
    fn left_weights(&self) -> &[f64] {
        &self.left[self.n_sums * self.capacity..]
    }

    #[inline(always)]
    fn total(&self, pass: usize, column: usize) -> f64 {
        self.totals[pass * (self.n_sums + 1) + column]
    }

    #[inline(always)]
    fn gather(&self, parts: &[Part]) -> Result<Batch> {
        let len_of =
            |part: &Part| if let Part::ParentOfEachPass = part { self.passes.len() } else { self.len };
        let len: usize = parts.iter().map(len_of).sum();
        let mut batch = Batch { sums: memory::reserved(len * self.n_sums)?, weights: memory::reserved(len)? };
        for (column, left) in self.left.chunks(self.capacity).enumerate() {
            let out = if column < self.n_sums { &mut batch.sums } else { &mut batch.weights };
            let passes = self
                .passes
                .iter()
                .enumerate()
                .map(|(index, pass)| (self.total(index, column), &left[pass.cuts.clone()]));
            for part in parts {
                match part {
                    // An addition keeps this a vector loop, which beats `memcpy` on some processors.
                    Part::LeftOfEachCut => out.extend(left[..self.len].iter().map(|left| left + 0.0)),
                    Part::RightOfEachCut => {
                        for (total, left) in passes.clone() {
                            out.extend(left.iter().map(move |left| total - left));
                        }
                    }
                    Part::ParentOfEachCut => {
                        passes.clone().for_each(|(total, left)| out.resize(out.len() + left.len(), total))
                    }
                    Part::ParentOfEachPass => out.extend(passes.clone().map(|(total, _)| total)),
                }
            }
        }
        Ok(batch)
    }
}
