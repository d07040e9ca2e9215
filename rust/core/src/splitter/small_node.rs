//! The best threshold of a node with few rows, or the best of its random ones.
//!
//! There, the usual search costs more for each feature than for each row. This twin of it has
//! [`crate::scan::lanes`] score every cut of all features at once, and picks the winner by the rules of
//! [`crate::scan::BestSplit`].

use std::hint::select_unpredictable;

use super::lane_ranks::{FIRST, LaneRanks};
use super::random::DrawnCut;
use super::small_levels::{LanePlace, SmallLevels};
use crate::plan::Plan;
use crate::scan::lanes::{FEATURE_LANES, LaneGains, Lanes, MAX_SMALL_ROWS, SmallTargets};
use crate::scan::{Candidate, Cut, CutPosition, FeaturePass, SplitKind, TIE};
use crate::{Result, memory};

/// What the search of a small node found.
pub enum SmallOutcome {
    Split(SmallSplit),
    NoSplit,
    /// Only the usual search can tell.
    Undecided,
}

/// A small node's winner.
pub struct SmallSplit {
    pub candidate: Candidate,
    /// A bit for each of the node's rows, which is set if it goes right.
    pub goes_right: u64,
}

/// What the search of a small node is told besides its rows.
#[derive(Clone, Copy)]
pub struct SmallNode<'a> {
    pub plan: &'a Plan<'a>,
    pub targets: &'a SmallTargets<'a>,
    /// Gains that are closer than this are tied.
    pub tolerance: f64,
    /// Its impurity times its weight.
    pub cost: f64,
    /// Lanes win ties in their order from this one on, and then from the start.
    pub first_lane: usize,
    /// For random cuts.
    pub seed: u64,
}

impl SmallNode<'_> {
    #[inline(always)]
    fn least_tied(self, top_gain: f64) -> f64 {
        top_gain - (self.tolerance + TIE * top_gain.abs())
    }
}

#[derive(Default)]
pub struct SmallNodeSearch {
    /// For each block of lanes, its cuts in turn.
    gains: Vec<LaneGains>,
    best_gains: Vec<Lanes>,
    /// For each block of lanes, its one random cut.
    drawn_ranks: Vec<Lanes>,
    drawn: Vec<Option<DrawnCut>>,
    levels: SmallLevels,
}

/// A cut after one row's rank in one lane.
#[derive(Clone, Copy)]
struct LaneCut {
    lane: usize,
    at: f64,
    gain: f64,
    left_weight: f64,
}

impl SmallNodeSearch {
    #[inline(always)]
    pub fn best_split(&mut self, node: SmallNode, rows: &mut LaneRanks) -> Result<SmallOutcome> {
        let (n_blocks, is_random) = (rows.n_blocks(), node.plan.params.random_cuts);
        if is_random {
            self.draw_cuts(node, rows)?;
        }
        let level_blocks = &rows.level_blocks[..];
        if !level_blocks.is_empty() {
            self.levels.replace_by_means(level_blocks, &mut rows.ranks, node.targets)?;
        }
        let ranks = &rows.ranks[..n_blocks * rows.n_rows];
        let cuts = if is_random { &self.drawn_ranks[..n_blocks] } else { ranks };
        let mut table = GainTable {
            gains: memory::at_least(&mut self.gains, cuts.len())?,
            best_gains: memory::at_least(&mut self.best_gains, n_blocks)?,
            cuts,
            n_cuts: if is_random { 1 } else { rows.n_rows },
            features: &rows.features,
        };
        let out =
            crate::scan::lanes::LaneTable { ranks, cuts, gains: table.gains, best_gains: table.best_gains };
        node.plan.criterion.score_lanes(node.targets, out);
        if !level_blocks.is_empty() {
            return Ok(with_levels(&self.levels, node, rows, &mut table));
        }
        let Some(cut) = table.winner(node, table.top_gain()) else { return Ok(SmallOutcome::NoSplit) };
        let drawn = if is_random { self.drawn[cut.lane] } else { None };
        Ok(SmallOutcome::Split(describe(node, rows, cut, drawn)))
    }

