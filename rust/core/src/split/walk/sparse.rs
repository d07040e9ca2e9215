//! One sparse feature as bins, in time that follows its non-zeros.

use super::groups::BinGroups;
use crate::data::NonZero;
use crate::split::sweep::Sweep;
use crate::{Result, memory};

/// Groups a feature's non-zeros by rank; the node's other rows form the group of rank `zero`.
#[inline(always)]
pub fn sparse_bins<'a, S: Sweep>(
    sweep: &mut S,
    (run, zero): (&[NonZero], u32),
    ranks: &'a mut Vec<u32>,
    cells: &'a mut Vec<u64>,
) -> Result<BinGroups<'a, S::Cell, false>> {
    let width = sweep.width();
    let n_bins = 1 + run.chunk_by(|a, b| a.rank == b.rank).count();
    let cells: &mut [S::Cell] = bytemuck::cast_slice_mut(memory::at_least(cells, n_bins * width)?);
    let (ranks, cells) = (memory::at_least(ranks, n_bins)?, &mut cells[..n_bins * width]);
    cells.fill(0.into());
    sweep.reset();
    run.iter().for_each(|cell| sweep.push_row(cell.entry));
    let mut zero = (sweep.counts()[1] > 0.0).then_some(zero);
    let mut n_groups = 0;
    let mut next_bin = |rank: u32| {
        ranks[n_groups] = rank;
        n_groups += 1;
        (n_groups - 1) * width..n_groups * width
    };
    for group in run.chunk_by(|a, b| a.rank == b.rank) {
        if let Some(zero) = zero.take_if(|zero| *zero < group[0].rank) {
            sweep.right_bin(&mut cells[next_bin(zero)]);
        }
        let bin = &mut cells[next_bin(group[0].rank)];
        group.iter().for_each(|cell| S::tally::<true>(sweep.read(cell.entry), bin));
    }
    if let Some(zero) = zero {
        sweep.right_bin(&mut cells[next_bin(zero)]);
    }
    Ok(BinGroups { ranks: &ranks[..n_groups], cells })
}
