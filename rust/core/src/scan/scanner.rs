//! The one interface through which splitters reach any accumulator and any score.

use super::{Candidates, Charge, Cut, CutPosition, groups, rows};
use crate::Simd;
use crate::histogram::{Bins, GroupContent, Groups};
use crate::stats::{Accumulator, Cell, Cells, Sides};
use crate::workspace::RankedEntries;

/// Scores the cut at which an accumulator stands.
pub trait Score<S: Accumulator>: Copy {
    /// Whether adding a bin or scoring a cut takes several sums at a time.
    const USES_VECTORS: bool = false;

    /// The gain times the weight of both sides. If gains are deferred to a batch, a lower bound.
    fn gain(self, sums: &S) -> f64;

    /// A quick test that holds at least when the true gain is above `floor`.
    #[inline(always)]
    fn may_exceed(self, sums: &S, floor: f64) -> bool {
        self.gain(sums) > floor
    }

    /// [`rows::scan_each_row`], or a faster twin.
    #[inline(always)]
    fn scan_rows(self, sums: &mut S, sorted: RankedEntries, candidates: &mut Candidates, _: Simd) {
        rows::scan_each_row(sums, self, sorted, candidates);
    }
}

/// A cut through one node. Calls are dynamic, so the inner loops lie behind them.
///
/// After any of the `scan` methods, the scanner must be cleared before its next use.
pub trait Scanner {
    /// Moves every row to the right.
    fn clear(&mut self);
    /// These three move rows to the left.
    fn add_rows(&mut self, entries: &[u32]);
    fn add_groups(&mut self, groups: &Groups);
    fn add_bin(&mut self, bin: Cells);
    /// Makes one group the left side.
    fn select_group(&mut self, groups: &Groups, group: usize) -> &dyn Sides;
    /// Makes the first group from this one on that has so many rows the left side, and returns its number.
    fn select_large_group(&mut self, groups: &Groups, from: usize, least_rows: f64) -> Option<usize>;
    fn sides(&self) -> &dyn Sides;

    /// [`Score::may_exceed`].
    fn may_exceed(&self, floor: f64) -> bool;
    /// Makes the groups at these places the left side, and then tells [`Self::may_exceed`].
    fn subset_may_exceed(&mut self, content: GroupContent, places: &[u32], floor: f64) -> bool;
    /// Whether some subset of the levels might pay the charge.
    fn may_pay(&mut self, levels: &Groups, charge: &Charge) -> bool;
    /// The share of its gain that the cut pays, or `None` if it cannot pay.
    fn charged_share(&self, charge: &Charge) -> Option<f64>;
    /// Offers the cut, which pays the share `charged` of its gain.
    fn offer(&mut self, position: CutPosition, charged: f64, candidates: &mut Candidates);

    /// Offers the cut after each row but the last, where the ranks differ.
    fn scan_rows(&mut self, sorted: RankedEntries, candidates: &mut Candidates);
    /// Offers the cut after each group but the last, and returns whether any that might win could pay.
    fn scan_groups(&mut self, groups: &Groups, charge: &Charge, candidates: &mut Candidates) -> bool;
    /// Offers the cut after each filled bin but the last, and returns whether there is one.
    fn scan_bins(&mut self, bins: Bins, candidates: &mut Candidates) -> bool;
}

/// The [`Scanner`] of an accumulator and a score.
pub struct ScannerOf<S, C> {
    pub sums: S,
    pub score: C,
    pub simd: Simd,
}

/// Submits a cut if it respects the constraints.
#[inline(always)]
pub(super) fn offer<S: Accumulator>(
    sums: &mut S,
    score: impl Score<S>,
    position: CutPosition,
    charged: f64,
    candidates: &mut Candidates,
) {
    if candidates.constraints().admits_sizes(sums) && candidates.constraints().admits_answers(sums) {
        let cut = Cut { position, weights: sums.weights(), charged };
        let gain = score.gain(sums);
        // Only a copy leaves the loop, so that the sums themselves can stay in registers.
        sums.in_registers(|sides| candidates.submit(sides, gain, cut));
    }
}

impl<S: Accumulator, C: Score<S>> Scanner for ScannerOf<S, C> {
    fn clear(&mut self) {
        self.sums.clear();
    }

    fn add_rows(&mut self, entries: &[u32]) {
        self.sums.add_rows(entries);
    }

    #[inline(never)]
    fn add_groups(&mut self, groups: &Groups) {
        groups.places.iter().for_each(|&place| groups.content.add_to(place, &mut self.sums));
    }

    fn add_bin(&mut self, bin: Cells) {
        self.sums.add_bin(S::Cell::unwrap(bin));
    }

    fn select_group(&mut self, groups: &Groups, group: usize) -> &dyn Sides {
        self.sums.clear();
        groups.content.add_to(groups.places[group], &mut self.sums);
        &self.sums
    }

    fn select_large_group(&mut self, groups: &Groups, from: usize, least_rows: f64) -> Option<usize> {
        (from..groups.len()).find(|&group| {
            self.sums.clear();
            groups.content.add_to(groups.places[group], &mut self.sums);
            self.sums.counts()[0] >= least_rows
        })
    }

    fn sides(&self) -> &dyn Sides {
        &self.sums
    }

    fn may_exceed(&self, floor: f64) -> bool {
        self.score.may_exceed(&self.sums, floor)
    }

    fn subset_may_exceed(&mut self, content: GroupContent, places: &[u32], floor: f64) -> bool {
        self.sums.clear();
        self.add_groups(&Groups { ranks: places, places, content });
        self.may_exceed(floor)
    }

    fn may_pay(&mut self, levels: &Groups, charge: &Charge) -> bool {
        charge.may_be_paid(&mut self.sums, levels)
    }

    fn charged_share(&self, charge: &Charge) -> Option<f64> {
        charge.share(&self.sums, || self.score.gain(&self.sums))
    }

    fn offer(&mut self, position: CutPosition, charged: f64, candidates: &mut Candidates) {
        offer(&mut self.sums, self.score, position, charged, candidates);
    }

    fn scan_rows(&mut self, sorted: RankedEntries, candidates: &mut Candidates) {
        self.score.scan_rows(&mut self.sums, sorted, candidates, self.simd);
    }

    fn scan_groups(&mut self, groups: &Groups, charge: &Charge, candidates: &mut Candidates) -> bool {
        if C::USES_VECTORS {
            self.simd.vectorize(
                #[inline(always)]
                || groups::scan_groups(&mut self.sums, self.score, groups, charge, candidates),
            )
        } else {
            groups::scan_groups(&mut self.sums, self.score, groups, charge, candidates)
        }
    }

    fn scan_bins(&mut self, bins: Bins, candidates: &mut Candidates) -> bool {
        groups::scan_bins(&mut self.sums, self.score, bins, candidates)
    }
}
