//! Every threshold of a numeric feature, with missing values on either side.

use super::row_order::OrderedRows;
use super::{FeatureSearch, NodeContext, Outcome, SplitBuffers};
use crate::Result;
use crate::histogram::Groups;
use crate::scan::{Charge, CutPosition, SplitKind};
use crate::workspace::RankedEntries;

/// A threshold as a test of ranks.
#[derive(Clone, Copy, Default)]
pub struct RankThreshold {
    /// Ranks up to this go left.
    pub at: u32,
    /// So does this one: that of missing values if they go left, and otherwise any that does anyway.
    pub also_left: u32,
}

impl RankThreshold {
    #[inline(always)]
    pub fn goes_right(self, rank: u32) -> bool {
        // Missing values rank last, so the ranks on the right are one range, and one comparison finds them.
        let first = self.at.wrapping_add(1);
        let n_right = if self.also_left > self.at { self.also_left - first } else { u32::MAX - self.at };
        rank.wrapping_sub(first) < n_right
    }
}

#[inline]
pub fn thresholds(
    search: &mut FeatureSearch,
    node: &NodeContext,
    buffers: &mut SplitBuffers,
) -> Result<Outcome> {
    buffers.order.with_rows(node, search.task, |rows| {
        Ok(match rows {
            OrderedRows::Bins(bins) => {
                begin(search, None);
                Outcome::searched_if(search.scanner.scan_bins(bins, search.candidates))
            }
            OrderedRows::Groups(groups) => thresholds_of_groups(search, groups),
            OrderedRows::Sorted(sorted) => {
                thresholds_of_rows(search, sorted, node.plan.tries_every_feature())
            }
        })
    })
}

#[inline(always)]
fn begin(search: &mut FeatureSearch, missing_left: Option<bool>) {
    search.begin(SplitKind::Threshold { missing_left });
    search.scanner.clear();
}

#[inline(always)]
pub fn thresholds_of_groups(search: &mut FeatureSearch, groups: &Groups) -> Outcome {
    if groups.len() < 2 {
        return Outcome::Constant;
    }
    let has_missing = groups.has_missing(search.column.missing);
    begin(search, has_missing.then_some(false));
    search.scanner.scan_groups(groups, &Charge::NONE, search.candidates);
    if has_missing {
        let (known, missing) = groups.split_off_missing(search.column.missing);
        begin(search, Some(true));
        search.scanner.add_groups(&missing);
        search.scanner.scan_groups(&known, &Charge::NONE, search.candidates);
    }
    Outcome::Searched
}

/// Offers the one cut at `value`, if there are rows on both sides. Infinity parts known from missing.
pub fn one_threshold(search: &mut FeatureSearch, groups: &Groups, value: f64, missing_left: bool) {
    let (known, missing) = groups.split_off_missing(search.column.missing);
    let n_left = known.ranks.partition_point(|&rank| search.column.range(rank)[1] <= value);
    let parts_missing = value == f64::INFINITY && missing.len() > 0 && !missing_left;
    if n_left == 0 || n_left == known.len() && !parts_missing {
        return;
    }
    begin(search, (missing.len() > 0).then_some(missing_left));
    search.scanner.add_groups(&known.slice(0..n_left));
    if missing_left {
        search.scanner.add_groups(&missing);
    }
    let position = CutPosition { at: groups.ranks[n_left - 1], next: groups.ranks[n_left] };
    search.scanner.offer(position, 0.0, search.candidates);
}

#[inline(always)]
fn thresholds_of_rows(
    search: &mut FeatureSearch,
    sorted: RankedEntries,
    tries_every_feature: bool,
) -> Outcome {
    let entries = sorted.entries;
    // Knowing that a feature is constant only saves time, unless features are being drawn.
    let is_worth_knowing = !(search.column.mostly_distinct && tries_every_feature && entries.len() > 2);
    if is_worth_knowing && sorted.rank(entries[0]) == sorted.rank(entries[entries.len() - 1]) {
        return Outcome::Constant;
    }
    let n_known = search
        .column
        .missing
        .map_or(entries.len(), |missing| entries.partition_point(|&entry| sorted.rank(entry) < missing));
    let (known, missing) = entries.split_at(n_known);
    if missing.is_empty() {
        begin(search, None);
        search.scanner.scan_rows(sorted, search.candidates);
    } else if !known.is_empty() {
        begin(search, Some(false));
        // One missing row at the end yields the cut between known and missing.
        search.scanner.scan_rows(sorted.with_entries(&entries[..=n_known]), search.candidates);
        begin(search, Some(true));
        search.scanner.add_rows(missing);
        search.scanner.scan_rows(sorted.with_entries(known), search.candidates);
    }
    Outcome::Searched
}
