//! The scan of rows that are in order of rank.

use super::scanner::offer;
use super::{Candidates, CutPosition, Score};
use crate::stats::Accumulator;
use crate::workspace::RankedEntries;

/// Offers the cut after each row but the last. Ranks are read only for cuts that may win.
#[inline(never)]
pub fn scan_each_row<S: Accumulator>(
    sums: &mut S,
    score: impl Score<S>,
    sorted: RankedEntries,
    candidates: &mut Candidates,
) {
    scan_each_row_inline(sums, score, sorted, candidates);
}

/// The same, to be compiled with its caller's instruction set.
#[inline(always)]
pub fn scan_each_row_inline<S: Accumulator>(
    sums: &mut S,
    score: impl Score<S>,
    sorted: RankedEntries,
    candidates: &mut Candidates,
) {
    sums.in_registers(
        #[inline(always)]
        |sums| {
            let mut floor = candidates.floor();
            for pair in sorted.entries.windows(2) {
                sums.add_row(pair[0]);
                if score.may_exceed(sums, floor) {
                    let position = CutPosition { at: sorted.rank(pair[0]), next: sorted.rank(pair[1]) };
                    if position.at != position.next {
                        offer(sums, score, position, 0.0, candidates);
                        floor = candidates.floor();
                    }
                }
            }
        },
    );
}
