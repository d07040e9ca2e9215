//! Estimates the gains of a tile of cuts in vector loops, and scores only those that may win.

use crate::split::Judge;
use crate::split::sweep::Sweep;

pub const TILE: usize = 32;

pub trait Estimate: Sweep {
    /// Moves at most [`TILE`] rows to the left, and writes an upper bound on the gain after each.
    fn estimate(&mut self, tile: &[u32], bounds: &mut [f64]);
    /// Moves rows to the left or, with a sign of -1, back. Only [`Sweep::may_beat`] need not follow.
    fn shift(&mut self, entries: &[u32], sign: f64);
}

/// As [`super::scan_each_row`].
#[inline(always)]
pub fn scan_tiles<S: Estimate>(
    sweep: &mut S,
    entries: &[u32],
    rank: &impl Fn(u32) -> u32,
    judge: &mut Judge,
) {
    let mut bounds = [0.0; TILE];
    for (index, tile) in entries[..entries.len() - 1].chunks(TILE).enumerate() {
        let bounds = &mut bounds[..tile.len()];
        sweep.estimate(tile, bounds);
        let floor = judge.floor;
        if !bounds.iter().fold(false, |any, bound| any | (*bound > floor)) {
            continue;
        }
        // The highest goes first, which nearly always rules out the others.
        let best = (0..tile.len()).fold(0, |best, at| if bounds[at] > bounds[best] { at } else { best });
        let mut n_left = tile.len();
        for at in std::iter::once(best).chain(0..tile.len()) {
            if std::mem::replace(&mut bounds[at], f64::NEG_INFINITY) <= judge.floor {
                continue;
            }
            let (low, next) = (rank(tile[at]), rank(entries[index * TILE + at + 1]));
            if low != next {
                let sign = if at < n_left { -1.0 } else { 1.0 };
                sweep.shift(&tile[n_left.min(at + 1)..n_left.max(at + 1)], sign);
                n_left = at + 1;
                judge.submit(sweep, low, next);
            }
        }
        sweep.shift(&tile[n_left..], 1.0);
    }
}
