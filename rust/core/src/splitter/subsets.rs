//! Two-way splits of a feature's levels. Missing is a level like any other.

use smallvec::SmallVec;

use super::{FeatureSearch, Outcome};
use crate::criterion::Batch;
use crate::histogram::Groups;
use crate::scan::{Charge, CutPosition, KeptCandidates, SplitKind, TIE};
use crate::stats::SumKind;
use crate::{Result, memory};

/// Up to this many levels, every subset is tried where ordering them is not exact.
const EXHAUSTIVE_LEVELS: usize = 10;
/// The same where each subset costs a pass over the rows.
const EXHAUSTIVE_LEVELS_BY_ROWS: usize = 6;
/// With more levels they are put in order of each of this many statistics, the largest first.
const MAX_ORDERINGS: usize = 16;
/// Means that differ by less than this share of the node's standard deviation are equal.
const EQUAL_MEANS: f64 = 1e-10;
/// A level with this many rows is also tried against all the others, for a lower charge.
pub(super) const LARGE_LEVEL: f64 = 20.0;

/// Levels that are all single rows offer nothing to a feature that pays for its search.
pub fn are_single_rows(search: &FeatureSearch, levels: &Groups, penalty: f64) -> bool {
    penalty > 0.0 && levels.len() as f64 == search.stats.count
}

/// `penalty` is the multiple of the usual charge that the feature pays.
pub fn best_subset(search: &mut FeatureSearch, levels: &Groups, penalty: f64) -> Result<Outcome> {
    if are_single_rows(search, levels, penalty) {
        return Ok(Outcome::Constant);
    }
    let (noise, n_levels) = (&search.stats.noise, levels.len());
    let mut could_pay = penalty == 0.0;
    if penalty > 0.0 && search.stats.count >= LARGE_LEVEL + n_levels as f64 - 1.0 {
        could_pay |= each_large_level(search, levels, &Charge::of_one_level(noise, penalty, n_levels));
    }
    let charge = &Charge::of_subsets(noise, penalty, n_levels);
    if search.scanner.may_pay(levels, charge) {
        could_pay |= subsets(search, levels, charge)?;
    }
    Ok(if could_pay { Outcome::Searched } else { Outcome::Unpaid })
}

/// Offers the one subset whose ranks `are_taken`, for the least charge at which a search would find it.
pub fn one_subset(
    search: &mut FeatureSearch,
    levels: &Groups,
    are_taken: &dyn Fn(u32) -> bool,
    penalty: f64,
) -> Result<()> {
    let (noise, n_levels) = (&search.stats.noise, levels.len());
    let mut ranks = memory::copied(levels.ranks)?;
    ranks.sort_unstable_by_key(|&rank| (!are_taken(rank), rank));
    let n_taken = ranks.partition_point(|&rank| are_taken(rank));
    if n_taken == 0 || n_taken == n_levels || are_single_rows(search, levels, penalty) {
        return Ok(());
    }
    search.scanner.clear();
    for level in (0..n_levels).filter(|&level| are_taken(levels.ranks[level])) {
        search.scanner.add_groups(&levels.slice(level..level + 1));
    }
    let [taken_rows, other_rows] = search.scanner.sides().counts();
    let is_one_large_level =
        n_taken == 1 && taken_rows >= LARGE_LEVEL || n_taken + 1 == n_levels && other_rows >= LARGE_LEVEL;
    let charge = if is_one_large_level { Charge::of_one_level } else { Charge::of_subsets };
    if let Some(charged) = search.scanner.charged_share(&charge(noise, penalty, n_levels)) {
        search.begin(SplitKind::Prefix(ranks.into()));
        search.scanner.offer(CutPosition::at(n_taken as u32), charged, search.candidates);
    }
    Ok(())
}

/// This and the other searches return whether any cut that they tried could pay.
fn each_large_level(search: &mut FeatureSearch, levels: &Groups, charge: &Charge) -> bool {
    let mut could_pay = false;
    let mut next = 0;
    while let Some(level) = search.scanner.select_large_group(levels, next, LARGE_LEVEL) {
        next = level + 1;
        let Some(charged) = search.scanner.charged_share(charge) else { continue };
        if !could_pay {
            search.begin(SplitKind::OneLevel(levels.ranks.into()));
        }
        search.scanner.offer(CutPosition::at(level as u32), charged, search.candidates);
        could_pay = true;
    }
    could_pay
}

fn subsets(search: &mut FeatureSearch, levels: &Groups, charge: &Charge) -> Result<bool> {
    let criterion = search.criterion;
    let totals = &search.stats.sums;
    let mut statistics: SmallVec<[usize; 4]> = (0..totals.len()).collect();
    if criterion.has_class_sums() {
        statistics.retain(|&mut class| totals[class] > 0.0);
    }
    let one_order_serves = criterion.best_subset_is_prefix(statistics.len());
    let constraints = search.candidates.constraints();
    let is_constrained =
        constraints.min_count > 1.0 || constraints.min_weight > 0.0 || criterion.rules_out_cuts();
    let most_levels =
        if criterion.sum_kind() == SumKind::Medians { EXHAUSTIVE_LEVELS_BY_ROWS } else { EXHAUSTIVE_LEVELS };
    if levels.len() <= most_levels && (is_constrained || !one_order_serves) {
        let is_beaten = one_order_serves && !prefix_may_win(search, levels, statistics[statistics.len() - 1]);
        return Ok(!is_beaten && every_subset(search, levels, charge));
    }
    if one_order_serves {
        statistics.drain(..statistics.len() - 1);
    }
    statistics.sort_by(|&a, &b| totals[b].abs().total_cmp(&totals[a].abs()));
    statistics.truncate(MAX_ORDERINGS);
    prefixes(search, levels, &statistics, charge)
}

