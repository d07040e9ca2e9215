//! Nodes with two classes, where whole blocks of cuts can be ruled out at once.

use super::weigh::Weigh;
use super::{Cell, Entropy, Gini, Sweep, across};
use crate::criterion::{Criterion, Envelope};
use crate::split::walk::{Leap, scan_blocks};
use crate::split::{Frame, Judge, TIE};

type Pair = [f64; 2];

/// A concave impurity of two class weights.
pub trait Measure: Copy + Sync {
    const QUEUED: bool = false;
    /// What `may_beat` and `gain` need to know about the node.
    fn parent(self, total: Pair) -> f64;
    #[inline(always)]
    fn may_beat(self, left: Pair, total: Pair, parent: f64, floor: f64) -> bool {
        self.gain(left, total, parent) > floor
    }
    fn gain(self, left: Pair, total: Pair, parent: f64) -> f64;
    fn criterion(&self) -> &dyn Criterion {
        unreachable!("this measure is exact")
    }
}

#[inline(always)]
fn minus(a: Pair, b: Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

impl Gini {
    /// The gain is the first over the second and over half the node's weight.
    #[inline(always)]
    fn fraction(left: Pair, total: Pair) -> Pair {
        let (cross, weight) = (left[1] * total[0] - left[0] * total[1], left[0] + left[1]);
        [cross * cross, weight * (total[0] + total[1] - weight)]
    }
}

impl Measure for Gini {
    #[inline(always)]
    fn parent(self, total: Pair) -> f64 {
        0.5 * (total[0] + total[1])
    }

    #[inline(always)]
    fn may_beat(self, left: Pair, total: Pair, half: f64, floor: f64) -> bool {
        let [above, below] = Self::fraction(left, total);
        above > floor * half * below
    }

    #[inline(always)]
    fn gain(self, left: Pair, total: Pair, half: f64) -> f64 {
        let [above, below] = Self::fraction(left, total);
        above / (half * below)
    }
}

impl<C: Cell> Measure for Entropy<'_, C> {
    #[inline(always)]
    fn parent(self, total: Pair) -> f64 {
        self.term(total[0] + total[1]) - (self.term(total[0]) + self.term(total[1]))
    }

    #[inline(always)]
    fn gain(self, left: Pair, total: Pair, parent: f64) -> f64 {
        parent - (self.parent(left) + self.parent(minus(total, left)))
    }
}

/// Bounds on a custom impurity, which itself scores only the cuts that the bounds let through.
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    pub envelope: &'a Envelope,
    pub criterion: &'a dyn Criterion,
}

impl Measure for Screen<'_> {
    const QUEUED: bool = true;

    #[inline(always)]
    fn parent(self, total: Pair) -> f64 {
        self.envelope.cost(total)[0]
    }

    #[inline(always)]
    fn may_beat(self, left: Pair, total: Pair, parent: f64, floor: f64) -> bool {
        parent - self.envelope.cost(left)[0] - self.envelope.cost(minus(total, left))[0] >= floor
    }

    #[inline(always)]
    fn gain(self, left: Pair, total: Pair, parent: f64) -> f64 {
        let least = parent - self.envelope.cost(left)[1] - self.envelope.cost(minus(total, left))[1];
        least - 2.0 * TIE * (parent.abs() + least.abs())
    }

    fn criterion(&self) -> &dyn Criterion {
        self.criterion
    }
}

/// A bin is the two class weights, after a count unless every weight is 1.
#[derive(Clone, Copy)]
pub struct TwoClasses<W, M> {
    rows: W,
    measure: M,
    second: u32,
    left: Side,
    total: Side,
    aside: Side,
    parent: f64,
}

#[derive(Clone, Copy, Default)]
struct Side {
    sums: Pair,
    count: f64,
}

impl<W: Weigh, M: Measure> TwoClasses<W, M> {
    const FIRST: usize = !W::UNIT as usize;

    #[inline(always)]
    pub fn new(frame: &Frame, rows: W, measure: M) -> Self {
        let sum = |place| frame.sums.get(place).copied().unwrap_or(0.0);
        let total = Side { sums: [sum(0), sum(1)], count: frame.count };
        let (left, aside) = Default::default();
        Self {
            rows,
            measure,
            second: frame.classes[1],
            left,
            total,
            aside,
            parent: measure.parent(total.sums),
        }
    }

    #[inline(always)]
    fn beats_at(&self, left: Pair, floor: f64) -> bool {
        self.measure.may_beat(left, self.total.sums, self.parent, floor)
    }
}

/// Every cut within a block lies in the box that the class weights at its ends span, and a convex gain
/// is highest at a corner of the box.
impl<W: Weigh, M: Measure> Leap for TwoClasses<W, M> {
    type Reach = Pair;

    #[inline(always)]
    fn leap<const BLOCK: usize>(&mut self, block: &[u32; BLOCK]) -> Pair {
        let before = self.left.sums;
        self.push_rows(block);
        before
    }

    #[inline(always)]
    fn may_hold_winner(&self, [a, b]: Pair, floor: f64) -> bool {
        let [c, d] = self.left.sums;
        self.beats_at([a, b], floor)
            | self.beats_at([a, d], floor)
            | self.beats_at([c, b], floor)
            | self.beats_at([c, d], floor)
    }
}

impl<W: Weigh, M: Measure> Sweep for TwoClasses<W, M> {
    type Cell = W::Cell;
    type Row = (usize, W::Cell);
    const QUEUED: bool = M::QUEUED;

    #[inline(always)]
    fn width(&self) -> usize {
        Self::FIRST + 2
    }

