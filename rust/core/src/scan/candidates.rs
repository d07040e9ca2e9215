//! Takes the cuts that a scan offers. Their gain is known at once, or deferred to a batch.

use super::batch::{BatchScorer, CandidateBatch, Slots};
use super::{BestSplit, Cut, FeaturePass, KeptCandidates, SplitConstraints};
use crate::stats::Sides;
use crate::{Error, Result};

/// One thread's candidates, for each of the nodes that are searched together.
#[derive(Default)]
pub struct CandidateStore {
    pub nodes: Vec<BestSplit>,
    current_node: usize,
    constraints: SplitConstraints,
    /// Only a gain above this can matter.
    floor: f64,
    /// The current pass, until the batch has been told of it.
    new_pass: Option<FeaturePass>,
    tie_order: u32,
    batch: CandidateBatch,
    failure: Option<Error>,
}

impl CandidateStore {
    /// Starts the search of the node with this number.
    #[inline]
    pub fn open(&mut self, node: usize, keep: KeptCandidates, tolerance: f64, constraints: SplitConstraints) {
        if self.nodes.len() <= node {
            self.nodes.resize_with(node + 1, BestSplit::default);
        }
        self.nodes[node].reset(keep, tolerance);
        self.current_node = node;
        self.constraints = constraints;
        self.floor = f64::NEG_INFINITY;
        self.tie_order = u32::MAX;
    }

    #[inline(always)]
    pub fn best(&mut self) -> &mut BestSplit {
        &mut self.nodes[self.current_node]
    }

    /// With a `scorer`, gains are deferred to it.
    #[inline(always)]
    pub fn candidates<'a>(&'a mut self, scorer: Option<BatchScorer<'a>>) -> Candidates<'a> {
        Candidates { store: self, scorer }
    }
}

/// The candidates of the current node.
pub struct Candidates<'a> {
    store: &'a mut CandidateStore,
    scorer: Option<BatchScorer<'a>>,
}

impl Candidates<'_> {
    /// Only a gain above this can matter.
    #[inline(always)]
    pub fn floor(&self) -> f64 {
        self.store.floor
    }

    #[inline(always)]
    pub fn constraints(&mut self) -> &mut SplitConstraints {
        &mut self.store.constraints
    }

    #[inline(always)]
    pub fn best(&mut self) -> &mut BestSplit {
        self.store.best()
    }

    #[inline(always)]
    pub fn begin(&mut self, pass: FeaturePass) {
        let store = &mut *self.store;
        if self.scorer.is_none() {
            store.best().begin(pass);
            store.floor = store.best().floor;
            return;
        }
        if store.best().keep() != KeptCandidates::Best && pass.tie_order != store.tie_order {
            store.floor = f64::NEG_INFINITY;
        }
        store.tie_order = pass.tie_order;
        store.new_pass = Some(pass);
    }

    /// Takes a cut that respects the constraints. If its gain is deferred, `gain` is a lower bound.
    #[inline(never)]
    pub(super) fn submit(&mut self, sides: &dyn Sides, gain: f64, cut: Cut) {
        if self.scorer.is_none() {
            return self.enter(gain * (1.0 - cut.charged), cut);
        }
        if cut.charged == 0.0 {
            self.store.floor = self.store.floor.max(gain);
        }
        if let Some(slots) = self.slots(sides, 1, false) {
            slots.write_one(sides, cut);
        }
    }

    #[inline(always)]
    fn enter(&mut self, gain: f64, cut: Cut) {
        if gain > self.store.floor {
            self.best().enter(gain, cut);
            self.store.floor = self.best().floor;
        }
    }

    /// Takes a multiway split, which has been scored already.
    pub fn submit_scored(&mut self, pass: FeaturePass, gain: f64) -> Result<()> {
        self.flush()?;
        self.best().begin(pass);
        self.store.floor = self.best().floor;
        self.enter(gain, Cut::default());
        Ok(())
    }

    /// Places in the batch for up to `wanted` cuts, unless scoring has failed.
    #[inline(always)]
    pub(super) fn slots(
        &mut self,
        sides: &dyn Sides,
        wanted: usize,
        holds_entries: bool,
    ) -> Option<Slots<'_>> {
        if self.store.failure.is_none() && (self.store.new_pass.is_some() || self.store.batch.is_full()) {
            self.store.failure = self.make_room(sides).err();
        }
        self.store.failure.is_none().then(|| self.store.batch.take(wanted, holds_entries))
    }

    #[inline(never)]
    fn make_room(&mut self, sides: &dyn Sides) -> Result<()> {
        let pass =
            self.store.new_pass.take().or_else(|| self.store.batch.last_pass()).expect("a pass has begun");
        if self.store.batch.is_full() {
            self.flush()?;
        }
        self.store.batch.begin(self.store.current_node, pass, sides)
    }

    /// Fails if scoring has.
    #[inline(always)]
    pub fn check(&mut self) -> Result<()> {
        if self.store.failure.is_some() { self.store.failure.take().map_or(Ok(()), Err) } else { Ok(()) }
    }

    /// Scores every cut that waits.
    #[inline]
    pub fn flush(&mut self) -> Result<()> {
        let Some(scorer) = self.scorer else { return Ok(()) };
        self.check()?;
        self.store.batch.score(scorer, &mut self.store.nodes)
    }
}
