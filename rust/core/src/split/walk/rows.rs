//! Thresholds between rows that are in sorted order.

use crate::split::sweep::Sweep;
use crate::split::{Judge, Shape, Turn};

/// Submits the cuts after each but the last of `entries`. Ranks are read only for cuts that may win.
#[inline(always)]
pub fn scan_each_row<S: Sweep>(
    sweep: &mut S,
    entries: &[u32],
    rank: &impl Fn(u32) -> u32,
    judge: &mut Judge,
) {
    let mut floor = judge.floor;
    for pair in entries.windows(2) {
        sweep.push_row(pair[0]);
        if sweep.may_beat(floor) {
            let (at, next) = (rank(pair[0]), rank(pair[1]));
            if at != next {
                judge.submit(sweep, at, next);
                floor = judge.floor;
            }
        }
    }
}

/// Tries every threshold, with missing values on either side.
#[inline(always)]
pub fn thresholds_of_rows<S: Sweep>(
    sweep: &mut S,
    entries: &[u32],
    rank: &impl Fn(u32) -> u32,
    (turn, missing): (&Turn, Option<u32>),
    judge: &mut Judge,
) {
    let n_known =
        missing.map_or(entries.len(), |missing| entries.partition_point(|&entry| rank(entry) < missing));
    let (known, absent) = entries.split_at(n_known);
    let sides: &[_] = match (known, absent) {
        ([], _) => &[],
        (_, []) => &[None],
        _ => &[Some(false), Some(true)],
    };
    for &missing_left in sides {
        judge.begin::<S>(turn.series(Shape::Threshold { missing_left }));
        sweep.reset();
        if missing_left == Some(true) {
            sweep.push_rows(absent);
        }
        // One missing row at the end yields the cut between present and missing.
        sweep.scan(if missing_left == Some(false) { &entries[..=n_known] } else { known }, rank, judge);
    }
}
