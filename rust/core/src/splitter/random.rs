//! One cut of each feature, drawn at random, as in extremely randomised trees.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::random_row_major::RowMajorCuts;
use super::subsets::are_single_rows;
use super::{
    Cart, FeatureSearch, GainRange, NodeContext, Outcome, RankThreshold, RowOrder, SplitBuffers, Splitter,
};
use crate::data::{Column, Ranks};
use crate::histogram::Groups;
use crate::scan::{Charge, CutPosition, KeptCandidates, SplitKind};
use crate::tree::Node;
use crate::workspace::RankedEntries;
use crate::{Result, memory};

/// Tries fewer cuts than the splitter that it holds, and is otherwise the same.
pub struct Random(pub Cart);

#[derive(Default)]
pub struct RandomBuffers {
    row_major: RowMajorCuts,
    dense_ranks: Ranks,
    ranks: Vec<u32>,
}

impl RandomBuffers {
    #[inline(always)]
    pub fn start_node(&mut self) {
        self.row_major.forget();
    }
}

impl Splitter for Random {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        let (task, random) = (search.task, &mut buffers.random);
        if search.column.is_categorical() {
            return buffers.order.with_groups(node, task, &mut |levels| cut_levels(search, node, levels));
        }
        match node.plan.row_orders[task.feature as usize] {
            RowOrder::RowMajor { place } if node.plan.has_bins() => random.row_major.cut(search, node, place),
            RowOrder::Sparse if node.plan.has_bins() => {
                buffers.order.with_groups(node, task, &mut |groups| Ok(cut_groups(search, node, groups)))
            }
            _ => {
                let ranks = node.space.dense_ranks(node.span, task.feature, &mut random.dense_ranks)?;
                let rows = RankedEntries { entries: node.entries(), ranks, format: node.space.format };
                Ok(cut_rows(search, node, rows, memory::at_least(&mut random.ranks, rows.entries.len())?))
            }
        }
    }

    fn has_small_node_twin(&self) -> bool {
        true
    }

    fn gains_enough(&self, gain: GainRange, node: &Node) -> bool {
        self.0.gains_enough(gain, node)
    }
}

fn generator(node_seed: u64, feature: u32) -> Rng {
    Rng::with_seed(crate::random::derive(node_seed, feature.into()))
}

/// A threshold drawn evenly between the least and greatest value in a node.
#[derive(Clone, Copy)]
pub struct DrawnCut {
    pub value: f64,
    pub test: RankThreshold,
    pub missing_left: Option<bool>,
}

impl DrawnCut {
    /// `extremes` are the node's lowest and highest rank, which differ. The second highest is asked for if
    /// the highest is that of missing values.
    #[inline(always)]
    pub fn new(
        column: &Column,
        node_seed: u64,
        feature: u32,
        extremes: RangeInclusive<u32>,
        second_highest: impl FnOnce() -> u32,
    ) -> Self {
        let last_within = |value, low, high| column.last_rank_within(value, low, high);
        Self::draw(column, generator(node_seed, feature), extremes, second_highest, last_within)
    }

    /// The same for a node that has only these few `ranks`.
    #[inline(always)]
    pub fn among(
        column: &Column,
        node_seed: u64,
        feature: u32,
        extremes: RangeInclusive<u32>,
        ranks: impl Iterator<Item = u32> + Clone,
    ) -> Self {
        let highest = *extremes.end();
        let second_highest = || ranks.clone().filter(|&rank| rank < highest).fold(0, u32::max);
        Self::draw(
            column,
            generator(node_seed, feature),
            extremes,
            second_highest,
            #[inline(always)]
            |value, low, high| column.last_within_among(value, low, high, ranks.clone()),
        )
    }

