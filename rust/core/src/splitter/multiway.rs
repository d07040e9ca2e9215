//! The split with one branch for each level.

use super::FeatureSearch;
use crate::criterion::{Batch, BatchTests, gains, impurities};
use crate::histogram::Groups;
use crate::scan::{LevelWeight, SplitKind, TIE};
use crate::{Result, memory};

/// Offers the split, if at least two of its branches weigh more than `min_weight`.
pub fn multiway(search: &mut FeatureSearch, levels: &Groups, min_weight: f64) -> Result<()> {
    // The parent comes first, then the branches.
    let n_sums = search.stats.sums.len();
    let mut sums = memory::reserved(n_sums * (levels.len() + 1))?;
    let mut weights = memory::reserved(levels.len() + 1)?;
    sums.extend(&search.stats.sums);
    weights.push(search.stats.weight);
    for level in 0..levels.len() {
        let sides = search.scanner.select_group(levels, level);
        sums.extend((0..n_sums).map(|index| sides.sums(index)[0]));
        weights.push(sides.weights()[0]);
    }
    if weights[1..].iter().filter(|&&weight| weight > min_weight).count() < 2 {
        return Ok(());
    }
    let criterion = search.criterion.batched();
    let gain = if criterion.capabilities().gain {
        let mut nodes = sums
            .chunks(n_sums)
            .zip(&weights)
            .map(|(sums, &weight)| Batch { sums: sums.to_vec(), weights: vec![weight] });
        let tests = BatchTests { features: vec![search.task.feature.into()], thresholds: vec![f64::NAN] };
        let parent = nodes.next().expect("the parent is there");
        weights[0] * gains(criterion, parent, nodes.collect(), tests)?[0]
    } else {
        let impurities = impurities(criterion, Batch::from_rows(&sums, weights.clone())?)?;
        let cost = |node: usize| weights[node] * impurities[node];
        let best = search.candidates.best();
        best.tolerance = best.tolerance.max(TIE * cost(0).abs());
        cost(0) - (1..weights.len()).map(cost).sum::<f64>()
    };
    let branches =
        levels.ranks.iter().zip(&weights[1..]).map(|(&rank, &weight)| LevelWeight { rank, weight });
    search.candidates.submit_scored(search.pass(SplitKind::Multiway(branches.collect())), gain)
}