    /// Missing values that are drawn to go left take the rank [`FIRST`].
    #[inline(always)]
    fn draw_cuts(&mut self, node: SmallNode, rows: &mut LaneRanks) -> Result<()> {
        let drawn_ranks = memory::at_least(&mut self.drawn_ranks, rows.n_blocks())?.as_flattened_mut();
        self.drawn.clear();
        for (block, features) in rows.features.chunks(FEATURE_LANES).enumerate() {
            let ranks = &mut rows.ranks[block * rows.n_rows..][..rows.n_rows];
            let (lowest, highest) = crate::scan::lanes::extremes(ranks);
            for (lane, &feature) in features.iter().enumerate() {
                let own = ranks.iter().map(|lanes| lanes[lane] as u32);
                let column = &node.plan.data.columns[feature as usize];
                let extremes = lowest[lane] as u32..=highest[lane] as u32;
                let cut = (lowest[lane] < highest[lane])
                    .then(|| DrawnCut::among(column, node.seed, feature, extremes, own));
                if cut.is_some_and(|cut| cut.missing_left == Some(true)) {
                    ranks
                        .iter_mut()
                        .filter(|lanes| lanes[lane] == highest[lane])
                        .for_each(|lanes| lanes[lane] = FIRST);
                }
                drawn_ranks[block * FEATURE_LANES + lane] =
                    cut.map_or(f64::INFINITY, |cut| cut.test.at.into());
                self.drawn.push(cut);
            }
        }
        Ok(())
    }
}

/// The outcome of a scored table in which some lanes hold categorical features.
fn with_levels(
    levels: &SmallLevels,
    node: SmallNode,
    rows: &LaneRanks,
    table: &mut GainTable,
) -> SmallOutcome {
    let prospects =
        levels.bound_charges(node.plan, &rows.level_blocks, table.best_gains, rows.n_rows, node.cost);
    let top = table.top_gain();
    let least = node.least_tied(top);
    let may_pay = prospects.charged_gain > 0.0 && prospects.charged_gain >= least - node.tolerance;
    let gains_nothing = top <= node.tolerance && (prospects.has_free_subsets || top.is_finite());
    if may_pay || gains_nothing {
        return SmallOutcome::Undecided;
    }
    let Some(cut) = table.winner(node, top) else { return SmallOutcome::NoSplit };
    let split = describe(node, rows, cut, None);
    let Some(place) = LanePlace::find(&rows.level_blocks, cut.lane) else {
        return SmallOutcome::Split(split);
    };
    let is_rival = |other: LaneCut| (other.gain >= least) & (other.at != cut.at);
    if (0..table.n_cuts).fold(false, |any, index| any | is_rival(table.cut(cut.lane, index))) {
        return SmallOutcome::Undecided;
    }
    let (candidate, goes_right) = levels.subset(place, rows.n_rows, split.goes_right, split.candidate);
    SmallOutcome::Split(SmallSplit { candidate, goes_right })
}

/// The gains of a node's cuts. Each block of lanes has `n_cuts` of them.
struct GainTable<'a> {
    gains: &'a mut [LaneGains],
    best_gains: &'a mut [Lanes],
    cuts: &'a [Lanes],
    n_cuts: usize,
    features: &'a [u32],
}