    #[inline(always)]
    fn read(&self, entry: u32) -> Self::Row {
        (usize::from(self.rows.class(entry) == self.second), self.rows.weight(entry))
    }

    #[inline(always)]
    fn for_each_cell(row: Self::Row, add: impl FnMut(usize, W::Cell)) {
        W::class_cells(row, add);
    }

    #[inline(always)]
    fn is_filled(bin: &[W::Cell]) -> bool {
        (bin[0] != 0.into()) | (W::UNIT && bin[1] != 0.into())
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(&mut { *self })
    }

    #[inline(always)]
    fn reset(&mut self) {
        self.left = Side::default();
    }

    #[inline(always)]
    fn push_row(&mut self, entry: u32) {
        let weight: f64 = self.rows.weight(entry).into();
        let second = weight * f64::from(self.rows.class(entry) == self.second);
        self.left.sums = [self.left.sums[0] + (weight - second), self.left.sums[1] + second];
        self.left.count += 1.0;
    }

    #[inline(always)]
    fn push_rows(&mut self, entries: &[u32]) {
        let count = self.left.count + entries.len() as f64;
        if W::Cell::WHOLE {
            let (mut all, mut second) = (W::Cell::from(0), W::Cell::from(0));
            for &entry in entries {
                all += self.rows.weight(entry);
                second +=
                    if self.rows.class(entry) == self.second { self.rows.weight(entry) } else { 0.into() };
            }
            all -= second;
            self.left.sums = [self.left.sums[0] + all.into(), self.left.sums[1] + second.into()];
        } else {
            let (fours, rest) = entries.as_chunks::<4>();
            let (mut all, mut second) = ([0.0; 4], [0.0; 4]);
            for four in fours {
                let weights: [f64; 4] = std::array::from_fn(|lane| self.rows.weight(four[lane]).into());
                let masks: [u64; 4] = std::array::from_fn(|lane| {
                    u64::from(self.rows.class(four[lane]) == self.second).wrapping_neg()
                });
                all = std::array::from_fn(|lane| all[lane] + weights[lane]);
                second = std::array::from_fn(|lane| {
                    second[lane] + f64::from_bits(weights[lane].to_bits() & masks[lane])
                });
            }
            self.left.sums =
                [self.left.sums[0] + (across(all) - across(second)), self.left.sums[1] + across(second)];
            rest.iter().for_each(|&entry| self.push_row(entry));
        }
        self.left.count = count;
    }

    #[inline(always)]
    fn push_where(&mut self, entries: &[u32], ranks: &mut [u32], passes: impl Fn(u32) -> bool) {
        let (mut all, mut second, mut count) = (W::Cell::from(0), W::Cell::from(0), 0);
        for (&entry, &rank) in entries.iter().zip(&*ranks) {
            let weight = if passes(rank) { self.rows.weight(entry) } else { 0.into() };
            all += weight;
            second += if self.rows.class(entry) == self.second { weight } else { 0.into() };
            count += i32::from(passes(rank));
        }
        all -= second;
        self.left.sums = [self.left.sums[0] + all.into(), self.left.sums[1] + second.into()];
        self.left.count += f64::from(count);
    }

    #[inline(always)]
    fn push_bin(&mut self, bin: &[W::Cell]) {
        let sums: Pair = [bin[Self::FIRST].into(), bin[Self::FIRST + 1].into()];
        self.left.sums = [self.left.sums[0] + sums[0], self.left.sums[1] + sums[1]];
        self.left.count += if W::UNIT { sums[0] + sums[1] } else { bin[0].into() };
    }

    fn right_bin(&self, bin: &mut [W::Cell]) {
        bin[0] = W::cell(self.counts()[1]);
        bin[Self::FIRST..].copy_from_slice(&minus(self.total.sums, self.left.sums).map(W::cell));
    }

    fn swap_aside(&mut self) {
        let sums = minus(self.total.sums, minus(self.left.sums, self.aside.sums));
        self.total = Side { sums, count: self.total.count - self.left.count + self.aside.count };
        std::mem::swap(&mut self.left, &mut self.aside);
        self.parent = self.measure.parent(sums);
    }

    #[inline(always)]
    fn counts(&self) -> Pair {
        if W::UNIT { self.weights() } else { [self.left.count, self.total.count - self.left.count] }
    }

    #[inline(always)]
    fn weights(&self) -> Pair {
        let left = self.left.sums[0] + self.left.sums[1];
        [left, self.total.sums[0] + self.total.sums[1] - left]
    }

    #[inline(always)]
    fn n_sums(&self) -> usize {
        2
    }

    #[inline(always)]
    fn sums(&self, index: usize) -> Pair {
        [self.left.sums[index], self.total.sums[index] - self.left.sums[index]]
    }

    #[inline(always)]
    fn may_beat(&self, floor: f64) -> bool {
        self.beats_at(self.left.sums, floor)
    }

    #[inline(always)]
    fn gain(&self) -> f64 {
        self.measure.gain(self.left.sums, self.total.sums, self.parent)
    }

    fn criterion(&self) -> &dyn Criterion {
        self.measure.criterion()
    }

    #[inline(always)]
    fn scan(&mut self, entries: &[u32], rank: &impl Fn(u32) -> u32, judge: &mut Judge) {
        match entries.len() {
            0..crate::tuning::LONG_CLASS_SCAN => scan_blocks::<_, 16>(self, entries, rank, judge),
            _ => scan_blocks::<_, 64>(self, entries, rank, judge),
        }
    }
}
