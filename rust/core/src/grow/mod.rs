//! The one grower behind CART, ID3, C4.5, forests and boosting.

mod children;
mod counted;
mod divide;
mod finish;
mod grower;
mod rule;
mod search;
mod spread;
mod stopping;
mod summary;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use counted::{count_bins, count_moments, split_bins};
pub use rule::Split;
pub use stopping::{NodeView, StoppingRule};

use self::finish::Units;
use self::grower::Grower;
use crate::error::ensure;
use crate::split::{Plan, Workspace};
use crate::{Dataset, Params, Result, Runtime, Sample, Tree, memory};

/// Grows a tree on all rows, or on the given ones. Nothing is pruned.
pub fn grow(
    data: &Dataset,
    sample: &Sample,
    rows: Option<&[u32]>,
    params: &Params,
    runtime: &Runtime,
) -> Result<Tree> {
    let job = Job { data, orders: Cow::Borrowed(&data.orders), sample, rows, params, runtime };
    job.run(|plan, units, space| Ok(Grower::new(plan, units)?.grow(space)?.0))
}

/// [`grow`], and the rows in the depth-first order of their leaves. It is not for C4.5.
pub(crate) fn grow_ordered(
    data: &Dataset,
    sample: &Sample,
    rows: &[u32],
    params: &Params,
    runtime: &Runtime,
) -> Result<(Tree, Vec<u32>)> {
    let job = Job { data, orders: Cow::Borrowed(&data.orders), sample, rows: Some(rows), params, runtime };
    job.run(|plan, units, space| {
        plan.keeps_order = true;
        Grower::new(plan, units)?.grow(space)
    })
}

/// [`grow`] on all rows, saving memory by using up the data set's sorted orders. Any later tree
/// sorts in each node instead.
pub fn grow_once(data: &mut Dataset, sample: &Sample, params: &Params, runtime: &Runtime) -> Result<Tree> {
    let orders = Cow::Owned(memory::collected(data.orders.iter_mut().map(std::mem::take))?);
    let job = Job { data, orders, sample, rows: None, params, runtime };
    job.run(|plan, units, space| Ok(Grower::new(plan, units)?.grow(space)?.0))
}

/// Each feature's best split of the root, or every split that is tried there.
pub fn list_splits(
    data: &Dataset,
    sample: &Sample,
    params: &Params,
    every_cut: bool,
    runtime: &Runtime,
) -> Result<Vec<Split>> {
    let job = Job { data, orders: Cow::Borrowed(&data.orders), sample, rows: None, params, runtime };
    job.run(|plan, units, space| {
        plan.list_splits(every_cut);
        Grower::new(plan, units)?.list_splits(space)
    })
}

struct Job<'a> {
    data: &'a Dataset,
    orders: Cow<'a, [Vec<u32>]>,
    sample: &'a Sample,
    rows: Option<&'a [u32]>,
    params: &'a Params<'a>,
    runtime: &'a Runtime<'a>,
}

impl<'a> Job<'a> {
    fn run<T: Send>(
        self,
        work: impl for<'b> FnOnce(&mut Plan<'b>, Units, Workspace<'b>) -> Result<T> + Send,
    ) -> Result<T> {
        let Self { data, orders, sample, rows, params, runtime } = self;
        sample.check(data.n_rows)?;
        params.check(sample, data.n_features())?;
        let mut rows = rows.map_or_else(|| memory::collected(0..data.n_rows as u32), memory::copied)?;
        rows.sort_unstable();
        let valid =
            rows.is_sorted_by(|a, b| a < b) && rows.last().is_none_or(|&last| (last as usize) < data.n_rows);
        ensure!(valid, "rows must be distinct and below {}", data.n_rows);
        if let Some(weights) = &sample.weights {
            rows.retain(|&row| weights[row as usize] > 0.0);
        }
        ensure!(!rows.is_empty(), "there are no rows to grow a tree on");
        let (sample, units) = Units::normalize(sample, params.objective)?;
        let params = &Params { objective: units.scaled(params.objective), ..params.clone() };
        let mut plan = Plan::new(data, &orders, &sample, &rows, params, runtime)?;
        runtime.run(if params.is_serial() { 0 } else { 4 * data.cells() }, || {
            let space = Workspace::new(&plan, orders, sample, rows)?;
            work(&mut plan, units, space)
        })
    }
}