impl GainTable<'_> {
    #[inline(always)]
    fn cut(&self, lane: usize, index: usize) -> LaneCut {
        let (index, within) = (lane / FEATURE_LANES * self.n_cuts + index, lane % FEATURE_LANES);
        let own = &self.gains[index];
        LaneCut {
            lane,
            at: self.cuts[index][within],
            gain: own.gains[within],
            left_weight: own.left_weights[within],
        }
    }

    #[inline(always)]
    fn top_gain(&self) -> f64 {
        let best_gains = &self.best_gains.as_flattened()[..self.features.len()];
        best_gains.iter().fold(f64::NEG_INFINITY, |top, &gain| if gain > top { gain } else { top })
    }

    #[inline(always)]
    fn winner(&mut self, node: SmallNode, top: f64) -> Option<LaneCut> {
        if top == f64::NEG_INFINITY {
            return None;
        }
        let least = node.least_tied(top);
        if top.abs() <= node.tolerance {
            self.keep_most_even(least, node.targets.total_weight);
        }
        let lane = self.first_tied_lane(node.first_lane, least);
        let cut = self.lowest_tied(lane, least);
        if self.features.get(lane + 1) != Some(&self.features[lane]) {
            return Some(cut);
        }
        let missing_left = self.lowest_tied(lane + 1, least);
        Some(if missing_left.at < cut.at { missing_left } else { cut })
    }

    /// Of the lanes that gain `least`, the first from `first_lane` on, or else the first of all.
    #[inline(always)]
    fn first_tied_lane(&self, first_lane: usize, least: f64) -> usize {
        let first_lane = first_lane as u32;
        let mut least_distance = u32::MAX;
        for (&gain, lane) in self.best_gains.as_flattened()[..self.features.len()].iter().zip(0_u32..) {
            let distance = select_unpredictable(gain >= least, lane.wrapping_sub(first_lane), u32::MAX);
            least_distance = least_distance.min(distance);
        }
        least_distance.wrapping_add(first_lane) as usize
    }

    /// A cut at infinity, if none in the lane gains `least`.
    #[inline(always)]
    fn lowest_tied(&self, lane: usize, least: f64) -> LaneCut {
        let (mut lowest, mut lowest_index) = (f64::INFINITY, 0);
        for index in 0..self.n_cuts {
            let cut = self.cut(lane, index);
            let is_lower = (cut.gain >= least) & (cut.at < lowest);
            lowest = select_unpredictable(is_lower, cut.at, lowest);
            lowest_index = select_unpredictable(is_lower, index, lowest_index);
        }
        LaneCut { at: lowest, ..self.cut(lane, lowest_index) }
    }

    /// Rules out all but the most even of the cuts that gain `least`.
    #[cold]
    fn keep_most_even(&mut self, least: f64, total_weight: f64) {
        let evenness = |cut: LaneCut| {
            if cut.gain >= least { cut.left_weight.min(total_weight - cut.left_weight) } else { 0.0 }
        };
        let of_lane =
            |lane: usize| (0..self.n_cuts).map(|index| evenness(self.cut(lane, index))).fold(0.0, f64::max);
        let most = (0..self.features.len()).map(of_lane).fold(0.0, f64::max);
        for lane in 0..self.features.len() {
            let mut best = f64::NEG_INFINITY;
            for index in 0..self.n_cuts {
                let is_even = evenness(self.cut(lane, index)) >= most * (1.0 - TIE);
                let gain =
                    &mut self.gains[lane / FEATURE_LANES * self.n_cuts + index].gains[lane % FEATURE_LANES];
                *gain = if is_even { *gain } else { f64::NEG_INFINITY };
                best = best.max(*gain);
            }
            self.best_gains.as_flattened_mut()[lane] = best;
        }
    }
}

/// Finds the ranks next to a cut, and the side of each row.
#[inline(always)]
fn describe(node: SmallNode, rows: &LaneRanks, cut: LaneCut, drawn: Option<DrawnCut>) -> SmallSplit {
    const _: () = assert!(MAX_SMALL_ROWS <= u64::BITS as usize);
    let feature = rows.features[cut.lane];
    let (mut below, mut above, mut goes_right) = (FIRST, f64::INFINITY, 0);
    for (rank, row) in rows.lane(cut.lane).zip(0..) {
        let is_right = rank > cut.at;
        below = select_unpredictable(!is_right & (rank > below), rank, below);
        above = select_unpredictable(is_right & (rank < above), rank, above);
        goes_right |= u64::from(is_right) << row;
    }
    let missing_left = node.plan.data.columns[feature as usize].missing.and_then(|missing| {
        let missing = rows.lane(cut.lane).find(|&rank| rank == FIRST || rank == f64::from(missing))?;
        Some(missing == FIRST)
    });
    let kind = drawn.map_or(SplitKind::Threshold { missing_left }, |drawn| SplitKind::Drawn {
        missing_left,
        value: drawn.value,
    });
    let position = CutPosition { at: below as u32, next: above as u32 };
    let weights = [cut.left_weight, node.targets.total_weight - cut.left_weight];
    let candidate = Candidate {
        gain: cut.gain,
        pass: FeaturePass { feature, tie_order: 0, kind },
        cut: Cut { position, weights, charged: 0.0 },
    };
    SmallSplit { candidate, goes_right }
}
