//! Two-way splits of a feature's levels. Missing is a level like any other.

use std::sync::Arc;

use super::Groups;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, Turn};
use crate::{Objective, Result, memory};

/// Up to this many levels, every subset is tried where ordering them is not exact.
const EXHAUSTIVE: usize = 10;
/// The same where each subset costs a pass over the rows.
const EXHAUSTIVE_BY_ROWS: usize = 6;
/// With more levels they are put in order of each of this many statistics, the largest first.
const ORDERINGS: usize = 16;

pub fn subsets<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    judge: &mut Judge,
) -> Result<()> {
    let (ranks, plan) = (groups.ranks(), scene.plan);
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
            if sweep.may_beat(judge.floor) {
                judge.submit(sweep, mask, 0);
            }
        }
        return Ok(());
    }
    if one_order {
        statistics.drain(..statistics.len() - 1);
    }
    statistics.sort_by(|&a, &b| sweep.sums(b)[1].abs().total_cmp(&sweep.sums(a)[1].abs()));
    statistics.truncate(ORDERINGS);
    let mut means = memory::reserved(ranks.len() * statistics.len())?;
    for group in 0..ranks.len() {
        sweep.reset();
        groups.push(group, sweep);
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
            if sweep.may_beat(judge.floor) {
                judge.submit(sweep, taken, 0);
            }
        }
    }
    Ok(())
}
