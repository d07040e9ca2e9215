//! The scan of a node with many classes, for an impurity that is a sum of one term for each class.

use super::{ScanInput, ScanWork, scan};
use crate::scan::blocks::{BlockBound, scan_blocks};
use crate::scan::lanes::{FEATURE_LANES, LaneGains, LaneTable, SmallTargets, each_lane};
use crate::scan::rows::scan_each_row_inline;
use crate::scan::tiles::{GainBounds, TILE, scan_tiles};
use crate::scan::{Candidates, Score};
use crate::stats::{
    Cell, ClassReader, ClassSums, ClassTerm, ClassWeights, FewClasses, LANES, LeftWeights, Sides,
};
use crate::workspace::RankedEntries;
use crate::{Result, Simd};

/// The share of a node's impurity that its first feature is expected to remove.
const LIKELY_FIRST_GAIN: f64 = 0.05;

pub trait ManyClassImpurity: ClassTerm {
    /// Whether the purity is the summed terms less the term of the weight, and terms are logarithms that
    /// are worth taking many at a time.
    const TAKES_LOGS: bool = false;

    /// Minus impurity times weight, up to a multiple of the weight.
    fn purity(self, terms: f64, weight: f64) -> f64;

    /// Both sides' purities together.
    #[inline(always)]
    fn purities(self, terms: [f64; 2], weights: [f64; 2]) -> f64 {
        self.purity(terms[0], weights[0]) + self.purity(terms[1], weights[1])
    }

    /// Whether both sides' purities add up to more than `least`.
    #[inline(always)]
    fn purities_exceed(self, terms: [f64; 2], weights: [f64; 2], least: f64) -> bool {
        self.purities(terms, weights) > least
    }
}

#[inline(always)]
pub fn scan_many_classes<W: ClassWeights>(
    rows: ClassReader<W>,
    impurity: impl ManyClassImpurity,
    input: ScanInput,
    work: ScanWork,
) -> Result<()> {
    let sums = ClassSums::new(rows, impurity, input.node, &mut input.buffers.sums)?;
    let parent = impurity.purity(sums.total_terms, sums.total_weight);
    let score = ManyClassScore { parent, least_parent: parent - 1e-9 * sums.total_weight };
    scan(sums, score, input.simd, work)
}

/// [`super::Criterion::score_lanes`], for any number of classes.
pub fn score_class_lanes(rows: &SmallTargets, impurity: impl ManyClassImpurity, table: LaneTable) {
    let total = rows.total_weight;
    let parent = impurity.purity(rows.classes.iter().map(|class| impurity.of(class.weight)).sum(), total);
    rows.fill(
        table,
        #[inline(always)]
        move |cuts| {
            let [mut left_weights, mut left_terms, mut right_terms] = [[0.0; FEATURE_LANES]; 3];
            let mut first = 0;
            for class in rows.classes {
                let left = cuts.left_sum(first, &rows.weights[first..class.end]);
                left_weights = each_lane(
                    #[inline(always)]
                    |lane| left_weights[lane] + left[lane],
                );
                left_terms = each_lane(
                    #[inline(always)]
                    |lane| left_terms[lane] + impurity.of(left[lane]),
                );
                right_terms = each_lane(
                    #[inline(always)]
                    |lane| right_terms[lane] + impurity.of(class.weight - left[lane]),
                );
                first = class.end;
            }
            let gains = each_lane(
                #[inline(always)]
                |lane| {
                    impurity.purities(
                        [left_terms[lane], right_terms[lane]],
                        [left_weights[lane], total - left_weights[lane]],
                    ) - parent
                },
            );
            LaneGains { gains, left_weights }
        },
    );
}

#[derive(Clone, Copy)]
struct ManyClassScore {
    /// The node's purity.
    parent: f64,
    /// The same, less any rounding that the running terms can have gathered.
    least_parent: f64,
}

impl ManyClassScore {
    #[inline(never)]
    fn scan_in_vectors<W: ClassWeights, I: ManyClassImpurity>(
        self,
        sums: &mut ClassSums<W, I>,
        sorted: RankedEntries,
        candidates: &mut Candidates,
        simd: Simd,
    ) {
        simd.vectorize(
            #[inline(always)]
            || scan_each_row_inline(sums, self, sorted, candidates),
        )
    }

    #[inline(always)]
    fn gain_of<W: ClassWeights, I: ManyClassImpurity>(self, sums: &ClassSums<W, I, impl LeftWeights>) -> f64 {
        sums.term.purities(sums.fresh_terms(), sums.weights()) - self.parent
    }

    #[inline(always)]
    fn terms_may_exceed<W: ClassWeights, I: ManyClassImpurity>(
        self,
        sums: &ClassSums<W, I, impl LeftWeights>,
        floor: f64,
    ) -> bool {
        // Next to a very light right side, the rounding in its terms can outweigh any allowance.
        let right_is_slight = !W::IS_UNIT && sums.weights()[1] < 1e-4 * sums.total_weight;
        right_is_slight | sums.term.purities_exceed(sums.terms, sums.weights(), floor + self.least_parent)
    }
}

