//! The scan of one output's mean. Its bounds are those of squared error, and serve any gain that is at
//! most a multiple of it.

use super::{ScanWork, scan};
use crate::scan::blocks::{BlockBound, scan_blocks};
use crate::scan::lanes::{LaneGains, LaneTable, SmallTargets, each_lane};
use crate::scan::{Candidates, Score};
use crate::stats::{MomentReader, MomentSums, Moments, NodeStats, Sides};
use crate::workspace::RankedEntries;
use crate::{Result, Simd};

/// A gain, from each side's weighted sum and weight, and the node's mean.
pub type MeanGain = fn([f64; 2], [f64; 2], f64) -> f64;

/// With `excess = sum - mean * (left + l2)`, the gain in squared error is
/// `excess² / (left + l2) / (right + l2) * weight - shrinkage`.
#[derive(Clone, Copy)]
pub struct MeanScore {
    l2: f64,
    /// The node's weight and both sides' `l2`.
    weight: f64,
    mean: f64,
    shrinkage: f64,
    /// Turns a gain into a least [`Fraction`].
    per_gain: f64,
    other_gain: Option<MeanGain>,
}

/// The excess squared, over the product of both sides' weights.
#[derive(Clone, Copy)]
pub struct Fraction {
    numerator: f64,
    denominator: f64,
}

impl MeanScore {
    #[inline(always)]
    pub fn squared_error(sum: f64, node_weight: f64, l2: f64) -> Self {
        let weight = node_weight + 2.0 * l2;
        let per_weight = 1.0 / weight;
        let shrinkage = if l2 == 0.0 { 0.0 } else { sum * sum * l2 * per_weight / (node_weight + l2) };
        Self { l2, weight, mean: sum * per_weight, shrinkage, per_gain: per_weight, other_gain: None }
    }

    /// For a gain that is at most that of squared error over the node's mean.
    pub fn at_most_over_mean(node: &NodeStats, gain: MeanGain) -> Self {
        let squared = Self::squared_error(node.sums[0], node.weight, 0.0);
        Self { per_gain: squared.per_gain * squared.mean, other_gain: Some(gain), ..squared }
    }

    #[inline(always)]
    pub fn scan<const W: bool, const C: bool>(
        self,
        rows: MomentReader<W, C>,
        node: &NodeStats,
        simd: Simd,
        work: ScanWork,
    ) -> Result<()> {
        scan(MomentSums::new(rows, node, self.l2), self, simd, work)
    }

    /// [`super::Criterion::score_lanes`], for squared error.
    pub fn score_lanes(self, rows: &SmallTargets, table: LaneTable) {
        rows.fill(
            table,
            #[inline(always)]
            move |cuts| {
                let (left_weights, sums) = cuts.left_sums(rows.weights, rows.values);
                let gains = each_lane(
                    #[inline(always)]
                    |lane| {
                        self.squared_error_gain(Moments {
                            count: 0.0,
                            weight: left_weights[lane],
                            sum: sums[lane],
                        })
                    },
                );
                LaneGains { gains, left_weights }
            },
        );
    }

    #[inline(always)]
    fn excess(self, left: Moments) -> f64 {
        left.sum - self.mean * (left.weight + self.l2)
    }

    #[inline(always)]
    fn fraction(self, left: Moments) -> Fraction {
        let weight = left.weight + self.l2;
        Fraction { numerator: self.excess(left).powi(2), denominator: weight * (self.weight - weight) }
    }

    #[inline(always)]
    fn squared_error_gain(self, left: Moments) -> f64 {
        let fraction = self.fraction(left);
        fraction.numerator / fraction.denominator * self.weight - self.shrinkage
    }
}

impl<'a, const W: bool, const C: bool> Score<MomentSums<'a, W, C>> for MeanScore {
    #[inline(always)]
    fn gain(self, sums: &MomentSums<W, C>) -> f64 {
        if let Some(gain) = self.other_gain {
            return gain(sums.sums(0), sums.weights(), self.mean);
        }
        self.squared_error_gain(sums.left)
    }

    #[inline(always)]
    fn may_exceed(self, sums: &MomentSums<W, C>, floor: f64) -> bool {
        self.block_may_exceed(sums, self.fraction(sums.left), floor)
    }

    #[inline(always)]
    fn scan_rows(
        self,
        sums: &mut MomentSums<'a, W, C>,
        sorted: RankedEntries,
        candidates: &mut Candidates,
        simd: Simd,
    ) {
        scan_blocks(sums, self, sorted, candidates, simd);
    }
}

/// Within a block, the left side's excess strays from the middle of its values at the ends by at most
/// half the rows' summed distances from the mean.
impl<'a, const W: bool, const C: bool> BlockBound<MomentSums<'a, W, C>> for MeanScore {
    const SHORT_BLOCKS_FROM: usize = 64;
    const LONG_BLOCKS_FROM: usize = crate::tuning::LONG_MEAN_SCAN;
    type Bound = Fraction;

    #[inline(always)]
    fn add_block(self, sums: &mut MomentSums<W, C>, block: &[u32]) -> Fraction {
        let excess_before = self.excess(sums.left);
        let first_left = sums.left.weight + self.l2 + sums.weight_of(block[0]);
        let distances = sums.add_block(block, self.mean);
        let most_excess = 0.500_001 * ((excess_before + self.excess(sums.left)).abs() + distances);
        let at_first = first_left * (self.weight - first_left);
        let at_last = self.fraction(sums.left).denominator;
        Fraction {
            numerator: most_excess * most_excess,
            denominator: if at_first < at_last { at_first } else { at_last },
        }
    }

    #[inline(always)]
    fn block_may_exceed(self, _: &MomentSums<W, C>, bound: Fraction, floor: f64) -> bool {
        bound.numerator > (floor + self.shrinkage) * self.per_gain * bound.denominator
    }
}
