//! Categorical features in the search of a small node.
//!
//! With one output or two classes, the best subset of levels is a prefix in the order of their means. So a
//! lane whose ranks give way to those means is searched like any other. What that cannot settle is left to
//! the usual search: tied subsets, nodes where nothing gains, and any feature that might pay its charge.

use super::subsets::LARGE_LEVEL;
use crate::plan::Plan;
use crate::scan::lanes::{FEATURE_LANES, Lanes, MAX_SMALL_ROWS, SmallTargets, each_lane};
use crate::scan::{Candidate, Charge, Cut, CutPosition, FeaturePass, SplitKind, TIE};
use crate::{Result, memory};

/// The lanes of one block that hold categorical features.
#[derive(Clone, Copy)]
pub struct LevelBlock {
    pub block: usize,
    /// For each lane, the multiple of the usual charge that its feature pays, or NaN if it is numeric.
    pub penalties: Lanes,
}

/// How many levels each lane of a block has at a node, and the rows of its largest.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct LevelCounts {
    n_levels: Lanes,
    most_rows: Lanes,
}

#[derive(Default)]
pub struct SmallLevels {
    /// For each [`LevelBlock`], the ranks of the rows in turn.
    ranks: Vec<Lanes>,
    counts: Vec<LevelCounts>,
}

/// What the categorical lanes might do at a node, once it has been scored.
pub struct Prospects {
    /// No feature that pays a charge is left with more gain than this.
    pub charged_gain: f64,
    /// Whether any other has several levels.
    pub has_free_subsets: bool,
}

impl SmallLevels {
    /// Replaces each row's level by that level's mean, which is shifted so as not to be negative.
    pub fn replace_by_means(
        &mut self,
        blocks: &[LevelBlock],
        rows: &mut [Lanes],
        targets: &SmallTargets,
    ) -> Result<()> {
        let weights = targets.weights;
        let n_rows = weights.len();
        let amounts = &mut [0.0; MAX_SMALL_ROWS][..n_rows];
        let mut shift = 0.0;
        if let [first_class, ..] = targets.classes {
            amounts[first_class.end..].copy_from_slice(&weights[first_class.end..]);
        } else {
            amounts.copy_from_slice(&targets.values[..n_rows]);
            let lightest = weights
                .iter()
                .fold(f64::INFINITY, |least, &weight| if weight < least { weight } else { least });
            shift = 2.0 * amounts.iter().map(|amount| amount.abs()).sum::<f64>() / lightest;
        }
        let all_ranks = memory::at_least(&mut self.ranks, blocks.len() * n_rows)?;
        let all_counts = memory::at_least(&mut self.counts, blocks.len())?;
        targets.simd.vectorize_widest(
            #[inline(always)]
            || {
                for (index, block) in blocks.iter().enumerate() {
                    let means = &mut rows[block.block * n_rows..][..n_rows];
                    let ranks = &mut all_ranks[index * n_rows..][..n_rows];
                    ranks.iter_mut().zip(&*means).for_each(|(rank, own)| *rank = *own);
                    all_counts[index] =
                        write_means(BlockRows { ranks, weights, amounts }, block, shift, means);
                }
            },
        );
        Ok(())
    }

    /// Takes the lanes that pay a charge out of `best_gains`. `cost` is the node's impurity times its weight.
    #[inline(always)]
    pub fn bound_charges(
        &self,
        plan: &Plan,
        blocks: &[LevelBlock],
        best_gains: &mut [Lanes],
        n_rows: usize,
        cost: f64,
    ) -> Prospects {
        let mut prospects = Prospects { charged_gain: f64::NEG_INFINITY, has_free_subsets: false };
        for (block, counts) in blocks.iter().zip(&self.counts) {
            let is_free = |lane: usize| (block.penalties[lane] == 0.0) & (counts.n_levels[lane] > 1.5);
            prospects.has_free_subsets |= (0..FEATURE_LANES).fold(false, |any, lane| any | is_free(lane));
            for lane in (0..FEATURE_LANES).filter(|&lane| block.penalties[lane] > 0.0) {
                let gain = std::mem::replace(&mut best_gains[block.block][lane], f64::NEG_INFINITY);
                let n_levels = (counts.n_levels[lane] + 0.5) as usize;
                let has_large_level = counts.most_rows[lane] >= LARGE_LEVEL;
                let share = Charge::least_share(block.penalties[lane], n_levels, n_rows, has_large_level)
                    * (1.0 - TIE);
                let charged = if plan.criterion.gain_is_sum_of_squares() {
                    gain - share * cost
                } else {
                    gain * (1.0 - share)
                };
                if gain > 0.0 && charged > 0.0 && n_levels < n_rows {
                    prospects.charged_gain = prospects.charged_gain.max(charged);
                }
            }
        }
        prospects
    }