impl<'a, W: ClassWeights, I: ManyClassImpurity> Score<ClassSums<'a, W, I>> for ManyClassScore {
    const USES_VECTORS: bool = true;

    #[inline(always)]
    fn gain(self, sums: &ClassSums<W, I>) -> f64 {
        self.gain_of(sums)
    }

    #[inline(always)]
    fn may_exceed(self, sums: &ClassSums<W, I>, floor: f64) -> bool {
        self.terms_may_exceed(sums, floor)
    }

    #[inline(always)]
    fn scan_rows(
        self,
        sums: &mut ClassSums<'a, W, I>,
        sorted: RankedEntries,
        candidates: &mut Candidates,
        simd: Simd,
    ) {
        if I::TAKES_LOGS {
            scan_tiles(sums, self, sorted, candidates, simd)
        } else if W::Cell::IS_WHOLE
            && let Some(mut few) = sums.with_few_classes()
        {
            scan_blocks(&mut few, self, sorted, candidates, simd)
        } else {
            self.scan_in_vectors(sums, sorted, candidates, simd)
        }
    }
}

impl<W: ClassWeights, I: ManyClassImpurity> Score<ClassSums<'_, W, I, FewClasses>> for ManyClassScore {
    #[inline(always)]
    fn gain(self, sums: &ClassSums<W, I, FewClasses>) -> f64 {
        self.gain_of(sums)
    }

    #[inline(always)]
    fn may_exceed(self, sums: &ClassSums<W, I, FewClasses>, floor: f64) -> bool {
        self.terms_may_exceed(sums, floor)
    }
}

/// More rows never lower a side's impurity times its weight. So no cut within a block beats the three-way
/// split into the rows before the block, those after it, and the block itself counted as pure.
impl<W: ClassWeights, I: ManyClassImpurity> BlockBound<ClassSums<'_, W, I, FewClasses>> for ManyClassScore {
    const SHORT_BLOCKS_FROM: usize = 17;
    const LONG_BLOCKS_FROM: usize = crate::tuning::LONG_CLASS_SCAN;
    /// The purity of that split.
    type Bound = f64;

    /// Each row of a block loosens its bound by about the node's impurity, and half the floor may go on that.
    #[inline(always)]
    fn longest_block(self, sums: &ClassSums<W, I, FewClasses>, n_rows: usize, floor: f64) -> usize {
        let cost = sums.term.purity(sums.term.of(sums.total_weight), sums.total_weight) - self.parent;
        let likely_share = if floor > 0.0 { floor / cost } else { LIKELY_FIRST_GAIN };
        (likely_share * n_rows as f64 / 2.0) as usize
    }

    #[inline(always)]
    fn scan_each_row(
        self,
        sums: ClassSums<W, I, FewClasses>,
        sorted: RankedEntries,
        candidates: &mut Candidates,
        simd: Simd,
    ) {
        self.scan_in_vectors(&mut sums.with_buffer(&mut FewClasses::default()), sorted, candidates, simd);
    }

    #[inline(always)]
    fn add_block(self, sums: &mut ClassSums<W, I, FewClasses>, block: &[u32]) -> f64 {
        let (impurity, weight_before) = (sums.term, sums.weights()[0]);
        let before = if weight_before > 0.0 { impurity.purity(sums.terms[0], weight_before) } else { 0.0 };
        sums.add_block(block);
        let [left, right] = sums.weights();
        let weight = left - weight_before;
        before + impurity.purity(impurity.of(weight), weight) + impurity.purity(sums.terms[1], right)
    }

    #[inline(always)]
    fn block_may_exceed(self, _: &ClassSums<W, I, FewClasses>, purity: f64, floor: f64) -> bool {
        purity > floor + self.least_parent
    }
}

/// The two sides' running terms count only as their sum here.
impl<'a, W: ClassWeights, I: ManyClassImpurity> GainBounds<ClassSums<'a, W, I>> for ManyClassScore {
    #[inline(always)]
    fn add_tile(self, sums: &mut ClassSums<W, I>, tile: &[u32], bounds: &mut [f64]) {
        // For each row: its class on either side after the move and before it, and the sides' weights.
        let mut weights = [0.0; 6 * TILE + LANES];
        for (&entry, weights) in tile.iter().zip(weights.as_chunks_mut().0) {
            let class = sums.move_row(entry, 1.0);
            let [left, right] = sums.weights();
            *weights = [
                class.after,
                class.total - class.after,
                class.before,
                class.total - class.before,
                left,
                right,
            ];
        }
        let term = sums.term;
        weights[..(6 * tile.len()).next_multiple_of(LANES)]
            .iter_mut()
            .for_each(|weight| *weight = term.of(*weight));
        let mut terms = sums.terms[0] + sums.terms[1];
        for (bound, row_terms) in bounds.iter_mut().zip(weights.as_chunks().0) {
            let [left_after, right_after, left_before, right_before, left, right] = *row_terms;
            terms += (left_after - left_before) + (right_after - right_before);
            *bound = terms - (left + right) - self.least_parent;
        }
        sums.terms = [terms, 0.0];
    }

    #[inline(always)]
    fn move_row(sums: &mut ClassSums<W, I>, entry: u32, sign: f64) {
        sums.move_row(entry, sign);
    }
}
