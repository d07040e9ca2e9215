//! Squared error or Poisson deviance of one output.
//!
//! The Poisson gain is at most the squared-error gain over the mean, so the same tests screen both.

use super::weigh::Weigh;
use super::{Cell, Sweep, across};
use crate::split::walk::{Leap, scan_blocks, scan_each_row};
use crate::split::{Frame, Judge};

/// A bin is a weight and a weighted sum, after a count (and before padding) if `COUNTS`. Rows need
/// counting only if they have weights and a leaf needs more than one, or a feature is charged.
#[derive(Clone, Copy)]
pub struct Mean<W, const COUNTS: bool> {
    rows: W,
    /// Count, weight and sum.
    left: [f64; 3],
    total: [f64; 3],
    centre: f64,
    l2: f64,
    /// The gain is `(sum - mean * (weight + l2))² / (left + l2) / (right + l2) * span - shrinkage`.
    mean: f64,
    span: f64,
    per_span: f64,
    shrinkage: f64,
    poisson: bool,
}

impl<W: Weigh, const COUNTS: bool> Mean<W, COUNTS> {
    #[inline(always)]
    pub fn new(frame: &Frame, rows: W, l2: f64) -> Self {
        let (sum, span) = (frame.sums.first().copied().unwrap_or(0.0), frame.weight + 2.0 * l2);
        let (per_span, total) = (1.0 / span, [frame.count, frame.weight, sum]);
        let shrinkage = if l2 == 0.0 { 0.0 } else { sum * sum * l2 * per_span / (frame.weight + l2) };
        Self {
            rows,
            left: [0.0; 3],
            total,
            centre: frame.centre,
            l2,
            mean: sum * per_span,
            span,
            per_span,
            shrinkage,
            poisson: false,
        }
    }

    pub fn poisson(frame: &Frame, rows: W) -> Self {
        let squared = Self::new(frame, rows, 0.0);
        Self { poisson: true, per_span: squared.per_span * squared.mean, ..squared }
    }

    #[inline(always)]
    fn excess(&self) -> f64 {
        self.left[2] - self.mean * (self.left[1] + self.l2)
    }

    #[inline(always)]
    fn fraction(&self) -> [f64; 2] {
        let (weight, excess) = (self.left[1] + self.l2, self.excess());
        [excess * excess, weight * (self.span - weight)]
    }
}

impl<W: Weigh, const COUNTS: bool> Sweep for Mean<W, COUNTS> {
    type Cell = f64;
    type Row = [f64; 2];

    #[inline(always)]
    fn width(&self) -> usize {
        if !COUNTS { 2 } else { 4 }
    }

    #[inline(always)]
    fn read(&self, entry: u32) -> [f64; 2] {
        self.rows.weighted_value(entry)
    }

    #[inline(always)]
    fn for_each_cell([weight, sum]: [f64; 2], mut add: impl FnMut(usize, f64)) {
        if COUNTS {
            add(0, 1.0);
        }
        add(usize::from(COUNTS), weight);
        add(usize::from(COUNTS) + 1, sum);
    }

