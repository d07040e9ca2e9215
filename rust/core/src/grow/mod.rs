//! The one grower behind CART, ID3, C4.5, forests and boosting.

mod best_first;
mod children;
mod depth_first;
mod distributed;
mod feature_draw;
mod given;
mod grower;
mod interactions;
mod lookahead;
mod monotonic;
mod node_histogram;
mod partition;
mod preset;
mod searcher;
mod selection;
mod small_subtree;
mod split;
mod spread;
mod stopping;
mod summary;
#[cfg(test)]
mod tests;
mod units;

use std::borrow::Cow;

pub use distributed::{BinnedNode, BinnedSplit, RowNodes, count_bins, count_moments, split_bins};
pub use interactions::Interactions;
pub(crate) use preset::Preset;
pub use selection::{SplitSelector, SplitView};
pub use split::Split;
pub use stopping::{NodeView, StoppingRule};

use self::grower::Grower;
use self::units::Units;
use crate::error::ensure;
use crate::plan::{Plan, TrainingSet};
use crate::scan::KeptCandidates;
use crate::splitter::MissingRule;
use crate::workspace::{EntryFormat, Presorted, Workspace};
use crate::{Dataset, Params, Result, Runtime, Targets, Tree, memory};

/// Grows a tree on all rows, or on the given ones. Nothing is pruned.
pub fn grow(
    data: &Dataset,
    targets: &Targets,
    rows: Option<&[u32]>,
    params: &Params,
    runtime: &Runtime,
) -> Result<Tree> {
    Job { rows, ..Job::new(data, targets, params, runtime) }.run(|grower, space| Ok(grower.grow(space)?.tree))
}

/// A tree, and its rows in the depth-first order of their leaves if those were asked for.
pub(crate) struct Grown {
    pub tree: Tree,
    pub rows: Vec<u32>,
}

/// [`grow`] that lists the rows. Each must reach one leaf.
pub(crate) fn grow_listing_rows(
    data: &Dataset,
    targets: &Targets,
    rows: &[u32],
    params: &Params,
    runtime: &Runtime,
) -> Result<Grown> {
    Job { rows: Some(rows), ..Job::new(data, targets, params, runtime) }.run(|mut grower, space| {
        grower.lists_rows = true;
        grower.grow(space)
    })
}

/// [`grow`] on all rows, saving memory by using up the data set's sorted orders. Any later tree
/// sorts in each node instead.
pub fn grow_once(data: &mut Dataset, targets: &Targets, params: &Params, runtime: &Runtime) -> Result<Tree> {
    let orders = Cow::Owned(memory::collected(data.orders.iter_mut().map(std::mem::take))?);
    Job { orders, ..Job::new(data, targets, params, runtime) }
        .run(|grower, space| Ok(grower.grow(space)?.tree))
}

/// Each feature's best split of the root, or every split that is tried there.
pub fn list_splits(
    data: &Dataset,
    targets: &Targets,
    params: &Params,
    every_cut: bool,
    runtime: &Runtime,
) -> Result<Vec<Split>> {
    let keep = Some(if every_cut { KeptCandidates::EveryCut } else { KeptCandidates::BestOfEachFeature });
    Job { keep, ..Job::new(data, targets, params, runtime) }.run(|grower, space| grower.list_splits(space))
}

struct Job<'a> {
    data: &'a Dataset,
    orders: Cow<'a, [Vec<u32>]>,
    targets: &'a Targets,
    rows: Option<&'a [u32]>,
    params: &'a Params<'a>,
    keep: Option<KeptCandidates>,
    runtime: &'a Runtime<'a>,
}

impl<'a> Job<'a> {
    fn new(
        data: &'a Dataset,
        targets: &'a Targets,
        params: &'a Params<'a>,
        runtime: &'a Runtime<'a>,
    ) -> Self {
        Self { data, orders: Cow::Borrowed(&data.orders), targets, rows: None, params, keep: None, runtime }
    }

    /// Checks the input, and hands `work` a grower and the workspace of the root.
    fn run<T: Send>(
        self,
        work: impl for<'b> FnOnce(Grower<'b>, Workspace<'b>) -> Result<T> + Send,
    ) -> Result<T> {
        let rows = self.checked_rows()?;
        let Self { data, orders, targets, params, keep, runtime, .. } = self;
        let (targets, units) = Units::normalize(targets, params.objective.node_values())?;
        let params =
            &Params { objective: params.objective.in_unit_of_weight(units.weight), ..params.clone() };
        let plan = Plan::new(
            data,
            TrainingSet { orders: &orders, targets: &targets, rows: &rows },
            params,
            keep,
            runtime,
        )?;
        let cells = data.cells().saturating_mul(4 * params.lookahead.n_candidates.clamp(1, 1000));
        runtime.run(if params.is_serial() { 0 } else { cells }, || {
            let packs_weights = plan.children_inherit() && plan.missing != MissingRule::Spread;
            let format = EntryFormat::new(data.n_rows, &targets, packs_weights);
            let space = Workspace::new(
                data,
                targets,
                rows,
                format,
                Presorted { features: &plan.presorted, orders },
                plan.shares_nonzeros(),
                runtime,
            )?;
            work(Grower::new(&plan, units)?, space)
        })
    }

    /// The rows that have weight, in rising order.
    fn checked_rows(&self) -> Result<Vec<u32>> {
        let n_rows = self.data.n_rows;
        self.targets.check(n_rows)?;
        self.params.check(self.targets, self.data.n_features())?;
        let mut rows = self.rows.map_or_else(|| memory::collected(0..n_rows as u32), memory::copied)?;
        let are_rising = |rows: &[u32]| rows.windows(2).fold(true, |all, pair| all & (pair[0] < pair[1]));
        let are_distinct = are_rising(&rows) || {
            rows.sort_unstable();
            are_rising(&rows)
        };
        let are_valid = are_distinct && rows.last().is_none_or(|&last| (last as usize) < n_rows);
        ensure!(are_valid, "rows must be distinct and below {n_rows}");
        if let Some(weights) = &self.targets.weights {
            // A bootstrap leaves out rows at random, so a branch would be mispredicted.
            let mut n_kept = 0;
            for place in 0..rows.len() {
                rows[n_kept] = rows[place];
                n_kept += usize::from(weights[rows[place] as usize] > 0.0);
            }
            rows.truncate(n_kept);
        }
        ensure!(!rows.is_empty(), "there are no rows to grow a tree on");
        Ok(rows)
    }
}
