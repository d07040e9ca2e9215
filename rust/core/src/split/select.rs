//! Picks a node's split among its features' best.

use super::contest::{Mode, keep_most_even};
use super::{Candidate, Contest, Plan};
use crate::Result;
use crate::criterion::x_log2_x;
use crate::error::ensure;
use crate::params::C45_EPSILON;

/// The entropy of the branches' shares of `weight`; what they leave over counts as one more branch.
pub fn split_information(candidate: &Candidate, weight: f64) -> f64 {
    let branches = candidate.child_weights();
    let rest = (weight - branches.iter().sum::<f64>()) / weight;
    let rest = if rest > super::TIE { x_log2_x(rest) } else { 0.0 };
    -branches.iter().map(|branch| x_log2_x(branch / weight)).sum::<f64>() - rest
}

pub fn winner(plan: &Plan, contest: &mut Contest, weight: f64) -> Result<Option<Candidate>> {
    let tolerance = contest.tolerance;
    let finalists = contest.finish()?;
    if finalists.is_empty() || plan.mode == Mode::Overall {
        return Ok(finalists.pop());
    }
    let index = if let Some(custom) = plan.custom() {
        let gains: Vec<f64> = finalists.iter().map(|one| one.gain / weight).collect();
        let child_weights: Vec<_> = finalists.iter().map(Candidate::child_weights).collect();
        let index = custom.select(&gains, &child_weights)?;
        ensure!(index < gains.len(), "the criterion selected split {index} of {}", gains.len());
        Some(index)
    } else if plan.mode == Mode::C45 {
        by_c45(plan, finalists, weight)
    } else if finalists.iter().all(|one| one.gain <= tolerance) {
        keep_most_even(finalists);
        Some(0)
    } else {
        by_gain_ratio(finalists, weight, tolerance)
    };
    Ok(index.map(|index| finalists.swap_remove(index)))
}

fn by_gain_ratio(finalists: &[Candidate], weight: f64, tolerance: f64) -> Option<usize> {
    let average = finalists.iter().map(|one| one.gain).sum::<f64>() / finalists.len() as f64;
    let eligible = finalists.iter().enumerate().filter(|(_, one)| one.gain >= average - tolerance);
    let scored: Vec<_> =
        eligible.map(|(index, one)| (index, one.gain, split_information(one, weight))).collect();
    let best =
        scored.iter().map(|(_, gain, information)| gain / information).fold(f64::NEG_INFINITY, f64::max);
    scored.iter().find(|(_, gain, information)| (gain + tolerance) / information >= best).map(|one| one.0)
}

fn by_c45(plan: &Plan, finalists: &[Candidate], weight: f64) -> Option<usize> {
    let data = plan.data;
    let many_valued = |feature: usize| {
        let column = &data.columns[feature];
        column.is_categorical() && 0.3 * plan.n_rows as f64 - (column.n_values() as f64) < C45_EPSILON
    };
    let all_many_valued = (0..data.n_features()).all(many_valued);
    let gain = |one: &Candidate| if one.gain.abs() < C45_EPSILON { 0.0 } else { one.gain / weight };
    let averaged =
        finalists.iter().filter(|one| all_many_valued || !many_valued(one.series.feature as usize));
    let average = averaged.clone().map(gain).sum::<f64>() / averaged.count() as f64;
    let mut best = (None, 0.0);
    for (index, one) in finalists.iter().enumerate().filter(|(_, one)| gain(one) >= average - 0.001) {
        let information = split_information(one, weight);
        let ratio = if information * weight < C45_EPSILON { 0.0 } else { gain(one) / information };
        if ratio - best.1 > C45_EPSILON {
            best = (Some(index), ratio);
        }
    }
    best.0
}
