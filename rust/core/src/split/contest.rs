//! The best of a node's candidates, with ties settled by a fixed order.
//!
//! Where no cut gains anything, the most even one wins. The first would peel off one row at a time.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::{Error, Result, memory};

/// Gains are tied when they differ by less than this share of the node's impurity and of the best gain.
pub const TIE: f64 = 1e-10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    /// Only the winner over all features is wanted.
    #[default]
    Overall,
    EachFeature,
    /// Each feature's winner, where a cut must beat the one before by the whole tolerance.
    C45,
    EveryCut,
}

/// How to read the cuts of a [`Series`].
#[derive(Clone)]
pub enum Shape {
    /// Ranks up to `at` go left. Without a side for missing values, the node has none.
    Threshold { missing_left: Option<bool> },
    /// As `Threshold`, for a cut drawn at this value, where `at` and `next` need not occur.
    Drawn { missing_left: Option<bool>, value: f64 },
    /// The first `at` of these ranks form one side.
    Prefix(Arc<[u32]>),
    /// The ranks whose bits are set in `at` form one side.
    Mask(Arc<[u32]>),
    /// Of these ranks, the one at place `at` forms one side.
    OneLevel(Arc<[u32]>),
    /// One branch for each of these ranks, which have these weights.
    Multiway(Arc<[(u32, f64)]>),
}

/// The cuts of one pass over one feature.
#[derive(Clone)]
pub struct Series {
    pub feature: u32,
    /// The feature's place in the tie order.
    pub turn: u32,
    pub shape: Shape,
}

impl Default for Series {
    fn default() -> Self {
        Self { feature: 0, turn: u32::MAX, shape: Shape::Threshold { missing_left: None } }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub at: u32,
    /// The lowest rank on the right of a threshold.
    pub next: u32,
    pub weights: [f64; 2],
    /// The share of its gain that the cut has paid for its feature's many levels.
    pub charged: f64,
}

#[derive(Clone)]
pub struct Candidate {
    /// The gain times the node's weight, less any charge.
    pub gain: f64,
    pub series: Series,
    pub cut: Cut,
}

impl Candidate {
    /// What the split takes off the node's impurity times its weight.
    pub fn uncharged_gain(&self) -> f64 {
        self.gain / (1.0 - self.cut.charged)
    }

    /// The weight of a two-way split's lighter side.
    fn evenness(&self) -> f64 {
        self.cut.weights[0].min(self.cut.weights[1])
    }

    /// The weights of a two-way split's left and right branch.
    pub fn weights(&self) -> [f64; 2] {
        let [first, second] = self.cut.weights;
        match &self.series.shape {
            Shape::Prefix(ranks) if ranks[..self.cut.at as usize].iter().min() == ranks.iter().min() => {
                [second, first]
            }
            Shape::OneLevel(_) if self.cut.at == 0 => [second, first],
            _ => [first, second],
        }
    }

    pub fn child_weights(&self) -> Vec<f64> {
        match &self.series.shape {
            Shape::Multiway(branches) => branches.iter().map(|branch| branch.1).collect(),
            _ => self.weights().to_vec(),
        }
    }

    /// The ranks of a subset split in order, each with whether it goes right, as the first always does.
    pub fn sides(&self) -> Vec<(u32, bool)> {
        let at = self.cut.at;
        let mut sides: Vec<_> = match &self.series.shape {
            Shape::Prefix(ranks) => ranks.iter().zip(0..).map(|(&rank, place)| (rank, place < at)).collect(),
            Shape::Mask(ranks) => {
                ranks.iter().zip(0..).map(|(&rank, place)| (rank, at >> place & 1 == 1)).collect()
            }
            Shape::OneLevel(ranks) => {
                ranks.iter().zip(0..).map(|(&rank, place)| (rank, place == at)).collect()
            }
            _ => return Vec::new(),
        };
        sides.sort_unstable();
        let first = sides[0].1;
        sides.iter_mut().for_each(|side| side.1 = side.1 == first);
        sides
    }

    fn tie_order(&self, other: &Self) -> Ordering {
        let threshold = |one: &Self| {
            (one.cut.at, matches!(one.series.shape, Shape::Threshold { missing_left: Some(true) }))
        };
        self.series.turn.cmp(&other.series.turn).then_with(|| match self.series.shape {
            // As binary numbers in which bit i is set if level i goes left.
            Shape::Prefix(_) | Shape::Mask(_) | Shape::OneLevel(_) => {
                other.sides().iter().rev().cmp(self.sides().iter().rev())
            }
            _ => threshold(self).cmp(&threshold(other)),
        })
    }
}

#[derive(Default)]
pub struct Contest {
    mode: Mode,
    pub tolerance: f64,
    /// Only a higher gain can matter.
    pub floor: f64,
    pub top: f64,
    /// The top gain of the features whose turn came earlier, which win any tie.
    base: f64,
    series: Series,
    /// Every candidate that was within the tolerance of the top when it came.
    near: Vec<Candidate>,
    finalists: Vec<Candidate>,
    /// Whether a cut was lost for lack of memory.
    overflowed: bool,
}

impl Contest {
    pub fn reset(&mut self, mode: Mode, tolerance: f64) {
        (self.mode, self.tolerance, self.series.turn) = (mode, tolerance, u32::MAX);
        (self.top, self.base, self.floor) = (f64::NEG_INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY);
        self.near.clear();
        self.finalists.clear();
    }

