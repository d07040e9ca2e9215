//! Picks a node's split among its features' best.

use crate::Result;
use crate::criterion::{Criterion, Selection, x_log2_x};
use crate::error::ensure;
use crate::scan::{BestSplit, Candidate, KeptCandidates, TIE, keep_most_even};

/// The candidates that [`winner`] needs.
pub fn keep_for(criterion: &dyn Criterion) -> KeptCandidates {
    if criterion.selection() == Selection::Gain {
        KeptCandidates::Best
    } else {
        KeptCandidates::BestOfEachFeature
    }
}

/// The entropy of the branches' shares of `weight`; what they leave over counts as one more branch.
pub fn split_information(candidate: &Candidate, weight: f64) -> f64 {
    let branches = candidate.child_weights();
    let rest = (weight - branches.iter().sum::<f64>()) / weight;
    let rest = if rest > TIE { x_log2_x(rest) } else { 0.0 };
    -branches.iter().map(|branch| x_log2_x(branch / weight)).sum::<f64>() - rest
}

pub fn winner(best: &mut BestSplit, criterion: &dyn Criterion, weight: f64) -> Result<Option<Candidate>> {
    let (tolerance, keep) = (best.tolerance, best.keep());
    let kept = best.finish()?;
    if kept.is_empty() || keep == KeptCandidates::Best {
        return Ok(kept.pop());
    }
    let index = if criterion.selection() == Selection::Custom {
        ask(kept, weight, |gains, child_weights| criterion.batched().select(gains, child_weights))?
    } else if kept.iter().all(|one| one.gain <= tolerance) {
        keep_most_even(kept);
        Some(0)
    } else {
        by_gain_ratio(kept, weight, tolerance)
    };
    Ok(index.map(|index| kept.swap_remove(index)))
}

/// Lets the caller's code pick among the candidates of a node of this weight.
pub fn ask(
    kept: &[Candidate],
    weight: f64,
    select: impl FnOnce(&[f64], &[Vec<f64>]) -> Result<Option<usize>>,
) -> Result<Option<usize>> {
    let gains: Vec<f64> = kept.iter().map(|one| one.gain / weight).collect();
    let child_weights: Vec<_> = kept.iter().map(Candidate::child_weights).collect();
    let index = select(&gains, &child_weights)?;
    ensure!(index < Some(kept.len()), "the criterion selected split {index:?} of {}", kept.len());
    Ok(index)
}

/// The first whose ratio is tied with the highest, among those of at least average gain.
fn by_gain_ratio(kept: &[Candidate], weight: f64, tolerance: f64) -> Option<usize> {
    let average = kept.iter().map(|one| one.gain).sum::<f64>() / kept.len() as f64;
    let informations: Vec<f64> = kept.iter().map(|one| split_information(one, weight)).collect();
    let mut eligible = (0..kept.len()).filter(|&index| kept[index].gain >= average - tolerance);
    let highest = eligible
        .clone()
        .map(|index| kept[index].gain / informations[index])
        .fold(f64::NEG_INFINITY, f64::max);
    eligible.find(|&index| (kept[index].gain + tolerance) / informations[index] >= highest)
}
