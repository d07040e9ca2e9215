//! Admits the cuts that respect the leaf limits, and has them scored.

use super::contest::{Contest, Cut, Mode, Series};
use super::queue::{Lookup, Queue, Slots};
use super::sweep::Sweep;
use super::{Frame, Plan, Scene, Workspace};
use crate::criterion::Criterion;
use crate::params::C45_EPSILON;
use crate::{Error, Result};

/// One worker's contests, one for each node of a wave.
#[derive(Default)]
pub struct Judge {
    /// Only a gain above this can matter.
    pub floor: f64,
    pub min_count: f64,
    pub min_weight: f64,
    /// The current feature's monotonic direction, and the bounds on the children's answers.
    pub direction: f64,
    pub bounds: [f64; 2],
    pub contests: Vec<Contest>,
    current: usize,
    each_feature: bool,
    /// The series that cuts belong to, until a contest or the queue has been told of it.
    series: Option<Series>,
    turn: u32,
    queue: Queue,
    failure: Option<Error>,
}

impl Judge {
    /// Starts the contest with this number.
    pub fn open(&mut self, index: usize, plan: &Plan, frame: &Frame, bounds: [f64; 2]) {
        if self.contests.len() <= index {
            self.contests.resize_with(index + 1, Contest::default);
        }
        let tolerance = if plan.mode == Mode::C45 { C45_EPSILON * frame.weight } else { frame.tolerance };
        self.contests[index].reset(plan.mode, tolerance);
        (self.current, self.floor, self.bounds, self.turn) = (index, f64::NEG_INFINITY, bounds, u32::MAX);
        (self.min_count, self.min_weight) = (plan.params.min_samples_leaf as f64, plan.min_weight_leaf());
        self.each_feature = plan.mode != Mode::Overall;
    }

    /// Whether the floor falls again when the next feature begins.
    pub fn floor_is_per_feature(&self) -> bool {
        self.each_feature
    }

    pub fn contest(&mut self) -> &mut Contest {
        &mut self.contests[self.current]
    }

    #[inline(always)]
    pub fn begin<S: Sweep>(&mut self, series: Series) {
        if !S::QUEUED {
            self.contest().begin(series);
            self.floor = self.contest().floor;
            return;
        }
        if self.each_feature && series.turn != self.turn {
            self.floor = f64::NEG_INFINITY;
        }
        (self.turn, self.series) = (series.turn, Some(series));
    }

    /// Whether both sides of the sweep's cut are large enough.
    #[inline(always)]
    pub fn admits<S: Sweep>(&self, sweep: &S) -> bool {
        let ([left_count, right_count], [left, right]) = (sweep.counts(), sweep.weights());
        (left_count >= self.min_count)
            & (right_count >= self.min_count)
            & (left >= self.min_weight)
            & (right >= self.min_weight)
    }

    /// Considers the cut at which `sweep` stands.
    #[inline(always)]
    pub fn submit<S: Sweep>(&mut self, sweep: &S, at: u32, next: u32) {
        self.submit_charged(sweep, at, next, 0.0);
    }

    /// The same for a cut that pays this share of its gain.
    #[inline(always)]
    pub fn submit_charged<S: Sweep>(&mut self, sweep: &S, at: u32, next: u32, charged: f64) {
        if !self.admits(sweep) {
            return;
        }
        if self.direction != 0.0 {
            let ([left, right], [least, most]) = (sweep.answers(), self.bounds);
            let slack = super::TIE * (left - right).abs();
            if (right - left) * self.direction < 0.0
                || left.min(right) < least - slack
                || left.max(right) > most + slack
            {
                return;
            }
        }
        let cut = Cut { at, next, weights: sweep.weights(), charged };
        if S::QUEUED {
            if charged == 0.0 {
                self.floor = self.floor.max(sweep.gain());
            }
            if let Some(slots) = self.slots(sweep, 1, false) {
                (0..sweep.n_sums()).for_each(|index| slots.sums[index * slots.stride] = sweep.sums(index)[0]);
                (slots.weights[0], slots.ranks[0]) = (cut.weights[0], [at, next]);
                slots.charged[0] = charged;
            }
        } else {
            self.enter(sweep.gain() * (1.0 - charged), cut);
        }
    }

    #[inline(always)]
    fn enter(&mut self, gain: f64, cut: Cut) {
        if gain > self.floor {
            self.contest().enter(gain, cut);
            self.floor = self.contest().floor;
        }
    }

    /// Places in the queue for up to `wanted` cuts, unless scoring has failed.
    #[inline(always)]
    pub(super) fn slots<S: Sweep>(&mut self, sweep: &S, wanted: usize, by_entry: bool) -> Option<Slots<'_>> {
        if self.series.is_some() || self.queue.is_full() {
            self.make_room(sweep);
        }
        self.failure.is_none().then(|| self.queue.take(wanted, by_entry))
    }

    #[inline(never)]
    fn make_room<S: Sweep>(&mut self, sweep: &S) {
        let Some(series) = self.series.take().or_else(|| self.queue.series()) else { return };
        if self.failure.is_none() {
            let flushed =
                if self.queue.is_full() { self.flush_with(sweep.criterion(), sweep.ranks()) } else { Ok(()) };
            self.failure = flushed.and_then(|()| self.queue.start(self.current, series, sweep)).err();
        }
    }

    /// Enters a split that has been scored already.
    pub fn submit_scored(&mut self, scene: &Scene, series: Series, gain: f64) -> Result<()> {
        self.flush(scene.plan, scene.space)?;
        self.contest().begin(series);
        self.floor = self.contest().floor;
        self.enter(gain, Cut::default());
        Ok(())
    }

    /// Fails if scoring has.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Scores every cut that waits.
    pub fn flush(&mut self, plan: &Plan, space: &Workspace) -> Result<()> {
        self.flush_with(plan.criterion(), Some(Lookup(space)))
    }

    fn flush_with(&mut self, criterion: &dyn Criterion, lookup: Option<Lookup>) -> Result<()> {
        self.check()?;
        self.queue.flush(criterion, lookup, &mut self.contests)
    }
}