    /// The width of a tie with the best gain.
    pub fn slack(&self) -> f64 {
        self.tolerance + TIE * self.top.abs()
    }

    #[inline(always)]
    fn gains_nothing(&self) -> bool {
        self.top.abs() <= self.tolerance && self.mode != Mode::C45
    }

    /// The floor, given that a cut with this gain will be entered.
    pub fn floor_below(&self, gain: f64) -> f64 {
        let least = (gain - self.tolerance - TIE * gain.abs()).next_down();
        if self.mode == Mode::EveryCut { self.floor } else { self.floor.max(least) }
    }

    /// Starts a series. Turns never go down.
    #[inline(always)]
    pub fn begin(&mut self, series: Series) {
        if series.turn != self.series.turn {
            if self.mode != Mode::Overall {
                self.settle();
            }
            self.base = if self.gains_nothing() { (self.top - self.slack()).next_down() } else { self.top };
            self.floor = self.base;
        }
        if self.mode == Mode::C45 && matches!(series.shape, Shape::Threshold { .. }) {
            self.floor = self.tolerance;
        }
        // Field by field, the usual series is never built in memory only to be copied.
        (self.series.feature, self.series.turn) = (series.feature, series.turn);
        match (&mut self.series.shape, series.shape) {
            (Shape::Threshold { missing_left: old }, Shape::Threshold { missing_left }) => {
                *old = missing_left
            }
            (old, shape) => *old = shape,
        }
    }

    /// Enters a cut whose gain is above the floor.
    pub fn enter(&mut self, gain: f64, cut: Cut) {
        let candidate = Candidate { gain, series: self.series.clone(), cut };
        if self.mode == Mode::EveryCut {
            self.overflowed |= memory::push(&mut self.finalists, candidate).is_err();
            return;
        }
        let before = self.top;
        self.top = before.max(gain);
        let least = self.top - self.slack();
        if before < least || self.mode == Mode::C45 {
            self.near.clear();
        }
        self.floor =
            if self.mode == Mode::C45 { gain + self.tolerance } else { self.base.max(least.next_down()) };
        if self.gains_nothing()
            && let Some(last) = self.near.last()
        {
            if candidate.evenness() < last.evenness() * (1.0 - TIE) {
                return;
            }
            if candidate.evenness() * (1.0 - TIE) > last.evenness() {
                self.near.clear();
            }
        }
        self.overflowed |= memory::push(&mut self.near, candidate).is_err();
    }

    /// Lowers the gain of the current feature's winner, which drops out if none is left.
    pub fn charge(&mut self, penalty: f64) {
        self.top -= penalty;
        self.near.retain_mut(|candidate| {
            candidate.gain -= penalty;
            candidate.gain >= self.tolerance
        });
    }

    /// Takes in a contest over other features of the same node.
    pub fn merge(&mut self, other: &mut Self) {
        if self.mode != Mode::Overall {
            self.settle();
            other.settle();
        }
        (self.top, self.tolerance) = (self.top.max(other.top), self.tolerance.max(other.tolerance));
        self.overflowed |= other.overflowed;
        for (own, others) in [(&mut self.near, &mut other.near), (&mut self.finalists, &mut other.finalists)]
        {
            self.overflowed |=
                others.drain(..).try_for_each(|candidate| memory::push(own, candidate)).is_err();
        }
    }

    #[inline(never)]
    fn settle(&mut self) {
        if self.near.len() > 1 {
            let least = self.top - self.slack();
            self.near.retain(|candidate| candidate.gain >= least);
            if self.gains_nothing() {
                keep_most_even(&mut self.near);
            }
        }
        if let Some(winner) = self.near.drain(..).min_by(Candidate::tie_order) {
            self.overflowed |= memory::push(&mut self.finalists, winner).is_err();
        }
        self.top = f64::NEG_INFINITY;
    }

    /// The winner, each feature's winner or every cut, in tie order.
    pub fn finish(&mut self) -> Result<&mut Vec<Candidate>> {
        self.settle();
        if self.overflowed {
            return Err(Error::OutOfMemory);
        }
        self.finalists.sort_unstable_by(Candidate::tie_order);
        Ok(&mut self.finalists)
    }
}

pub fn keep_most_even(candidates: &mut Vec<Candidate>) {
    let most = candidates.iter().map(Candidate::evenness).fold(0.0, f64::max);
    candidates.retain(|candidate| candidate.evenness() >= most * (1.0 - TIE));
}