    #[inline(always)]
    fn draw(
        column: &Column,
        mut rng: Rng,
        extremes: RangeInclusive<u32>,
        second_highest: impl FnOnce() -> u32,
        last_within: impl FnOnce(f64, u32, u32) -> u32,
    ) -> Self {
        let (lowest, highest) = extremes.into_inner();
        let share = rng.f64();
        let has_missing = column.missing == Some(highest);
        let last = if has_missing { second_highest() } else { highest };
        let missing_left = has_missing.then(|| rng.bool() && lowest < last);
        let value = column.range(lowest)[1] * (1.0 - share) + column.range(last)[0] * share;
        let at = if lowest < last { last_within(value, lowest, last - 1) } else { lowest };
        let also_left = if missing_left == Some(true) { highest } else { lowest };
        Self { value, test: RankThreshold { at, also_left }, missing_left }
    }

    /// Offers this cut, at which the scanner stands.
    #[inline(always)]
    pub fn offer(self, search: &mut FeatureSearch) -> Outcome {
        let has_own_floor = search.candidates.best().keep() != KeptCandidates::Best;
        if has_own_floor || search.scanner.may_exceed(search.candidates.floor()) {
            search.begin(SplitKind::Drawn { missing_left: self.missing_left, value: self.value });
            search.scanner.offer(CutPosition::at(self.test.at), 0.0, search.candidates);
        }
        Outcome::Searched
    }
}

/// Needs no order among the rows. `buffer` has a place for each.
fn cut_rows(
    search: &mut FeatureSearch,
    node: &NodeContext,
    rows: RankedEntries,
    buffer: &mut [u32],
) -> Outcome {
    let simd = node.plan.runtime.simd;
    rows.gather_ranks(buffer);
    let (lowest, highest) = simd.vectorize(
        #[inline(always)]
        || {
            buffer
                .iter()
                .fold((u32::MAX, 0), |(lowest, highest), &rank| (lowest.min(rank), highest.max(rank)))
        },
    );
    if lowest == highest {
        return Outcome::Constant;
    }
    let second_highest =
        || buffer.iter().fold(0, |most, &rank| most.max(if rank < highest { rank } else { 0 }));
    let cut = DrawnCut::new(search.column, node.seed, search.task.feature, lowest..=highest, second_highest);
    let n_left = simd.select_entries(rows.entries, buffer, |rank| !cut.test.goes_right(rank));
    search.scanner.clear();
    search.scanner.add_rows(&buffer[..n_left]);
    cut.offer(search)
}

fn cut_groups(search: &mut FeatureSearch, node: &NodeContext, groups: &Groups) -> Outcome {
    let (ranks, last) = (groups.ranks, groups.len() - 1);
    let cut = DrawnCut::new(search.column, node.seed, search.task.feature, ranks[0]..=ranks[last], || {
        ranks[last - 1]
    });
    search.scanner.clear();
    search.scanner.add_groups(&groups.slice(0..ranks.partition_point(|&rank| rank <= cut.test.at)));
    if !cut.test.goes_right(ranks[last]) {
        search.scanner.add_groups(&groups.slice(last..last + 1));
    }
    cut.offer(search)
}

fn cut_levels(search: &mut FeatureSearch, node: &NodeContext, levels: &Groups) -> Result<Outcome> {
    let penalty = node.plan.penalty(search.task.feature);
    if are_single_rows(search, levels, penalty) {
        return Ok(Outcome::Constant);
    }
    let mut rng = generator(node.seed, search.task.feature);
    let mut order = memory::collected(0..levels.len())?;
    rng.shuffle(&mut order);
    let n_taken = rng.u32(1..levels.len() as u32);
    search.scanner.clear();
    order[..n_taken as usize]
        .iter()
        .for_each(|&level| search.scanner.add_groups(&levels.slice(level..level + 1)));
    let Some(charged) = search.scanner.charged_share(&Charge::of_subsets(&search.stats.noise, penalty, 2))
    else {
        return Ok(Outcome::Unpaid);
    };
    search.begin(SplitKind::Prefix(order.iter().map(|&level| levels.ranks[level]).collect()));
    search.scanner.offer(CutPosition::at(n_taken), charged, search.candidates);
    Ok(Outcome::Searched)
}
