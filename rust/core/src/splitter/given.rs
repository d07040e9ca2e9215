//! A split that the caller has chosen. The search only scores it, or finds the part that was left open.

use super::c45::with_known_groups;
use super::multiway::multiway;
use super::subsets::best_subset;
use super::thresholds::{one_threshold, thresholds_of_groups};
use super::{FeatureSearch, GainRange, MissingRule, NodeContext, Outcome, SplitBuffers, Splitter};
use crate::data::Column;
use crate::histogram::Groups;
use crate::scan::{CutPosition, SplitKind};
use crate::tree::Node;
use crate::{Algorithm, Result, memory};

/// Where a [`GivenSplit`] cuts its feature.
#[derive(Clone)]
pub enum GivenCut {
    /// Wherever it gains most, within the limits on leaves. Many levels pay no charge.
    Best,
    /// At a number.
    Threshold {
        /// Values up to this go left.
        value: f64,
        /// `None` sends missing values to the side where they gain more.
        missing_left: Option<bool>,
    },
    /// Between two sets of levels.
    Levels {
        /// The codes that go left, in rising order.
        left: Vec<u32>,
        /// The side of missing values and of levels that training lacks.
        missing_left: bool,
    },
}

/// A split that a node makes whatever it gains, and whatever the limits on growth say.
#[derive(Clone)]
pub struct GivenSplit {
    /// The feature.
    pub feature: u32,
    /// Its cut.
    pub cut: GivenCut,
    /// The child that makes the next given split. The others stay leaves. `None` grows them all.
    pub branch: Option<usize>,
}

impl GivenSplit {
    fn offer(&self, search: &mut FeatureSearch, groups: &Groups, is_multiway: bool) -> Result<()> {
        match &self.cut {
            GivenCut::Best if !search.column.is_categorical() => drop(thresholds_of_groups(search, groups)),
            GivenCut::Best if is_multiway => multiway(search, groups, 0.0)?,
            GivenCut::Best => drop(best_subset(search, groups, 0.0)?),
            &GivenCut::Threshold { value, missing_left } => {
                let sides = [false, true].into_iter().filter(|&side| missing_left != Some(!side));
                sides.for_each(|missing_left| one_threshold(search, groups, value, missing_left));
            }
            GivenCut::Levels { left, missing_left } => {
                offer_levels(search, groups, ranks_of(search.column, left, *missing_left)?);
            }
        }
        Ok(())
    }
}

impl Splitter for GivenSplit {
    fn search_feature(
        &self,
        search: &mut FeatureSearch,
        node: &NodeContext,
        buffers: &mut SplitBuffers,
    ) -> Result<Outcome> {
        let constraints = search.candidates.constraints();
        if !matches!(self.cut, GivenCut::Best) {
            constraints.min_count = 1.0;
            constraints.min_weight = 0.0;
        }
        if self.branch.is_some() {
            // The tree has this split already.
            constraints.direction = 0.0;
        }
        let is_multiway = node.plan.params.algorithm != Algorithm::Cart;
        let offer =
            &mut |search: &mut FeatureSearch, groups: &Groups| self.offer(search, groups, is_multiway);
        if node.plan.missing == MissingRule::Spread {
            return with_known_groups(search, node, buffers, offer);
        }
        buffers
            .order
            .with_groups(node, search.task, &mut |groups| offer(search, groups).map(|()| Outcome::Searched))
    }

    fn gains_enough(&self, _: GainRange, _: &Node) -> bool {
        true
    }
}

/// The ranks of these codes, and that of missing values if asked for.
fn ranks_of(column: &Column, codes: &[u32], with_missing: bool) -> Result<Vec<u32>> {
    let is_listed = |&rank: &u32| {
        if Some(rank) == column.missing {
            with_missing
        } else {
            codes.binary_search(&(column.range(rank)[0] as u32)).is_ok()
        }
    };
    let mut ranks = memory::collected(0..column.n_ranks as u32)?;
    ranks.retain(is_listed);
    Ok(ranks)
}

fn offer_levels(search: &mut FeatureSearch, levels: &Groups, left: Vec<u32>) {
    search.scanner.clear();
    for level in (0..levels.len()).filter(|&level| left.binary_search(&levels.ranks[level]).is_ok()) {
        search.scanner.add_groups(&levels.slice(level..level + 1));
    }
    search.begin(SplitKind::Listed(left.into()));
    search.scanner.offer(CutPosition::default(), 0.0, search.candidates);
}
