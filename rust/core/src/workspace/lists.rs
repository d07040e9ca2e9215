//! Makes a workspace's sorted lists and non-zeros.

use std::borrow::Cow;

use super::entries::{EntryFormat, EntryTable};
use crate::data::radix::{self, Sorter};
use crate::data::{NonZero, Ranks};
use crate::simd::{SLACK, staged};
use crate::{Dataset, Result, Runtime, memory};

/// In a renumbering, a row that is left out.
pub const ABSENT: u32 = u32::MAX;

/// The features that a workspace keeps sorted.
pub struct Presorted<'a> {
    pub features: &'a [u32],
    /// [`Dataset::orders`]. Owned orders become the lists, which saves their memory.
    pub orders: Cow<'a, [Vec<u32>]>,
}

impl Presorted<'_> {
    pub(super) fn into_lists(
        mut self,
        data: &Dataset,
        entries: &[u32],
        entry_of: &[u32],
        format: EntryFormat,
        runtime: &Runtime,
    ) -> Result<Vec<Vec<u32>>> {
        let has_every_row = entries.len() == data.n_rows;
        let needs_table = has_every_row && format.has_class && !self.features.is_empty();
        let table = needs_table.then(|| EntryTable::new(format, entries)).transpose()?;
        let take = |&feature: &u32| match &mut self.orders {
            Cow::Owned(orders) if has_every_row => {
                (feature as usize, std::mem::take(&mut orders[feature as usize]))
            }
            _ => (feature as usize, Vec::new()),
        };
        let taken = memory::collected(self.features.iter().map(take))?;
        runtime.map(taken, |sorter: &mut Sorter, (feature, mut order): (usize, Vec<u32>)| {
            if !order.is_empty() {
                if let Some(table) = &table {
                    runtime.simd.vectorize(
                        #[inline(always)]
                        || table.look_up(&mut order),
                    );
                }
                order.extend([0; SLACK]);
                Ok(order)
            } else if self.orders[feature].is_empty() {
                sorted_list(entries, format, &data.ranks[feature], sorter)
            } else {
                renumbered(&self.orders[feature], entries.len(), |row| entry_of[row as usize])
            }
        })
    }
}

/// For each row of the data set its entry, or [`ABSENT`].
pub fn entries_by_row(entries: &[u32], format: EntryFormat, n_rows: usize) -> Result<Cow<'_, [u32]>> {
    if entries.len() == n_rows {
        return Ok(Cow::Borrowed(entries));
    }
    let mut table = memory::filled(ABSENT, n_rows)?;
    entries.iter().for_each(|&entry| table[format.row(entry)] = entry);
    Ok(Cow::Owned(table))
}

/// Entries in order of rank, with slack after them.
pub fn sorted_list(
    entries: &[u32],
    format: EntryFormat,
    ranks: &Ranks,
    sorter: &mut Sorter,
) -> Result<Vec<u32>> {
    let keyed = entries.iter().map(|&entry| radix::pack(ranks.get(format.row(entry)), entry));
    let mut list = memory::reserved(entries.len() + SLACK)?;
    list.extend(sorter.sort(keyed)?.iter().map(|&item| radix::payload(item)));
    list.extend([0; SLACK]);
    Ok(list)
}

/// The `len` entries of a list that are not [`ABSENT`] under a new numbering, with slack after them.
#[inline(always)]
pub fn renumbered(list: &[u32], len: usize, entry_of: impl Fn(u32) -> u32) -> Result<Vec<u32>> {
    let mut out = memory::reserved(len + SLACK)?;
    if len == list.len() {
        out.extend(list.iter().map(|&entry| entry_of(entry)));
        out.extend([0; SLACK]);
        return Ok(out);
    }
    out.resize(len + SLACK, 0);
    let mut n_kept = 0;
    staged(list, entry_of, |entry| {
        out[n_kept] = entry;
        n_kept += usize::from(entry != ABSENT);
    });
    Ok(out)
}

pub fn renumbered_nonzeros(cells: &[NonZero], entry_of: impl Fn(u32) -> u32) -> Result<Vec<NonZero>> {
    let mut cells =
        memory::collected(cells.iter().map(|cell| NonZero { entry: entry_of(cell.entry), ..*cell }))?;
    cells.retain(|cell| cell.entry != ABSENT);
    Ok(cells)
}
