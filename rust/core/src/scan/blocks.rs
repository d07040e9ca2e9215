//! Skips whole blocks of rows in which no cut can win (the idea of CLOUDS: Alsabti, Ranka and Singh, 1998).

use super::rows::scan_each_row;
use super::scanner::offer;
use super::{Candidates, CutPosition, KeptCandidates, Score};
use crate::Simd;
use crate::stats::Accumulator;
use crate::workspace::RankedEntries;

const SHORT_BLOCK: usize = 16;
const LONG_BLOCK: usize = 64;

/// A score that can bound the gains within a block for less than it costs to score each cut.
pub trait BlockBound<S: Accumulator>: Score<S> {
    /// Fewer rows are scanned one by one.
    const SHORT_BLOCKS_FROM: usize;
    const LONG_BLOCKS_FROM: usize;
    /// How far the sums can have strayed within a block.
    type Bound: Copy;

    /// The most rows of a block whose bound is likely to stay below `floor`, in a scan of `n_rows`.
    #[inline(always)]
    fn longest_block(self, _sums: &S, _n_rows: usize, _floor: f64) -> usize {
        usize::MAX
    }

    /// [`scan_each_row`], for the rows that cannot be skipped.
    #[inline(always)]
    fn scan_each_row(self, mut sums: S, sorted: RankedEntries, candidates: &mut Candidates, _: Simd) {
        scan_each_row(&mut sums, self, sorted, candidates);
    }

    /// Moves a block to the left.
    fn add_block(self, sums: &mut S, block: &[u32]) -> Self::Bound;
    /// Holds at least when a cut within the block just added gains more than `floor`.
    fn block_may_exceed(self, sums: &S, bound: Self::Bound, floor: f64) -> bool;
}

/// A twin of [`scan_each_row`].
#[inline(always)]
pub fn scan_blocks<S: Accumulator + Copy, C: BlockBound<S>>(
    sums: &mut S,
    score: C,
    sorted: RankedEntries,
    candidates: &mut Candidates,
    simd: Simd,
) {
    let longest = score.longest_block(sums, sorted.entries.len(), candidates.floor());
    if sorted.entries.len() < C::SHORT_BLOCKS_FROM || longest < SHORT_BLOCK {
        return score.scan_each_row(*sums, sorted, candidates, simd);
    }
    simd.vectorize(
        #[inline(always)]
        || {
            if sorted.entries.len() < C::LONG_BLOCKS_FROM || longest < LONG_BLOCK {
                scan::<S, SHORT_BLOCK>(*sums, score, sorted, candidates, simd)
            } else {
                scan::<S, LONG_BLOCK>(*sums, score, sorted, candidates, simd)
            }
        },
    );
}

#[inline(always)]
fn scan<S: Accumulator + Copy, const BLOCK: usize>(
    mut sums: S,
    score: impl BlockBound<S>,
    sorted: RankedEntries,
    candidates: &mut Candidates,
    simd: Simd,
) {
    let entries = sorted.entries;
    let (blocks, _) = entries[..entries.len() - 1].as_chunks::<BLOCK>();
    // Looking ahead offers one cut twice.
    let mut has_looked_ahead = blocks.len() < 4 || candidates.best().keep() == KeptCandidates::EveryCut;
    for (index, block) in blocks.iter().enumerate() {
        let before = sums;
        let bound = score.add_block(&mut sums, block);
        let end = (index + 1) * BLOCK;
        // A block inside a run of equal values has no cut at all.
        if !score.block_may_exceed(&sums, bound, candidates.floor())
            || sorted.rank(block[0]) == sorted.rank(entries[end])
        {
            continue;
        }
        if !has_looked_ahead && score.may_exceed(&sums, candidates.floor()) {
            has_looked_ahead = true;
            offer_best_block_end::<S, BLOCK>(
                sums,
                score,
                sorted.with_entries(&entries[end - 1..]),
                candidates,
            );
            if !score.block_may_exceed(&sums, bound, candidates.floor()) {
                continue;
            }
        }
        score.scan_each_row(before, sorted.with_entries(&entries[end - BLOCK..=end]), candidates, simd);
    }
    score.scan_each_row(sums, sorted.with_entries(&entries[blocks.len() * BLOCK..]), candidates, simd);
}

/// Raises the floor early, so that the blocks in which the gain is still rising can be skipped.
/// The first of the rows is on the left already.
#[inline(always)]
fn offer_best_block_end<S: Accumulator + Copy, const BLOCK: usize>(
    mut ahead: S,
    score: impl BlockBound<S>,
    sorted: RankedEntries,
    candidates: &mut Candidates,
) {
    let entries = sorted.entries;
    let mut best = None;
    let mut floor = candidates.floor();
    for (index, block) in entries[1..entries.len() - 1].as_chunks::<BLOCK>().0.iter().enumerate() {
        score.add_block(&mut ahead, block);
        if score.may_exceed(&ahead, floor) && candidates.constraints().admits_sizes(&ahead) {
            best = Some((ahead, (index + 1) * BLOCK));
            floor = floor.max(score.gain(&ahead));
        }
    }
    let Some((mut sums, end)) = best else { return };
    for pair in entries[end..].windows(2) {
        let position = CutPosition { at: sorted.rank(pair[0]), next: sorted.rank(pair[1]) };
        if position.at != position.next {
            return offer(&mut sums, score, position, 0.0, candidates);
        }
        sums.add_row(pair[1]);
    }
}
