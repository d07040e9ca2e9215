//! C4.5 (Quinlan, 1993, release 8). Each feature is judged on the rows whose value is known.

use super::multiway::multiway;
use super::{
    FeatureSearch, GainRange, NodeContext, Outcome, SplitBuffers, Splitter, ThresholdValues, keep_for,
    select, split_information,
};
use crate::Result;
use crate::criterion::{Criterion, Selection};
use crate::data::Column;
use crate::histogram::Groups;
use crate::scan::{BestSplit, Candidate, Charge, CutPosition, KeptCandidates, SplitKind};
use crate::stats::{NodeStats, NodeValues};
use crate::tree::Node;

/// C4.5 takes weights and scores that are closer than this as equal.
pub const EPSILON: f64 = 1e-6;

pub struct C45 {
    /// At least two branches weigh this much.
    min_weight: f64,
    /// Whether the criterion is the gain ratio, for which C4.5 has its own ties, penalty and selection.
    uses_gain_ratio: bool,
    /// Whether a node's sums are its class weights.
    counts_errors: bool,
    /// For each feature, whether its gain enters the average that a winner must reach.
    is_averaged: Vec<bool>,
}

impl C45 {
    pub fn new(
        min_weight: f64,
        criterion: &dyn Criterion,
        node_values: NodeValues,
        columns: &[Column],
        n_rows: usize,
    ) -> Self {
        let has_many_levels = |column: &Column| {
            column.is_categorical() && 0.3 * n_rows as f64 - (column.n_values() as f64) < EPSILON
        };
        let all_have_many = columns.iter().all(has_many_levels);
        Self {
            min_weight,
            uses_gain_ratio: criterion.selection() == Selection::GainRatio,
            counts_errors: node_values == NodeValues::Classes,
            is_averaged: columns.iter().map(|column| all_have_many || !has_many_levels(column)).collect(),
        }
    }

    fn split_known(&self, search: &mut FeatureSearch, known: &Groups, n_classes: usize) -> Result<()> {
        if search.column.is_categorical() {
            return multiway(search, known, self.min_weight - EPSILON);
        }
        let share = 0.1 * search.stats.weight / n_classes as f64;
        let least = match share {
            _ if share - self.min_weight < EPSILON => self.min_weight,
            _ if share - 25.0 > EPSILON => 25.0,
            _ => share,
        };
        if 2.0 * least - search.stats.count.max(search.stats.weight) > EPSILON {
            return Ok(());
        }
        search.candidates.constraints().min_weight = least - EPSILON;
        search.begin(SplitKind::Threshold { missing_left: None });
        search.scanner.clear();
        search.scanner.scan_groups(known, &Charge::NONE, search.candidates);
        if search.candidates.best().keep() == KeptCandidates::LastImprovement {
            let n_cuts = count_admitted_cuts(search, known);
            search.candidates.best().penalize((n_cuts.max(1) as f64).log2());
        }
        Ok(())
    }

    /// The highest gain ratio among the features of at least average gain.
    fn select_by_ratio(&self, kept: &[Candidate], weight: f64) -> Option<usize> {
        let gain = |one: &Candidate| if one.gain.abs() < EPSILON { 0.0 } else { one.gain / weight };
        let averaged = kept.iter().filter(|one| self.is_averaged[one.pass.feature as usize]);
        let average = averaged.clone().map(gain).sum::<f64>() / averaged.count() as f64;
        let mut best = None;
        let mut best_ratio = 0.0;
        for (index, one) in kept.iter().enumerate().filter(|(_, one)| gain(one) >= average - 0.001) {
            let information = split_information(one, weight);
            let ratio = if information * weight < EPSILON { 0.0 } else { gain(one) / information };
            if ratio - best_ratio > EPSILON {
                best = Some(index);
                best_ratio = ratio;
            }
        }
        best
    }
}

/// The cuts between groups whose sides are large enough. Only some at either end are not.
fn count_admitted_cuts(search: &mut FeatureSearch, groups: &Groups) -> usize {
    let constraints = *search.candidates.constraints();
    let mut count_too_small = |order: &mut dyn Iterator<Item = usize>| {
        search.scanner.clear();
        let is_too_small = |&group: &usize| {
            search.scanner.add_groups(&groups.slice(group..group + 1));
            let sides = search.scanner.sides();
            sides.counts()[0] < constraints.min_count || sides.weights()[0] < constraints.min_weight
        };
        order.take_while(is_too_small).count()
    };
    let n_refused = count_too_small(&mut (0..groups.len())) + count_too_small(&mut (0..groups.len()).rev());
    groups.len().saturating_sub(1 + n_refused)
}

/// Calls `visit` with the rows that have a value, and a search whose scanner holds only those.
pub fn with_known_groups(
    search: &mut FeatureSearch,
    node: &NodeContext,
    buffers: &mut SplitBuffers,
    visit: &mut dyn FnMut(&mut FeatureSearch, &Groups) -> Result<()>,
) -> Result<Outcome> {
    buffers.order.with_groups(node, search.task, &mut |groups| {
        let (known, missing) = groups.split_off_missing(search.column.missing);
        if missing.len() == 0 {
            return visit(search, &known).map(|()| Outcome::Searched);
        }
        let stats = &search.stats.right_of(search.scanner.select_group(&missing, 0));
        let FeatureSearch { criterion, column, task, .. } = *search;
        criterion.with_scanner(node.scan_input(stats, &mut buffers.part), &mut |scanner| {
            let candidates = &mut *search.candidates;
            visit(&mut FeatureSearch { scanner, candidates, criterion, stats, column, task }, &known)
        })?;
        Ok(Outcome::Searched)
    })
}

impl Splitter for C45 {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        let n_classes = node.space.targets.n_classes[0];
        with_known_groups(search, node, buffers, &mut |search, known| {
            self.split_known(search, known, n_classes)
        })
    }

    fn gains_enough(&self, gain: GainRange, _: &Node) -> bool {
        self.uses_gain_ratio || gain.least > 0.0
    }

    fn may_split(&self, node: &Node, sums: &[f64]) -> bool {
        let errors = || node.weight - sums.iter().fold(0.0, |most: f64, sum| most.max(*sum));
        2.0 * self.min_weight - node.weight <= EPSILON && (!self.counts_errors || errors() >= EPSILON)
    }

    fn keep(&self, criterion: &dyn Criterion) -> KeptCandidates {
        if self.uses_gain_ratio { KeptCandidates::LastImprovement } else { keep_for(criterion) }
    }

    fn tolerance(&self, node: &NodeStats) -> f64 {
        if self.uses_gain_ratio { EPSILON * node.weight } else { node.tolerance }
    }

    fn select(
        &self,
        best: &mut BestSplit,
        criterion: &dyn Criterion,
        weight: f64,
    ) -> Result<Option<Candidate>> {
        if !self.uses_gain_ratio {
            return select::winner(best, criterion, weight);
        }
        let kept = best.finish()?;
        Ok(self.select_by_ratio(kept, weight).map(|index| kept.swap_remove(index)))
    }

    /// The greatest value of the whole training set that is at most the midpoint.
    fn threshold(&self, column: &Column, position: CutPosition) -> ThresholdValues {
        // Four steps of slack let 1.7 count as the midpoint of 1.6 and 1.8.
        let limit = (0..4).fold(column.midpoint(position.at, position.next), |limit, _| limit.next_up());
        let rank = column.last_rank_within(limit, position.at, position.next - 1);
        let below = column.range(rank)[1];
        ThresholdValues { threshold: below, below, above: column.range(rank + 1)[0] }
    }
}
