//! Bounds the gains of a tile of cuts in vector loops, and scores only those that may win.

use super::scanner::offer;
use super::{Candidates, CutPosition, Score};
use crate::Simd;
use crate::stats::Accumulator;
use crate::workspace::RankedEntries;

/// The most rows in a tile.
pub const TILE: usize = 32;

/// A score that can bound the gain of each cut in a tile at once.
pub trait GainBounds<S: Accumulator>: Score<S> {
    /// Moves a tile to the left, and writes an upper bound on the gain after each row.
    fn add_tile(self, sums: &mut S, tile: &[u32], bounds: &mut [f64]);
    /// Moves a row to the left or, with a sign of -1, back. [`Score::gain`] must follow.
    fn move_row(sums: &mut S, entry: u32, sign: f64);
}

/// A twin of [`super::rows::scan_each_row`].
#[inline(always)]
pub fn scan_tiles<S: Accumulator, C: GainBounds<S>>(
    sums: &mut S,
    score: C,
    sorted: RankedEntries,
    candidates: &mut Candidates,
    simd: Simd,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut bounds = [0.0; TILE];
            for first in (0..sorted.entries.len() - 1).step_by(TILE) {
                let with_next = &sorted.entries[first..sorted.entries.len().min(first + TILE + 1)];
                let bounds = &mut bounds[..with_next.len() - 1];
                score.add_tile(sums, &with_next[..bounds.len()], bounds);
                let floor = candidates.floor();
                if bounds.iter().fold(false, |any, bound| any | (*bound > floor)) {
                    offer_within_tile(sums, score, sorted.with_entries(with_next), bounds, candidates);
                }
            }
        },
    );
}

/// The rows are those of the tile just added, and one more.
#[inline(always)]
fn offer_within_tile<S: Accumulator, C: GainBounds<S>>(
    sums: &mut S,
    score: C,
    sorted: RankedEntries,
    bounds: &mut [f64],
    candidates: &mut Candidates,
) {
    let (entries, len) = (sorted.entries, bounds.len());
    // The highest goes first, which nearly always rules out the others.
    let highest = (0..len).fold(0, |best, place| if bounds[place] > bounds[best] { place } else { best });
    let mut n_left = len;
    for place in std::iter::once(highest).chain(0..len) {
        let bound = std::mem::replace(&mut bounds[place], f64::NEG_INFINITY);
        if bound <= candidates.floor() {
            continue;
        }
        let position = CutPosition { at: sorted.rank(entries[place]), next: sorted.rank(entries[place + 1]) };
        if position.at != position.next {
            let sign = if place < n_left { -1.0 } else { 1.0 };
            let moved = &entries[n_left.min(place + 1)..n_left.max(place + 1)];
            moved.iter().for_each(|&entry| C::move_row(sums, entry, sign));
            n_left = place + 1;
            offer(sums, score, position, 0.0, candidates);
        }
    }
    entries[n_left..len].iter().for_each(|&entry| C::move_row(sums, entry, 1.0));
}
