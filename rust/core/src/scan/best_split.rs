//! The best of a node's candidates, with ties settled by a fixed order.
//!
//! Where no cut gains anything, the most even one wins. The first would peel off one row at a time.

use super::{Candidate, Cut, FeaturePass, SplitKind};
use crate::{Error, Result, memory};

/// Gains are tied when they differ by less than this share of the node's impurity and of the best gain.
pub const TIE: f64 = 1e-10;

/// Which candidates outlast the search of a node.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum KeptCandidates {
    #[default]
    Best,
    BestOfEachFeature,
    /// For each feature, the last cut that beat the one before it by more than the tolerance.
    LastImprovement,
    EveryCut,
}

#[derive(Default)]
pub struct BestSplit {
    keep: KeptCandidates,
    pub tolerance: f64,
    /// Only a higher gain can matter.
    pub floor: f64,
    pub top_gain: f64,
    /// The top gain of the features that came earlier, which win any tie.
    earlier_gain: f64,
    pass: FeaturePass,
    /// Every candidate that was within the tolerance of the top when it came.
    tied: Vec<Candidate>,
    kept: Vec<Candidate>,
    /// Whether a cut was lost for lack of memory.
    overflowed: bool,
}

impl BestSplit {
    #[inline]
    pub fn reset(&mut self, keep: KeptCandidates, tolerance: f64) {
        self.keep = keep;
        self.tolerance = tolerance;
        self.pass.tie_order = u32::MAX;
        self.top_gain = f64::NEG_INFINITY;
        self.earlier_gain = f64::NEG_INFINITY;
        self.floor = f64::NEG_INFINITY;
        self.tied.clear();
        self.kept.clear();
    }

    pub fn keep(&self) -> KeptCandidates {
        self.keep
    }

    /// The least gain that is tied with the top.
    #[inline(always)]
    fn least_tied(&self) -> f64 {
        self.top_gain - (self.tolerance + TIE * self.top_gain.abs())
    }

    #[inline(always)]
    fn gains_nothing(&self) -> bool {
        self.top_gain.abs() <= self.tolerance && self.keep != KeptCandidates::LastImprovement
    }

    /// The floor, given that a cut with this gain will be entered.
    pub fn floor_below(&self, gain: f64) -> f64 {
        let least = (gain - self.tolerance - TIE * gain.abs()).next_down();
        if self.keep == KeptCandidates::EveryCut { self.floor } else { self.floor.max(least) }
    }

    /// Starts a pass. Features come in their tie order.
    #[inline(always)]
    pub fn begin(&mut self, pass: FeaturePass) {
        if pass.tie_order != self.pass.tie_order {
            if self.keep != KeptCandidates::Best {
                self.settle_ties();
            }
            self.earlier_gain =
                if self.gains_nothing() { self.least_tied().next_down() } else { self.top_gain };
            self.floor = self.earlier_gain;
        }
        if self.keep == KeptCandidates::LastImprovement && matches!(pass.kind, SplitKind::Threshold { .. }) {
            self.floor = self.tolerance;
        }
        // Field by field, the usual pass is never built in memory only to be copied.
        self.pass.feature = pass.feature;
        self.pass.tie_order = pass.tie_order;
        match (&mut self.pass.kind, pass.kind) {
            (SplitKind::Threshold { missing_left: old }, SplitKind::Threshold { missing_left }) => {
                *old = missing_left
            }
            (old, kind) => *old = kind,
        }
    }

    /// Enters a cut whose gain is above the floor.
    pub fn enter(&mut self, gain: f64, cut: Cut) {
        let candidate = Candidate { gain, pass: self.pass.clone(), cut };
        if self.keep == KeptCandidates::EveryCut {
            self.overflowed |= memory::push(&mut self.kept, candidate).is_err();
            return;
        }
        let top_before = self.top_gain;
        self.top_gain = top_before.max(gain);
        if self.keep == KeptCandidates::LastImprovement {
            self.tied.clear();
            self.floor = gain + self.tolerance;
        } else {
            if top_before < self.least_tied() {
                self.tied.clear();
            }
            self.floor = self.earlier_gain.max(self.least_tied().next_down());
        }
        if self.gains_nothing()
            && let Some(last) = self.tied.last()
        {
            if candidate.evenness() < last.evenness() * (1.0 - TIE) {
                return;
            }
            if candidate.evenness() * (1.0 - TIE) > last.evenness() {
                self.tied.clear();
            }
        }
        self.overflowed |= memory::push(&mut self.tied, candidate).is_err();
    }

    /// Lowers the gain of the current feature's winner, which drops out if none is left.
    pub fn penalize(&mut self, penalty: f64) {
        self.top_gain -= penalty;
        self.tied.retain_mut(|candidate| {
            candidate.gain -= penalty;
            candidate.gain >= self.tolerance
        });
    }

    /// Takes in the search of other features of the same node.
    pub fn merge(&mut self, other: &mut Self) {
        if self.keep != KeptCandidates::Best {
            self.settle_ties();
            other.settle_ties();
        }
        self.top_gain = self.top_gain.max(other.top_gain);
        self.tolerance = self.tolerance.max(other.tolerance);
        self.overflowed |= other.overflowed;
        for (own, others) in [(&mut self.tied, &mut other.tied), (&mut self.kept, &mut other.kept)] {
            self.overflowed |=
                others.drain(..).try_for_each(|candidate| memory::push(own, candidate)).is_err();
        }
    }

    #[inline(never)]
    fn settle_ties(&mut self) {
        if self.tied.len() > 1 {
            let least = self.least_tied();
            self.tied.retain(|candidate| candidate.gain >= least);
            if self.gains_nothing() {
                keep_most_even(&mut self.tied);
            }
        }
        if let Some(winner) = self.tied.drain(..).min_by(Candidate::tie_order) {
            self.overflowed |= memory::push(&mut self.kept, winner).is_err();
        }
        self.top_gain = f64::NEG_INFINITY;
    }

    /// The candidates that [`KeptCandidates`] asks for, in tie order.
    pub fn finish(&mut self) -> Result<&mut Vec<Candidate>> {
        self.settle_ties();
        if self.overflowed {
            return Err(Error::OutOfMemory);
        }
        self.kept.sort_unstable_by(Candidate::tie_order);
        Ok(&mut self.kept)
    }
}

pub fn keep_most_even(candidates: &mut Vec<Candidate>) {
    let most = candidates.iter().map(Candidate::evenness).fold(0.0, f64::max);
    candidates.retain(|candidate| candidate.evenness() >= most * (1.0 - TIE));
}