    /// In one vector addition.
    #[inline(always)]
    fn tally<const ADD: bool>([weight, sum]: [f64; 2], bin: &mut [f64]) {
        #[inline(always)]
        fn add<const ADD: bool, const N: usize>(bin: &mut [f64], row: [f64; N]) {
            let bin = bin.first_chunk_mut::<N>().expect("the bin is whole");
            *bin = std::array::from_fn(|at| bin[at] + row[at].signed::<ADD>());
        }
        if !COUNTS { add::<ADD, 2>(bin, [weight, sum]) } else { add::<ADD, 4>(bin, [1.0, weight, sum, 0.0]) }
    }

    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(&mut { *self })
    }

    #[inline(always)]
    fn reset(&mut self) {
        self.left = [0.0; 3];
    }

    #[inline(always)]
    fn push_row(&mut self, entry: u32) {
        let [weight, sum] = self.rows.weighted_value(entry);
        self.left =
            [if !COUNTS { 0.0 } else { self.left[0] + 1.0 }, self.left[1] + weight, self.left[2] + sum];
    }

    #[inline(always)]
    fn push_bin(&mut self, bin: &[f64]) {
        let bin = if !COUNTS { [0.0, bin[0], bin[1]] } else { [bin[0], bin[1], bin[2]] };
        self.left = std::array::from_fn(|at| self.left[at] + bin[at]);
    }

    fn right_bin(&self, bin: &mut [f64]) {
        let right = [self.counts()[1], self.weights()[1], self.sums(0)[1], 0.0];
        bin.copy_from_slice(if !COUNTS { &right[1..3] } else { &right });
    }

    fn swap_aside(&mut self) {
        unreachable!("only classification sets rows aside")
    }

    #[inline(always)]
    fn counts(&self) -> [f64; 2] {
        match COUNTS {
            true => [self.left[0], self.total[0] - self.left[0]],
            false if W::UNIT => self.weights(),
            false => self.weights().map(|weight| f64::from(weight > 0.0)),
        }
    }

    #[inline(always)]
    fn weights(&self) -> [f64; 2] {
        [self.left[1], self.total[1] - self.left[1]]
    }

    fn n_sums(&self) -> usize {
        1
    }

    #[inline(always)]
    fn sums(&self, _: usize) -> [f64; 2] {
        [self.left[2], self.total[2] - self.left[2]]
    }

    #[inline(always)]
    fn answers(&self) -> [f64; 2] {
        let (sums, weights) = (self.sums(0), self.weights());
        [0, 1].map(|side| self.centre + sums[side] / (weights[side] + self.l2))
    }

    #[inline(always)]
    fn may_beat(&self, floor: f64) -> bool {
        self.may_hold_winner(self.fraction(), floor)
    }

    #[inline(always)]
    fn gain(&self) -> f64 {
        if self.poisson {
            let (sums, weights) = (self.sums(0), self.weights());
            let side = |side: usize| sums[side] * (sums[side] / (self.mean * weights[side])).ln();
            // A side that would predict zero is ruled out.
            return if sums[0] > 0.0 && sums[1] > 0.0 { side(0) + side(1) } else { f64::NEG_INFINITY };
        }
        let [above, below] = self.fraction();
        above / below * self.span - self.shrinkage
    }

    #[inline(always)]
    fn scan(&mut self, entries: &[u32], rank: &impl Fn(u32) -> u32, judge: &mut Judge) {
        match entries.len() {
            0..64 => scan_each_row(&mut { *self }, entries, rank, judge),
            64..crate::tuning::LONG_MEAN_SCAN => scan_blocks::<_, 16>(self, entries, rank, judge),
            _ => scan_blocks::<_, 64>(self, entries, rank, judge),
        }
    }
}

/// Within a block, the left side's excess over the mean strays from the middle of its values at the
/// ends by at most half the rows' summed distances from the mean.
impl<W: Weigh, const COUNTS: bool> Leap for Mean<W, COUNTS> {
    /// Bounds on the two parts of [`Self::fraction`].
    type Reach = [f64; 2];

    #[inline(always)]
    fn leap<const BLOCK: usize>(&mut self, block: &[u32; BLOCK]) -> [f64; 2] {
        let (before, first) = (self.excess(), self.left[1] + self.l2 + self.rows.weighted_value(block[0])[0]);
        let (mut weights, mut sums, mut distances) = ([0.0; 4], [0.0; 4], [0.0; 4]);
        for four in block.as_chunks::<4>().0 {
            let rows: [_; 4] = std::array::from_fn(|lane| self.rows.weighted_value(four[lane]));
            weights = std::array::from_fn(|lane| weights[lane] + rows[lane][0]);
            sums = std::array::from_fn(|lane| sums[lane] + rows[lane][1]);
            distances = std::array::from_fn(|lane| {
                distances[lane] + (rows[lane][1] - self.mean * rows[lane][0]).abs()
            });
        }
        self.left =
            [self.left[0] + BLOCK as f64, self.left[1] + across(weights), self.left[2] + across(sums)];
        let most = 0.500_001 * ((before + self.excess()).abs() + across(distances));
        let ends = [first * (self.span - first), self.fraction()[1]];
        [most * most, if ends[0] < ends[1] { ends[0] } else { ends[1] }]
    }

    #[inline(always)]
    fn may_hold_winner(&self, [above, below]: [f64; 2], floor: f64) -> bool {
        above > (floor + self.shrinkage) * self.per_span * below
    }
}
