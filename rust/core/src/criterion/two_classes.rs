//! The scan of a node with two classes, for any concave impurity.

use super::{ScanInput, ScanWork, scan};
use crate::scan::blocks::{BlockBound, scan_blocks};
use crate::scan::lanes::{LaneGains, LaneTable, SmallTargets, each_lane};
use crate::scan::{Candidates, Score};
use crate::stats::{Accumulator, ClassReader, ClassWeights, TwoClassSums};
use crate::workspace::RankedEntries;
use crate::{Result, Simd};

/// The weights of the two classes.
pub type Pair = [f64; 2];

#[inline(always)]
pub fn minus(a: Pair, b: Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

/// The gain of a concave impurity at one node, as a function of the class weights on the left.
pub trait TwoClassGain: Copy {
    fn gain(self, left: Pair, total: Pair) -> f64;

    #[inline(always)]
    fn may_exceed(self, left: Pair, total: Pair, floor: f64) -> bool {
        self.gain(left, total) > floor
    }
}

/// `gain_at(total)` gives the gain of the node with these class weights.
#[inline(always)]
pub fn scan_two_classes<W: ClassWeights, G: TwoClassGain>(
    rows: ClassReader<W>,
    gain_at: impl FnOnce(Pair) -> G,
    input: ScanInput,
    work: ScanWork,
) -> Result<()> {
    let sums = TwoClassSums::new(rows, input.node);
    scan(sums, TwoClassScore(gain_at(sums.total)), input.simd, work)
}

/// [`super::Criterion::score_lanes`], for rows of two classes.
pub fn score_two_class_lanes<G: TwoClassGain>(
    rows: &SmallTargets,
    gain_at: impl FnOnce(Pair) -> G,
    table: LaneTable,
) {
    let total = [rows.classes[0].weight, rows.classes[1].weight];
    let gain = gain_at(total);
    let (of_first, of_second) = rows.weights.split_at(rows.classes[0].end);
    rows.fill(
        table,
        #[inline(always)]
        move |cuts| {
            let first = cuts.left_sum(0, of_first);
            let second = cuts.left_sum(of_first.len(), of_second);
            LaneGains {
                gains: each_lane(
                    #[inline(always)]
                    |lane| gain.gain([first[lane], second[lane]], total),
                ),
                left_weights: each_lane(
                    #[inline(always)]
                    |lane| first[lane] + second[lane],
                ),
            }
        },
    );
}

#[derive(Clone, Copy)]
struct TwoClassScore<G>(G);

impl<W: ClassWeights, G: TwoClassGain> Score<TwoClassSums<W>> for TwoClassScore<G> {
    #[inline(always)]
    fn gain(self, sums: &TwoClassSums<W>) -> f64 {
        self.0.gain(sums.left, sums.total)
    }

    #[inline(always)]
    fn may_exceed(self, sums: &TwoClassSums<W>, floor: f64) -> bool {
        self.0.may_exceed(sums.left, sums.total, floor)
    }

    #[inline(always)]
    fn scan_rows(
        self,
        sums: &mut TwoClassSums<W>,
        sorted: RankedEntries,
        candidates: &mut Candidates,
        simd: Simd,
    ) {
        scan_blocks(sums, self, sorted, candidates, simd);
    }
}

/// Every cut within a block lies in the box that the class weights at its ends span, and a convex gain
/// is highest at a corner of the box.
impl<W: ClassWeights, G: TwoClassGain> BlockBound<TwoClassSums<W>> for TwoClassScore<G> {
    const SHORT_BLOCKS_FROM: usize = 17;
    const LONG_BLOCKS_FROM: usize = crate::tuning::LONG_CLASS_SCAN;
    /// The class weights on the left before the block.
    type Bound = Pair;

    #[inline(always)]
    fn add_block(self, sums: &mut TwoClassSums<W>, block: &[u32]) -> Pair {
        let before = sums.left;
        sums.add_rows(block);
        before
    }

    #[inline(always)]
    fn block_may_exceed(self, sums: &TwoClassSums<W>, before: Pair, floor: f64) -> bool {
        let after = sums.left;
        self.0.may_exceed(before, sums.total, floor)
            | self.0.may_exceed([before[0], after[1]], sums.total, floor)
            | self.0.may_exceed([after[0], before[1]], sums.total, floor)
            | self.0.may_exceed(after, sums.total, floor)
    }
}
