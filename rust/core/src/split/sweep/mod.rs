//! Running sums for the left side of a cut, and the cut's score.

mod batch;
mod many_classes;
mod mean;
mod median;
mod outputs;
mod two_classes;
mod weigh;

use std::marker::PhantomData;
use std::ops::{AddAssign, Neg, SubAssign};

pub use median::MedianOrder;

use self::many_classes::ManyClasses;
use self::mean::Mean;
use self::two_classes::TwoClasses;
use self::weigh::{Unit, Weigh, Weighted, Whole};
use super::queue::Lookup;
use super::walk::scan_each_row;
use super::{Judge, Scene};
use crate::criterion::{Criterion, x_log2_x};

use crate::{Objective, Result};

/// A number in a histogram's bin.
pub trait Cell:
    bytemuck::Pod + Send + Sync + PartialEq + AddAssign + SubAssign + Neg<Output = Self> + Into<f64> + From<i8>
{
    const WHOLE: bool;

    #[inline(always)]
    fn signed<const ADD: bool>(self) -> Self {
        if ADD { self } else { -self }
    }
}

impl Cell for i32 {
    const WHOLE: bool = true;
}

impl Cell for f64 {
    const WHOLE: bool = false;
}

/// Pairs are always left, then right.
pub trait Sweep: Sync + Sized {
    type Cell: Cell;
    /// What a row adds to a bin.
    type Row: Copy;
    /// Whether a bin can stand for its rows.
    const ADDITIVE: bool = true;
    /// Whether cuts are scored later, in batches.
    const QUEUED: bool = false;

    /// The cells in one bin.
    fn width(&self) -> usize;
    fn read(&self, entry: u32) -> Self::Row;
    /// Calls `add(cell, amount)` for each cell of a bin that a row adds to.
    fn for_each_cell(row: Self::Row, add: impl FnMut(usize, Self::Cell));
    /// Adds a row to the bin at the start of `bin`, or takes it out.
    #[inline(always)]
    fn tally<const ADD: bool>(row: Self::Row, bin: &mut [Self::Cell]) {
        Self::for_each_cell(
            row,
            #[inline(always)]
            |cell, amount| bin[cell] += amount.signed::<ADD>(),
        );
    }
    /// Whether a bin holds any row.
    #[inline(always)]
    fn is_filled(bin: &[Self::Cell]) -> bool {
        bin[0] != Self::Cell::from(0)
    }

    /// Runs `work` on a copy that the compiler can keep in registers, if the sweep is small. The sweep
    /// needs a reset afterwards.
    #[inline(always)]
    fn in_registers(&mut self, work: impl FnOnce(&mut Self)) {
        work(self)
    }

    /// Moves every row to the right.
    fn reset(&mut self);
    /// Moves one row to the left.
    fn push_row(&mut self, entry: u32);
    #[inline(always)]
    fn push_rows(&mut self, entries: &[u32]) {
        entries.iter().for_each(|&entry| self.push_row(entry));
    }
    /// Moves the rows whose rank passes a test. `ranks` holds one for each entry, and is used up.
    #[inline(always)]
    fn push_where(&mut self, entries: &[u32], ranks: &mut [u32], passes: impl Fn(u32) -> bool) {
        let mut n_left = 0;
        for (index, &entry) in entries.iter().enumerate() {
            let rank = ranks[index];
            ranks[n_left] = entry;
            n_left += usize::from(passes(rank));
        }
        self.push_rows(&ranks[..n_left]);
    }
    fn push_bin(&mut self, bin: &[Self::Cell]);
    /// Writes the right side as a bin.
    fn right_bin(&self, bin: &mut [Self::Cell]);
    /// Exchanges the left side with the rows that are set aside, which are on neither side.
    fn swap_aside(&mut self);

    fn counts(&self) -> [f64; 2];
    fn weights(&self) -> [f64; 2];
    fn n_sums(&self) -> usize;
    fn sums(&self, index: usize) -> [f64; 2];
    /// What each side would predict: the second class's share, or the first output.
    #[inline(always)]
    fn answers(&self) -> [f64; 2] {
        let (sums, weights) = (self.sums(self.n_sums().min(2) - 1), self.weights());
        [sums[0] / weights[0], sums[1] / weights[1]]
    }

    /// A quick test that holds at least when the gain is above `floor`.
    fn may_beat(&self, floor: f64) -> bool;
    /// The gain times the weight of both sides. For a queued sweep, a floor that this cut justifies.
    fn gain(&self) -> f64;
    /// The criterion that scores queued cuts.
    fn criterion(&self) -> &dyn Criterion {
        unreachable!("this sweep scores its own cuts")
    }

