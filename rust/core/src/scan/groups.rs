//! The scan of rows that have been grouped by rank.

use super::scanner::offer;
use super::{Candidates, Charge, CutPosition, Score};
use crate::histogram::{Bins, Groups};
use crate::stats::{Accumulator, Cell};

/// See [`super::Scanner::scan_groups`].
#[inline(always)]
pub fn scan_groups<S: Accumulator>(
    sums: &mut S,
    score: impl Score<S>,
    groups: &Groups,
    charge: &Charge,
    candidates: &mut Candidates,
) -> bool {
    let (ranks, places) = (groups.ranks, groups.places);
    let mut could_pay = false;
    sums.in_registers(
        #[inline(always)]
        |sums| {
            let mut floor = candidates.floor();
            for (pair, &place) in ranks.windows(2).zip(places) {
                groups.content.add_to(place, sums);
                if score.may_exceed(sums, floor)
                    && let Some(charged) = charge.share(sums, || score.gain(sums))
                {
                    offer(sums, score, CutPosition { at: pair[0], next: pair[1] }, charged, candidates);
                    floor = candidates.floor();
                    could_pay = true;
                }
            }
        },
    );
    could_pay
}

/// A twin of [`scan_groups`] that needs no list of the filled bins, and is faster if most of them are.
#[inline(always)]
pub fn scan_bins<S: Accumulator>(
    sums: &mut S,
    score: impl Score<S>,
    bins: Bins,
    candidates: &mut Candidates,
) -> bool {
    let cells = S::Cell::unwrap(bins.cells);
    let is_filled = |bin: &[S::Cell]| bins.layout.is_filled(bin);
    let first = cells.chunks_exact(sums.bin_width()).position(is_filled).unwrap_or(0);
    let last = cells.chunks_exact(sums.bin_width()).rposition(is_filled).unwrap_or(0);
    sums.in_registers(
        #[inline(always)]
        |sums| {
            let width = sums.bin_width();
            let mut floor = candidates.floor();
            for (bin, rank) in cells[first * width..last * width].chunks_exact(width).zip(first..) {
                sums.add_bin(bin);
                if score.may_exceed(sums, floor) && is_filled(bin) {
                    let gap =
                        cells[(rank + 1) * width..].chunks_exact(width).position(is_filled).unwrap_or(0);
                    offer(
                        sums,
                        score,
                        CutPosition { at: rank as u32, next: (rank + 1 + gap) as u32 },
                        0.0,
                        candidates,
                    );
                    floor = candidates.floor();
                }
            }
        },
    );
    first < last
}
