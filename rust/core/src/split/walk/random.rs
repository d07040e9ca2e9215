//! One cut of a feature, drawn at random.

use fastrand::Rng;

use super::Groups;
use crate::data::Rank;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, Turn};

pub fn generator(scene: &Scene, feature: u32) -> Rng {
    Rng::with_seed(crate::random::derive(scene.seed, feature.into()))
}

/// A threshold drawn evenly between the least and greatest value in a node.
#[derive(Clone, Copy)]
pub struct Draw {
    value: f64,
    /// Ranks up to `at` go left, and so does `also`.
    pub at: u32,
    pub also: u32,
    missing_left: Option<bool>,
}

impl Draw {
    /// `low` and `top` are the extreme ranks, which differ.
    #[inline(always)]
    pub fn new(scene: &Scene, feature: u32, [low, top]: [u32; 2], below_top: impl FnOnce() -> u32) -> Self {
        let (column, mut rng) = (&scene.plan.data.columns[feature as usize], generator(scene, feature));
        let (share, has_missing) = (rng.f64(), column.missing == Some(top));
        let high = if has_missing { below_top() } else { top };
        let missing_left = has_missing.then(|| rng.bool() && low < high);
        let value = column.range(low)[1] * (1.0 - share) + column.range(high)[0] * share;
        let at = if low < high { column.last_rank_within(value, low, high - 1) } else { low };
        Self { value, at, also: if missing_left == Some(true) { top } else { low }, missing_left }
    }

    /// Enters this cut, at which the sweep stands.
    #[inline(always)]
    pub fn submit<S: Sweep>(self, sweep: &S, turn: &Turn, judge: &mut Judge) {
        if judge.floor_is_per_feature() || sweep.may_beat(judge.floor) {
            judge
                .begin::<S>(turn.series(Shape::Drawn { missing_left: self.missing_left, value: self.value }));
            judge.submit(sweep, self.at, 0);
        }
    }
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
    let (entries, packing) = (scene.entries(), scene.space.packing);
    buffer.iter_mut().zip(entries).for_each(|(rank, &entry)| *rank = ranks[packing.row(entry)].wide());
    let (low, top) = buffer.iter().fold((u32::MAX, 0), |(low, top), &rank| (low.min(rank), top.max(rank)));
    if low == top {
        return false;
    }
    let below_top = || buffer.iter().fold(0, |high, &rank| high.max(if rank < top { rank } else { 0 }));
    let draw = Draw::new(scene, turn.feature, [low, top], below_top);
    sweep.reset();
    sweep.push_where(entries, buffer, |rank| (rank <= draw.at) | (rank == draw.also));
    draw.submit(sweep, turn, judge);
    true
}

pub fn random_cut_of_groups<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    judge: &mut Judge,
) {
    let ranks = groups.ranks();
    sweep.reset();
    let last = ranks.len() - 1;
    let draw = Draw::new(scene, turn.feature, [ranks[0], ranks[last]], || ranks[last - 1]);
    (0..ranks.partition_point(|&rank| rank <= draw.at)).for_each(|group| groups.push(group, sweep));
    if draw.also == ranks[last] {
        groups.push(last, sweep);
    }
    draw.submit(sweep, turn, judge);
}
