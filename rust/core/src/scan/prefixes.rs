//! Defers the gain of every cut to a batch.

use super::rows::scan_each_row;
use super::{Candidates, CutPosition, Score};
use crate::Simd;
use crate::stats::{Accumulator, Sides, Sums};
use crate::workspace::RankedEntries;

/// The score of a criterion about which nothing is known.
#[derive(Clone, Copy)]
pub struct Deferred;

impl<'a> Score<Sums<'a>> for Deferred {
    #[inline(always)]
    fn gain(self, _: &Sums) -> f64 {
        f64::NEG_INFINITY
    }

    #[inline(always)]
    fn may_exceed(self, _: &Sums, _: f64) -> bool {
        true
    }

    /// Writes the cuts into the batch column by column, each in a loop of its own.
    fn scan_rows(self, sums: &mut Sums<'a>, sorted: RankedEntries, candidates: &mut Candidates, simd: Simd) {
        let constraints = *candidates.constraints();
        if constraints.direction != 0.0 || constraints.min_weight > 0.0 {
            return scan_each_row(sums, self, sorted, candidates);
        }
        let [left, right] = sums.counts();
        let first = ((constraints.min_count - 1.0 - left).max(0.0) as usize).min(sorted.entries.len());
        let last = ((right - constraints.min_count).max(0.0) as usize).min(sorted.entries.len() - 1);
        sums.add_rows(&sorted.entries[..first]);
        let mut entries = sorted.entries.get(first..=last).unwrap_or_default();
        while entries.len() > 1 {
            let Some(slots) = candidates.slots(sums, entries.len() - 1, true) else { return };
            let len = slots.positions.len();
            simd.vectorize(
                #[inline(always)]
                || {
                    for (position, pair) in slots.positions.iter_mut().zip(entries.windows(2)) {
                        *position = CutPosition { at: pair[0], next: pair[1] };
                    }
                    sums.add_prefixes(&entries[..len], slots.left);
                },
            );
            entries = &entries[len..];
        }
    }
}