    /// The subset of a lane's levels whose rows are not in `above_cut`, and the rows that go right with it.
    pub fn subset(
        &self,
        place: LanePlace,
        n_rows: usize,
        above_cut: u64,
        cut: Candidate,
    ) -> (Candidate, u64) {
        let ranks = &self.ranks[place.level_block * n_rows..][..n_rows];
        let levels = &mut [0_u64; MAX_SMALL_ROWS][..n_rows];
        for ((level, lanes), row) in levels.iter_mut().zip(ranks).zip(0..) {
            *level = (above_cut >> row & 1) << 32 | lanes[place.lane] as u64;
        }
        levels.sort_unstable();
        let (mut distinct, mut n_levels, mut n_taken) = ([0; MAX_SMALL_ROWS], 0, 0);
        for run in levels.chunk_by(|a, b| a == b) {
            distinct[n_levels] = run[0] as u32;
            n_levels += 1;
            n_taken += usize::from(run[0] >> 32 == 0);
        }
        let takes_first_level = distinct[0] < distinct[n_taken];
        let candidate = Candidate {
            gain: cut.gain,
            pass: FeaturePass { kind: SplitKind::Prefix(distinct[..n_levels].into()), ..cut.pass },
            cut: Cut { position: CutPosition::at(n_taken as u32), ..cut.cut },
        };
        (candidate, if takes_first_level { above_cut ^ (u64::MAX >> (64 - n_rows)) } else { above_cut })
    }
}

/// A lane within one of the [`LevelBlock`]s.
#[derive(Clone, Copy)]
pub struct LanePlace {
    level_block: usize,
    lane: usize,
}

impl LanePlace {
    /// `None` if the lane holds a numeric feature.
    #[inline(always)]
    pub fn find(blocks: &[LevelBlock], lane: usize) -> Option<Self> {
        let level_block = blocks.iter().position(|own| own.block == lane / FEATURE_LANES)?;
        let lane = lane % FEATURE_LANES;
        (!blocks[level_block].penalties[lane].is_nan()).then_some(Self { level_block, lane })
    }
}

#[derive(Clone, Copy)]
struct BlockRows<'a> {
    ranks: &'a [Lanes],
    weights: &'a [f64],
    /// Each row's weight times its value.
    amounts: &'a [f64],
}

#[inline(always)]
fn write_means(rows: BlockRows, block: &LevelBlock, shift: f64, means: &mut [Lanes]) -> LevelCounts {
    use std::hint::select_unpredictable as select;

    let mut counts: LevelCounts = bytemuck::Zeroable::zeroed();
    for (own, mean) in rows.ranks.iter().zip(means) {
        let (mut n_rows, mut weight, mut sum) =
            ([0.0; FEATURE_LANES], [0.0; FEATURE_LANES], [0.0; FEATURE_LANES]);
        for (other, (&other_weight, &amount)) in rows.ranks.iter().zip(rows.weights.iter().zip(rows.amounts))
        {
            let add = |sums: Lanes, more: f64| {
                each_lane(
                    #[inline(always)]
                    |lane| sums[lane] + select(other[lane] == own[lane], more, -0.0),
                )
            };
            n_rows = add(n_rows, 1.0);
            weight = add(weight, other_weight);
            sum = add(sum, amount);
        }
        *mean = each_lane(
            #[inline(always)]
            |lane| select(block.penalties[lane].is_nan(), own[lane], sum[lane] / weight[lane] + shift),
        );
        counts.n_levels = each_lane(
            #[inline(always)]
            |lane| counts.n_levels[lane] + 1.0 / n_rows[lane],
        );
        counts.most_rows = each_lane(
            #[inline(always)]
            |lane| select(n_rows[lane] > counts.most_rows[lane], n_rows[lane], counts.most_rows[lane]),
        );
    }
    counts
}
