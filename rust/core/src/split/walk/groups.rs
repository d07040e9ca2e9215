//! A node's rows, grouped by their rank in one feature.

use crate::split::sweep::Sweep;

pub trait Groups<S: Sweep> {
    /// The ranks that occur, in order.
    fn ranks(&self) -> &[u32];
    /// Moves one group to the left.
    fn push(&self, group: usize, sweep: &mut S);
}

/// Groups given as bins of a histogram, indexed by rank or else by group.
pub struct BinGroups<'a, C, const BY_RANK: bool> {
    pub ranks: &'a [u32],
    pub cells: &'a [C],
}

impl<S: Sweep, const BY_RANK: bool> Groups<S> for BinGroups<'_, S::Cell, BY_RANK> {
    #[inline(always)]
    fn ranks(&self) -> &[u32] {
        self.ranks
    }

    #[inline(always)]
    fn push(&self, group: usize, sweep: &mut S) {
        let bin = if BY_RANK { self.ranks[group] as usize } else { group };
        sweep.push_bin(&self.cells[bin * sweep.width()..][..sweep.width()]);
    }
}

/// Groups given as stretches of sorted entries.
pub struct RowGroups<'a> {
    entries: &'a [u32],
    ranks: Vec<u32>,
    starts: Vec<u32>,
}

impl<'a> RowGroups<'a> {
    pub fn new(entries: &'a [u32], rank: impl Fn(u32) -> u32) -> crate::Result<Self> {
        let mut ranks = crate::memory::collected(entries.iter().map(|&entry| rank(entry)))?;
        let mut starts = crate::memory::reserved(entries.len() + 1)?;
        starts.extend(
            (0..ranks.len() as u32).filter(|&at| at == 0 || ranks[at as usize - 1] != ranks[at as usize]),
        );
        starts.push(ranks.len() as u32);
        ranks.dedup();
        Ok(Self { entries, ranks, starts })
    }
}

impl<S: Sweep> Groups<S> for RowGroups<'_> {
    fn ranks(&self) -> &[u32] {
        &self.ranks
    }

    #[inline(always)]
    fn push(&self, group: usize, sweep: &mut S) {
        sweep.push_rows(&self.entries[self.starts[group] as usize..self.starts[group + 1] as usize]);
    }
}
