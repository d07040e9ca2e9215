//! One cut of a feature, drawn at random.

use fastrand::Rng;

use super::Groups;
use crate::data::{Column, Rank};
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, Turn};

fn generator(scene: &Scene, turn: &Turn) -> Rng {
    Rng::with_seed(crate::random::derive(scene.seed, turn.feature.into()))
}

/// The last rank on the left, for a value drawn evenly between those of two ranks, and the series.
#[inline(always)]
fn draw(
    rng: &mut Rng,
    column: &Column,
    [low, high]: [u32; 2],
    has_missing: bool,
) -> (u32, Option<bool>, Shape) {
    let (share, side) = (rng.f64(), rng.bool());
    let missing_left = has_missing.then_some(side && low < high);
    let value = column.range(low)[1] * (1.0 - share) + column.range(high)[0] * share;
    let at = if low < high { column.last_rank_within(value, low, high - 1) } else { low };
    (at, missing_left, Shape::Drawn { missing_left, value })
}

/// Needs no order among the rows. Returns whether the feature varies.
#[inline(always)]
pub fn random_cut_of_rows<S: Sweep, R: Rank>(
    sweep: &mut S,
    ranks: &[R],
    (scene, turn): (&Scene, &Turn),
    buffer: &mut [u32],
    judge: &mut Judge,
) -> bool {
    let (entries, packing, column) = (scene.entries(), scene.space.packing, scene.column(turn));
    let missing = column.missing.unwrap_or(u32::MAX);
    buffer.iter_mut().zip(entries).for_each(|(rank, &entry)| *rank = ranks[packing.row(entry)].wide());
    let (low, top, high) = buffer.iter().fold((u32::MAX, 0, 0), |(low, top, high), &rank| {
        (low.min(rank), top.max(rank), high.max(if rank == missing { 0 } else { rank }))
    });
    if low == top {
        return false;
    }
    let (at, missing_left, shape) = draw(&mut generator(scene, turn), column, [low, high], top == missing);
    let also = if missing_left == Some(true) { missing } else { low };
    judge.begin::<S>(turn.series(shape));
    sweep.reset();
    sweep.push_where(entries, buffer, |rank| (rank <= at) | (rank == also));
    judge.submit(sweep, at, 0);
    true
}

pub fn random_cut_of_groups<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    judge: &mut Judge,
) {
    let (ranks, column, mut rng) = (groups.ranks(), scene.column(turn), generator(scene, turn));
    sweep.reset();
    if column.categorical {
        let mut order: Vec<usize> = (0..ranks.len()).collect();
        rng.shuffle(&mut order);
        let taken = rng.u32(1..ranks.len() as u32);
        order[..taken as usize].iter().for_each(|&group| groups.push(group, sweep));
        judge.begin::<S>(turn.series(Shape::Prefix(order.iter().map(|&group| ranks[group]).collect())));
        return judge.submit(sweep, taken, 0);
    }
    let has_missing = ranks.last() == column.missing.as_ref();
    let (at, missing_left, shape) =
        draw(&mut rng, column, [ranks[0], ranks[ranks.len() - 1 - usize::from(has_missing)]], has_missing);
    (0..ranks.partition_point(|&rank| rank <= at)).for_each(|group| groups.push(group, sweep));
    if missing_left == Some(true) {
        groups.push(ranks.len() - 1, sweep);
    }
    judge.begin::<S>(turn.series(shape));
    judge.submit(sweep, at, 0);
}
