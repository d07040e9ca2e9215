//! Two-way splits of a feature's levels. Missing is a level like any other.

use std::sync::Arc;

use super::Groups;
use super::random::generator;
use crate::split::charge::Charge;
use crate::split::plan::penalty_of;
use crate::split::scene::Outcome;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, Turn};
use crate::{Objective, Result, memory};

/// Up to this many levels, every subset is tried where ordering them is not exact.
const EXHAUSTIVE: usize = 10;
/// The same where each subset costs a pass over the rows.
const EXHAUSTIVE_BY_ROWS: usize = 6;
/// With more levels they are put in order of each of this many statistics, the largest first.
const ORDERINGS: usize = 16;
/// A level with this many rows is also tried against all the others, for a lower charge.
const LARGE_LEVEL: f64 = 20.0;

pub fn subsets<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    judge: &mut Judge,
) -> Result<Outcome> {
    let (noise, n_levels) = (&scene.frame.noise, groups.ranks().len());
    let penalty = penalty_of(scene.plan.params, scene.column(turn));
    if penalty > 0.0 && n_levels as f64 == scene.frame.count {
        return Ok(Outcome::Constant);
    }
    let mut paid = penalty == 0.0;
    if scene.plan.params.random_cuts {
        paid |= random_subset(sweep, groups, (scene, turn), Charge::of_subsets(noise, penalty, 2), judge)?;
    } else {
        if penalty > 0.0 && scene.frame.count >= LARGE_LEVEL + n_levels as f64 - 1.0 {
            paid |= large_levels(sweep, groups, turn, Charge::of_one_level(noise, penalty, n_levels), judge);
        }
        let charge = Charge::of_subsets(noise, penalty, n_levels);
        if charge.may_be_paid(sweep, n_levels, |sweep, level| only(level, groups, sweep)) {
            paid |= best_subset(sweep, groups, (scene, turn), charge, judge)?;
        }
    }
    Ok(if paid { Outcome::Searched } else { Outcome::Unpaid })
}

/// Makes one level the left side.
#[inline(always)]
fn only<S: Sweep>(level: usize, groups: &impl Groups<S>, sweep: &mut S) {
    sweep.reset();
    groups.push(level, sweep);
}

/// The share of its gain that the sweep's cut pays, if it can pay and may win.
#[inline(always)]
fn offer<S: Sweep>(sweep: &S, charge: Charge, judge: &Judge) -> Option<f64> {
    if sweep.may_beat(judge.floor) { charge.share(sweep) } else { None }
}

/// This and the other searches return whether they submitted a cut.
fn random_subset<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    charge: Charge,
    judge: &mut Judge,
) -> Result<bool> {
    let (ranks, mut rng) = (groups.ranks(), generator(scene, turn.feature));
    let mut order = memory::collected(0..ranks.len())?;
    rng.shuffle(&mut order);
    let taken = rng.u32(1..ranks.len() as u32);
    sweep.reset();
    order[..taken as usize].iter().for_each(|&group| groups.push(group, sweep));
    let Some(share) = charge.share(sweep) else { return Ok(false) };
    judge.begin::<S>(turn.series(Shape::Prefix(order.iter().map(|&group| ranks[group]).collect())));
    judge.submit_charged(sweep, taken, 0, share);
    Ok(true)
}

fn large_levels<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    turn: &Turn,
    charge: Charge,
    judge: &mut Judge,
) -> bool {
    let mut begun = false;
    for level in 0..groups.ranks().len() {
        only(level, groups, sweep);
        if sweep.counts()[0] >= LARGE_LEVEL
            && let Some(share) = charge.share(sweep)
        {
            if !std::mem::replace(&mut begun, true) {
                judge.begin::<S>(turn.series(Shape::OneLevel(groups.ranks().into())));
            }
            judge.submit_charged(sweep, level as u32, 0, share);
        }
    }
    begun
}

fn best_subset<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    charge: Charge,
    judge: &mut Judge,
) -> Result<bool> {
    let (ranks, plan, mut submitted) = (groups.ranks(), scene.plan, false);
    sweep.reset();
    let mut statistics: Vec<usize> = (0..sweep.n_sums()).collect();
    let one_order = match plan.params.objective {
        Objective::Custom(_) | Objective::AbsoluteError => false,
        Objective::Poisson | Objective::SquaredError { .. } => statistics.len() == 1,
        _ => {
            statistics.retain(|&class| sweep.sums(class)[1] > 0.0);
            plan.direct && statistics.len() == 2
        }
    };
    let limited = judge.min_count > 1.0
        || judge.min_weight > 0.0
        || matches!(plan.params.objective, Objective::Poisson);
    let few = ranks.len() <= if S::ADDITIVE { EXHAUSTIVE } else { EXHAUSTIVE_BY_ROWS };
    if few && (limited || !one_order) {
        judge.begin::<S>(turn.series(Shape::Mask(ranks.into())));
        for mask in (2..1 << ranks.len()).step_by(2) {
            sweep.reset();
            (1..ranks.len())
                .filter(|group| mask >> group & 1 == 1)
                .for_each(|group| groups.push(group, sweep));
            if let Some(share) = offer(sweep, charge, judge) {
                judge.submit_charged(sweep, mask, 0, share);
                submitted = true;
            }
        }
        return Ok(submitted);
    }
    if one_order {
        statistics.drain(..statistics.len() - 1);
    }
    statistics.sort_by(|&a, &b| sweep.sums(b)[1].abs().total_cmp(&sweep.sums(a)[1].abs()));
    statistics.truncate(ORDERINGS);
    let mut means = memory::reserved(ranks.len() * statistics.len())?;
    for group in 0..ranks.len() {
        only(group, groups, sweep);
        means.extend(
            statistics.iter().map(|&statistic| (sweep.sums(statistic)[0] / sweep.weights()[0], group)),
        );
    }
    for ordering in 0..statistics.len() {
        let mut order = memory::collected(means.iter().skip(ordering).step_by(statistics.len()).copied())?;
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let ordered: Arc<[u32]> = order.iter().map(|&(_, group)| ranks[group]).collect();
        judge.begin::<S>(turn.series(Shape::Prefix(ordered)));
        sweep.reset();
        for (taken, &(_, group)) in (1..).zip(&order[..order.len() - 1]) {
            groups.push(group, sweep);
            if let Some(share) = offer(sweep, charge, judge) {
                judge.submit_charged(sweep, taken, 0, share);
                submitted = true;
            }
        }
    }
    Ok(submitted)
}
