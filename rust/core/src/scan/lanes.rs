//! The gains of eight features at once, at a node with few rows.
//!
//! Each row in turn is the cut, and every row is compared with it. That is quadratic, but it needs no
//! sorting, no histogram and no branch, and equal values need no care.

use std::hint::select_unpredictable;

use super::SplitConstraints;
use crate::Simd;

/// The features in one vector.
pub const FEATURE_LANES: usize = 8;
pub type Lanes = [f64; FEATURE_LANES];

/// The most rows that a node can have here.
pub const MAX_SMALL_ROWS: usize = 64;

/// A small node's weights and targets. Where there are classes, the rows of each are adjacent.
pub struct SmallTargets<'a> {
    pub weights: &'a [f64],
    /// For each value, the rows' weighted values in turn; and their sum.
    pub values: &'a [f64],
    pub totals: &'a [f64],
    pub classes: &'a [ClassRun],
    pub total_weight: f64,
    pub constraints: SplitConstraints,
    pub simd: Simd,
}

/// The cuts to score, and room for their gains. Each slice holds one block of lanes after the other.
pub struct LaneTable<'a> {
    /// The rows' ranks.
    pub ranks: &'a [Lanes],
    /// The rank up to which rows go left. A cut at a negative rank is ruled out.
    pub cuts: &'a [Lanes],
    /// For each cut. One whose sides are too small gains minus infinity.
    pub gains: &'a mut [LaneGains],
    /// For each block.
    pub best_gains: &'a mut [Lanes],
}

/// Where a class's rows end, and their weight.
#[derive(Clone, Copy)]
pub struct ClassRun {
    pub end: usize,
    pub weight: f64,
}

/// One cut in each lane: the rows up to one row's ranks go left.
#[derive(Clone, Copy)]
pub struct LaneCuts<'a> {
    ranks: &'a [Lanes],
    at: Lanes,
}

/// What a criterion makes of [`LaneCuts`].
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(64))]
pub struct LaneGains {
    /// Times the node's weight, as [`super::Score::gain`] gives it, up to rounding.
    pub gains: Lanes,
    pub left_weights: Lanes,
}

#[inline(always)]
pub fn each_lane(of_lane: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; FEATURE_LANES];
    for (lane, value) in lanes.iter_mut().enumerate() {
        *value = of_lane(lane);
    }
    lanes
}

impl LaneCuts<'_> {
    #[inline(always)]
    fn add_if_left(&self, sums: Lanes, ranks: &Lanes, amount: f64) -> Lanes {
        each_lane(
            #[inline(always)]
            |lane| sums[lane] + select_unpredictable(ranks[lane] <= self.at[lane], amount, -0.0),
        )
    }

    /// The sum on the left of the amounts of the rows from `first` on.
    #[inline(always)]
    pub fn left_sum(&self, first: usize, amounts: &[f64]) -> Lanes {
        let mut sums = [0.0; FEATURE_LANES];
        for (ranks, &amount) in self.ranks[first..].iter().zip(amounts) {
            sums = self.add_if_left(sums, ranks, amount);
        }
        sums
    }

    /// Two sums over all rows, from the same comparisons.
    #[inline(always)]
    pub fn left_sums(&self, weights: &[f64], values: &[f64]) -> (Lanes, Lanes) {
        let (mut left_weights, mut left_values) = ([0.0; FEATURE_LANES], [0.0; FEATURE_LANES]);
        for (ranks, (&weight, &value)) in self.ranks.iter().zip(weights.iter().zip(values)) {
            left_weights = self.add_if_left(left_weights, ranks, weight);
            left_values = self.add_if_left(left_values, ranks, value);
        }
        (left_weights, left_values)
    }
}

impl SmallTargets<'_> {
    /// Fills the table with the gains that `score` gives.
    #[inline(always)]
    pub fn fill(&self, table: LaneTable, score: impl Fn(&LaneCuts) -> LaneGains + Copy) {
        self.simd.vectorize_widest(
            #[inline(always)]
            move || {
                let n_rows = self.weights.len();
                let n_cuts = if table.cuts.len() == table.best_gains.len() { 1 } else { n_rows };
                for (block, best) in table.best_gains.iter_mut().enumerate() {
                    let cuts = block * n_cuts..(block + 1) * n_cuts;
                    let ranks = &table.ranks[block * n_rows..][..n_rows];
                    *best = self.fill_block(ranks, &table.cuts[cuts.clone()], &mut table.gains[cuts], score);
                }
            },
        );
    }

    #[inline(always)]
    fn fill_block(
        &self,
        ranks: &[Lanes],
        cuts: &[Lanes],
        out: &mut [LaneGains],
        score: impl Fn(&LaneCuts) -> LaneGains,
    ) -> Lanes {
        let (min_count, total_weight) = (self.constraints.min_count, self.total_weight);
        let min_weight = self.constraints.min_weight.max(1e-9 * total_weight);
        let mut best = [f64::NEG_INFINITY; FEATURE_LANES];
        for (&at, out) in cuts.iter().zip(out) {
            let cuts = LaneCuts { ranks, at };
            let LaneGains { mut gains, left_weights } = score(&cuts);
            if min_count > 1.0 {
                let counts = cuts.left_sum(0, &[1.0; MAX_SMALL_ROWS]);
                gains = admit(gains, counts, ranks.len() as f64, min_count);
            }
            gains = admit(gains, left_weights, total_weight, min_weight);
            gains = admit(gains, at, f64::INFINITY, 0.0);
            *out = LaneGains { gains, left_weights };
            best = each_lane(
                #[inline(always)]
                |lane| if gains[lane] > best[lane] { gains[lane] } else { best[lane] },
            );
        }
        best
    }
}

/// Each lane's lowest and highest rank.
#[inline(always)]
pub fn extremes(ranks: &[Lanes]) -> (Lanes, Lanes) {
    let (mut lowest, mut highest) = (ranks[0], ranks[0]);
    for own in ranks {
        lowest = each_lane(|lane| if own[lane] < lowest[lane] { own[lane] } else { lowest[lane] });
        highest = each_lane(|lane| if own[lane] > highest[lane] { own[lane] } else { highest[lane] });
    }
    (lowest, highest)
}

/// Rules out the cuts that leave less than `least` of the `total` on a side.
#[inline(always)]
fn admit(gains: Lanes, left: Lanes, total: f64, least: f64) -> Lanes {
    each_lane(
        #[inline(always)]
        |lane| {
            select_unpredictable(
                (left[lane] >= least) & (total - left[lane] >= least),
                gains[lane],
                f64::NEG_INFINITY,
            )
        },
    )
}
