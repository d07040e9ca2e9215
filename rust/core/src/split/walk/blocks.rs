//! Skips whole blocks of rows in which no cut can win (the idea of CLOUDS: Alsabti, Ranka and Singh, 1998).

use super::scan_each_row;
use crate::split::Judge;
use crate::split::sweep::Sweep;

/// A sweep that can bound the gain over a block for less than it costs to score its cuts.
pub trait Leap: Sweep + Copy {
    type Reach: Copy;
    /// Moves a block to the left, and tells how far the sums can have strayed on the way.
    fn leap<const BLOCK: usize>(&mut self, block: &[u32; BLOCK]) -> Self::Reach;
    /// Holds at least when a cut after one of the rows of the block just leapt gains more than `floor`.
    fn may_hold_winner(&self, reach: Self::Reach, floor: f64) -> bool;
}

/// As [`scan_each_row`].
#[inline(always)]
pub fn scan_blocks<S: Leap, const BLOCK: usize>(
    start: &S,
    entries: &[u32],
    rank: &impl Fn(u32) -> u32,
    judge: &mut Judge,
) {
    // A copy lives in registers.
    let mut sweep = *start;
    let (blocks, _) = entries[..entries.len() - 1].as_chunks::<BLOCK>();
    let mut scouted = blocks.len() < 4;
    for (index, block) in blocks.iter().enumerate() {
        let mut before = sweep;
        let reach = sweep.leap(block);
        // A block inside a run of equal values has no cut at all.
        if !sweep.may_hold_winner(reach, judge.floor) || rank(block[0]) == rank(entries[(index + 1) * BLOCK])
        {
            continue;
        }
        if !scouted && sweep.may_beat(judge.floor) {
            scouted = true;
            scout::<S, BLOCK>(sweep, &entries[(index + 1) * BLOCK - 1..], rank, judge);
            if !sweep.may_hold_winner(reach, judge.floor) {
                continue;
            }
        }
        scan_each_row(&mut before, &entries[index * BLOCK..][..=BLOCK], rank, judge);
    }
    scan_each_row(&mut sweep, &entries[blocks.len() * BLOCK..], rank, judge);
}

/// Submits the best of the block ends ahead, so that the slope leading up to it can be skipped.
/// The first of `entries` is on the left already.
#[inline(always)]
fn scout<S: Leap, const BLOCK: usize>(
    mut ahead: S,
    entries: &[u32],
    rank: &impl Fn(u32) -> u32,
    judge: &mut Judge,
) {
    let (mut best, mut floor) = (None, judge.floor);
    for (index, block) in entries[1..entries.len() - 1].as_chunks::<BLOCK>().0.iter().enumerate() {
        ahead.leap(block);
        if ahead.may_beat(floor) && judge.admits(&ahead) {
            (best, floor) = (Some((ahead, (index + 1) * BLOCK)), floor.max(ahead.gain()));
        }
    }
    let Some((mut sweep, end)) = best else { return };
    for pair in entries[end..].windows(2) {
        let (at, next) = (rank(pair[0]), rank(pair[1]));
        if at != next {
            return judge.submit(&sweep, at, next);
        }
        sweep.push_row(pair[1]);
    }
}