/// Whether the best of a few levels' subsets could win if there were no limits on its sides.
fn prefix_may_win(search: &mut FeatureSearch, levels: &Groups, statistic: usize) -> bool {
    let floor = search.candidates.floor();
    if floor <= 0.0 || levels.len() <= 3 || search.candidates.best().keep() != KeptCandidates::Best {
        return true;
    }
    let mut order: SmallVec<[LevelMean; EXHAUSTIVE_LEVELS]> =
        (0..levels.len()).map(|level| LevelMean::new(search, levels, level, statistic)).collect();
    order.sort_unstable_by(|a, b| a.mean.total_cmp(&b.mean));
    search.scanner.clear();
    order[..levels.len() - 1].iter().any(|one| {
        search.scanner.add_groups(&levels.slice(one.level..one.level + 1));
        search.scanner.may_exceed(floor)
    })
}

fn every_subset(search: &mut FeatureSearch, levels: &Groups, charge: &Charge) -> bool {
    search.begin(SplitKind::Mask(levels.ranks.into()));
    let mut could_pay = false;
    let mut places = [0; EXHAUSTIVE_LEVELS];
    // The first level is never taken, which leaves out each subset's complement.
    for mask in (2_u32..1 << levels.len()).step_by(2) {
        let mut rest = mask;
        let taken = &mut places[..mask.count_ones() as usize];
        for place in taken.iter_mut() {
            *place = levels.places[rest.trailing_zeros() as usize];
            rest &= rest - 1;
        }
        if search.scanner.subset_may_exceed(levels.content, taken, search.candidates.floor())
            && let Some(charged) = search.scanner.charged_share(charge)
        {
            search.scanner.offer(CutPosition::at(mask), charged, search.candidates);
            could_pay = true;
        }
    }
    could_pay
}

#[derive(Clone, Copy)]
struct LevelMean {
    mean: f64,
    level: usize,
}

impl LevelMean {
    fn new(search: &mut FeatureSearch, levels: &Groups, level: usize, statistic: usize) -> Self {
        let sides = search.scanner.select_group(levels, level);
        Self { mean: sides.sums(statistic)[0] / sides.weights()[0], level }
    }
}

/// Tries each prefix of the levels in order of their mean of each statistic, and of the criterion's own keys.
fn prefixes(
    search: &mut FeatureSearch,
    levels: &Groups,
    statistics: &[usize],
    charge: &Charge,
) -> Result<bool> {
    let mut means = memory::filled(LevelMean { mean: 0.0, level: 0 }, levels.len() * statistics.len())?;
    for level in 0..levels.len() {
        let sides = search.scanner.select_group(levels, level);
        let weight = sides.weights()[0];
        for (ordering, &statistic) in statistics.iter().enumerate() {
            means[ordering * levels.len() + level] =
                LevelMean { mean: sides.sums(statistic)[0] / weight, level };
        }
    }
    if search.criterion.batched().capabilities().level_keys {
        let keys = level_keys(search, levels)?;
        means.try_reserve(keys.len())?;
        means.extend(
            keys.iter().zip((0..levels.len()).cycle()).map(|(&mean, level)| LevelMean { mean, level }),
        );
    }
    // Centred targets are rounded, which must not put levels of equal means in another order.
    let is_variance = search.criterion.gain_is_sum_of_squares() && !search.criterion.has_class_sums();
    let variance = search.stats.tolerance / (TIE * search.stats.weight);
    let rounding = if is_variance { EQUAL_MEANS * variance.sqrt() } else { 0.0 };
    let content = levels.content;
    // A cut's position is the number of levels before it.
    let mut numbers = memory::collected((0..2 * levels.len() as u32).map(|level| level + 1))?;
    let (lengths, places) = numbers.split_at_mut(levels.len());
    let mut could_pay = false;
    for order in means.chunks_exact_mut(levels.len()) {
        order.sort_unstable_by(|a, b| a.mean.total_cmp(&b.mean).then(a.level.cmp(&b.level)));
        if rounding > 0.0 {
            let runs = order.chunk_by_mut(|a, b| b.mean - a.mean <= rounding);
            runs.filter(|run| run.len() > 1).for_each(|run| run.sort_unstable_by_key(|one| one.level));
        }
        places.iter_mut().zip(&*order).for_each(|(place, one)| *place = levels.places[one.level]);
        search.begin(SplitKind::Prefix(order.iter().map(|one| levels.ranks[one.level]).collect()));
        search.scanner.clear();
        could_pay |= search.scanner.scan_groups(
            &Groups { ranks: lengths, places, content },
            charge,
            search.candidates,
        );
    }
    Ok(could_pay)
}

fn level_keys(search: &mut FeatureSearch, levels: &Groups) -> Result<Vec<f64>> {
    let n_levels = levels.len();
    let mut batch = Batch {
        sums: memory::zeroed(n_levels * search.stats.sums.len())?,
        weights: memory::reserved(n_levels)?,
    };
    for level in 0..n_levels {
        let sides = search.scanner.select_group(levels, level);
        sides.write_left(&mut batch.sums[level..], n_levels);
        batch.weights.push(sides.weights()[0]);
    }
    let mut keys = search.criterion.batched().level_keys(batch)?;
    keys.truncate(MAX_ORDERINGS * n_levels);
    Ok(keys)
}
