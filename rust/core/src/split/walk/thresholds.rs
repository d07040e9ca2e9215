//! Thresholds between groups.

use super::Groups;
use crate::params::C45_EPSILON;
use crate::split::contest::Mode;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, Turn};

/// Tries every threshold, with missing values on either side.
#[inline(always)]
pub fn thresholds<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (turn, missing): (&Turn, Option<u32>),
    judge: &mut Judge,
) {
    let ranks = groups.ranks();
    let sides: &[_] = if ranks.last() == missing.as_ref() { &[Some(false), Some(true)] } else { &[None] };
    for &missing_left in sides {
        judge.begin::<S>(turn.series(Shape::Threshold { missing_left }));
        sweep.reset();
        let mut ranks = ranks;
        if missing_left == Some(true) {
            ranks = &ranks[..ranks.len() - 1];
            groups.push(ranks.len(), sweep);
        }
        sweep.in_registers(
            #[inline(always)]
            |sweep| {
                let mut floor = judge.floor;
                for (group, pair) in ranks.windows(2).enumerate() {
                    groups.push(group, sweep);
                    if sweep.may_beat(floor) {
                        judge.submit(sweep, pair[0], pair[1]);
                        floor = judge.floor;
                    }
                }
            },
        );
    }
}

/// [`thresholds`] over all the bins of a feature without missing values, which is faster than listing the
/// filled ones if most are. Returns whether several are.
#[inline(always)]
pub fn thresholds_of_bins<S: Sweep>(
    sweep: &mut S,
    cells: &[S::Cell],
    turn: &Turn,
    judge: &mut Judge,
) -> bool {
    let bins = cells.chunks_exact(sweep.width());
    let first = bins.clone().position(S::is_filled).unwrap_or(0);
    let last = bins.clone().rposition(S::is_filled).unwrap_or(0);
    judge.begin::<S>(turn.series(Shape::Threshold { missing_left: None }));
    sweep.reset();
    sweep.in_registers(
        #[inline(always)]
        |sweep| {
            let (mut floor, width) = (judge.floor, sweep.width());
            for (bin, rank) in cells[first * width..last * width].chunks_exact(width).zip(first..) {
                sweep.push_bin(bin);
                if sweep.may_beat(floor) && S::is_filled(bin) {
                    let gap =
                        cells[(rank + 1) * width..].chunks_exact(width).position(S::is_filled).unwrap_or(0);
                    judge.submit(sweep, rank as u32, (rank + 1 + gap) as u32);
                    floor = judge.floor;
                }
            }
        },
    );
    first < last
}

/// Runs `search` on the groups with a known value, the missing ones set aside.
#[inline(always)]
pub fn among_known<S: Sweep, T>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    missing: Option<u32>,
    search: impl FnOnce(&mut S, &[u32]) -> T,
) -> T {
    let ranks = groups.ranks();
    sweep.reset();
    if ranks.last() != missing.as_ref() {
        return search(sweep, ranks);
    }
    groups.push(ranks.len() - 1, sweep);
    sweep.swap_aside();
    let result = search(sweep, &ranks[..ranks.len() - 1]);
    sweep.reset();
    sweep.swap_aside();
    result
}

/// C4.5's thresholds: each side needs a least weight, and the gain pays for the number of cuts tried.
pub fn c45_thresholds<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn, min_weight): (&Scene, &Turn, f64),
    judge: &mut Judge,
) {
    among_known(sweep, groups, scene.column(turn).missing, |sweep, ranks| {
        let share = 0.1 * sweep.weights()[1] / scene.space.sample.n_classes[0] as f64;
        let least = match share {
            _ if share - min_weight < C45_EPSILON => min_weight,
            _ if share - 25.0 > C45_EPSILON => 25.0,
            _ => share,
        };
        if 2.0 * least - sweep.counts()[1].max(sweep.weights()[1]) > C45_EPSILON {
            return;
        }
        judge.min_weight = least - C45_EPSILON;
        judge.begin::<S>(turn.series(Shape::Threshold { missing_left: None }));
        let mut n_cuts = 0.0_f64;
        for (group, pair) in ranks.windows(2).enumerate() {
            groups.push(group, sweep);
            n_cuts += f64::from(judge.admits(sweep));
            if sweep.may_beat(judge.floor) {
                judge.submit(sweep, pair[0], pair[1]);
            }
        }
        if scene.plan.mode == Mode::C45 && n_cuts > 0.0 {
            judge.contest().charge(n_cuts.log2());
        }
    });
}