    /// The ranks of the entries in cuts that were queued without them.
    fn ranks(&self) -> Option<Lookup<'_>> {
        None
    }

    /// Submits the cuts after each but the last of `entries`, which are in order of `rank`. The sweep
    /// needs a reset afterwards.
    #[inline(always)]
    fn scan(&mut self, entries: &[u32], rank: &impl Fn(u32) -> u32, judge: &mut Judge) {
        scan_each_row(self, entries, rank, judge);
    }
}

#[inline(always)]
fn across([a, b, c, d]: [f64; 4]) -> f64 {
    (a + c) + (b + d)
}

/// Work that is compiled once for each kind of sweep.
pub trait WithSweep {
    type Output;
    fn call<S: Sweep>(self, sweep: S) -> Result<Self::Output>;
}

#[derive(Default)]
pub struct Buffers {
    sums: Vec<f64>,
    medians: Vec<median::Sides>,
}

#[derive(Clone, Copy)]
struct Gini;

/// Holds `n log2 n` for small whole numbers, which serves where cells are whole.
#[derive(Clone, Copy)]
struct Entropy<'a, C>(&'a [f64], PhantomData<C>);

impl<C: Cell> Entropy<'_, C> {
    #[inline(always)]
    fn term(self, weight: f64) -> f64 {
        #[inline(never)]
        fn large(weight: f64) -> f64 {
            x_log2_x(weight)
        }
        if C::WHOLE {
            self.0.get(weight as u32 as usize).copied().unwrap_or_else(|| large(weight))
        } else {
            x_log2_x(weight)
        }
    }
}

/// Calls `work` with the fastest sweep that suits the node.
pub fn with_sweep<F: WithSweep>(scene: &Scene, buffers: &mut Buffers, work: F) -> Result<F::Output> {
    let space = scene.space;
    if let Objective::AbsoluteError = scene.plan.params.objective {
        work.call(median::Median::new(scene, &mut buffers.medians)?)
    } else if matches!(scene.plan.params.objective, Objective::SquaredError { l2: 0.0 })
        && space.sample.n_values > 1
    {
        work.call(batch::Batched::<false>::new(scene, &mut buffers.sums)?)
    } else if !scene.plan.direct && scene.plan.envelope.is_none() {
        work.call(batch::Batched::<true>::new(scene, &mut buffers.sums)?)
    } else if space.sample.weights.is_none() && (space.packing.has_class || space.sample.n_values > 0) {
        with_weights(scene, Unit::new(space), buffers, work)
    } else if space.packing.has_weight() {
        with_classes(scene, Whole(space.packing), buffers, work)
    } else {
        with_weights(scene, Weighted::new(space), buffers, work)
    }
}

fn with_weights<W: Weigh, F: WithSweep>(
    scene: &Scene,
    rows: W,
    buffers: &mut Buffers,
    work: F,
) -> Result<F::Output> {
    let needs_counts = scene.plan.params.min_samples_leaf > 1 || !scene.plan.charged.is_empty();
    match (scene.plan.params.objective, &scene.plan.envelope) {
        (Objective::Custom(criterion), Some(envelope)) => {
            work.call(TwoClasses::new(scene.frame, rows, two_classes::Screen { envelope, criterion }))
        }
        (Objective::SquaredError { l2 }, _) if W::UNIT || !needs_counts => {
            work.call(Mean::<_, false>::new(scene.frame, rows, l2))
        }
        (Objective::SquaredError { l2 }, _) => work.call(Mean::<_, true>::new(scene.frame, rows, l2)),
        (Objective::Poisson, _) if W::UNIT => work.call(Mean::<_, false>::poisson(scene.frame, rows)),
        (Objective::Poisson, _) => work.call(Mean::<_, true>::poisson(scene.frame, rows)),
        _ => with_classes(scene, rows, buffers, work),
    }
}

fn with_classes<W: Weigh, F: WithSweep>(
    scene: &Scene,
    rows: W,
    buffers: &mut Buffers,
    work: F,
) -> Result<F::Output> {
    let (plan, frame) = (scene.plan, scene.frame);
    let entropy = Entropy(&plan.n_log_n, PhantomData::<W::Cell>);
    match (plan.params.objective, frame.classes.len()) {
        (Objective::Gini, 2) => work.call(TwoClasses::new(frame, rows, Gini)),
        (Objective::Gini, _) => work.call(ManyClasses::new(frame, rows, Gini, &mut buffers.sums)?),
        (_, 2) => work.call(TwoClasses::new(frame, rows, entropy)),
        _ => work.call(ManyClasses::new(frame, rows, entropy, &mut buffers.sums)?),
    }
}
