//! The split with one branch for each level.

use super::Groups;
use super::thresholds::among_known;
use crate::criterion::{Batch, gains, impurities};
use crate::params::C45_EPSILON;
use crate::split::sweep::Sweep;
use crate::split::{Judge, Scene, Shape, TIE, Turn};
use crate::{Algorithm, Result, memory};

pub fn multiway<S: Sweep>(
    sweep: &mut S,
    groups: &impl Groups<S>,
    (scene, turn): (&Scene, &Turn),
    judge: &mut Judge,
) -> Result<()> {
    let (plan, criterion) = (scene.plan, scene.plan.criterion());
    let (least, aside) = match plan.params.algorithm {
        Algorithm::C45 { min_weight } => (min_weight - C45_EPSILON, scene.column(turn).missing),
        _ => (0.0, None),
    };
    among_known(sweep, groups, aside, |sweep, ranks| {
        // The parent comes first, then the branches.
        let width = sweep.n_sums();
        let (mut sums, mut weights) =
            (memory::reserved(width * (ranks.len() + 1))?, vec![sweep.weights()[1]]);
        sums.extend((0..width).map(|index| sweep.sums(index)[1]));
        for group in 0..ranks.len() {
            sweep.reset();
            groups.push(group, sweep);
            sums.extend((0..width).map(|index| sweep.sums(index)[0]));
            weights.push(sweep.weights()[0]);
        }
        if weights[1..].iter().filter(|&&weight| weight > least).count() < 2 {
            return Ok(());
        }
        let branches = ranks.iter().copied().zip(weights[1..].iter().copied()).collect();
        let gain = if criterion.traits().gain {
            let mut nodes = sums
                .chunks(width)
                .zip(&weights)
                .map(|(sums, &weight)| Batch { sums: sums.to_vec(), weights: vec![weight] });
            weights[0] * gains(criterion, nodes.next().expect("the parent is there"), nodes.collect())?[0]
        } else {
            let impurities = impurities(criterion, Batch::from_rows(&sums, weights.clone())?)?;
            let cost = |node: usize| weights[node] * impurities[node];
            judge.contest().tolerance = judge.contest().tolerance.max(TIE * cost(0).abs());
            cost(0) - (1..weights.len()).map(cost).sum::<f64>()
        };
        judge.submit_scored(scene, turn.series(Shape::Multiway(branches)), gain)
    })
}
