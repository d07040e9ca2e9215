//! Routes sparse rows as sets. At a split, all the rows that have no value take the branch of zero
//! together, and only the others are looked up.

use std::ops::Range;

use super::nodes::{BLOCK, RowBlock};
use crate::data::SparseRows;
use crate::{Result, Tree, memory};

/// A bit for each row of a block.
type RowSet = [u64; BLOCK / 64];

/// For each block of rows and each feature, the rows that have a value. Beyond a number of features that
/// grows with the work, several share one set.
#[derive(Default)]
pub struct SparseBlocks {
    sets: Vec<RowSet>,
    sets_per_block: usize,
    first_row: usize,
}

#[inline(always)]
fn for_each_member(set: RowSet, mut visit: impl FnMut(usize)) {
    for (index, mut word) in set.into_iter().enumerate() {
        while word != 0 {
            visit(64 * index + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

impl SparseBlocks {
    pub fn new(matrix: &SparseRows, rows: Range<usize>, n_features: usize, n_trees: usize) -> Result<Self> {
        let sets_per_block = n_features.min(4096 * n_trees.min(8)).min(128 * rows.len()).next_power_of_two();
        let mut sets: Vec<RowSet> = memory::zeroed(sets_per_block * rows.len().div_ceil(BLOCK))?;
        for (index, row) in rows.clone().enumerate() {
            let sets = &mut sets[index / BLOCK * sets_per_block..][..sets_per_block];
            for &feature in matrix.row(row).0 {
                sets[feature as usize & (sets_per_block - 1)][index % BLOCK / 64] |= 1 << (index % 64);
            }
        }
        Ok(Self { sets, sets_per_block, first_row: rows.start })
    }

    /// Lists each row of one block with its leaf, or with the first node that is not a plain two-way split.
    /// Returns whether all are at leaves.
    pub fn route(
        &self,
        tree: &Tree,
        matrix: &SparseRows,
        rows: Range<usize>,
        stopped: &mut RowBlock,
    ) -> Result<bool> {
        let sets =
            &self.sets[(rows.start - self.first_row) / BLOCK * self.sets_per_block..][..self.sets_per_block];
        let mut all = RowSet::default();
        (0..rows.len()).for_each(|row| all[row / 64] |= 1 << (row % 64));
        stopped.rows.iter_mut().zip(0..).for_each(|(row, index)| *row = index);
        // The sets are disjoint, so there are no more of them than rows.
        let mut pending = memory::reserved(BLOCK)?;
        pending.push((0, all));
        let mut is_complete = true;
        while let Some((mut id, mut set)) = pending.pop() {
            while let node = &tree.nodes[id]
                && let [left, right] = *tree.children_of(id)
                && node.missing >= 0
                && (node.unlisted >= 0 || !node.threshold.is_nan())
            {
                let feature = node.feature as usize;
                let of_zero = tree.branch(node, 0.0);
                let valued = sets[feature & (self.sets_per_block - 1)];
                let valued: RowSet = std::array::from_fn(|word| set[word] & valued[word]);
                let [usual, other] = if of_zero == 0 { [left, right] } else { [right, left] };
                id = usual as usize;
                if valued == RowSet::default() {
                    continue;
                }
                let mut leaving = RowSet::default();
                for_each_member(valued, |row| {
                    let leaves = tree.branch(node, matrix.get(rows.start + row, feature)) != of_zero;
                    leaving[row / 64] |= u64::from(leaves) << (row % 64);
                });
                if leaving == set {
                    id = other as usize;
                } else if leaving != RowSet::default() {
                    set = std::array::from_fn(|word| set[word] & !leaving[word]);
                    pending.push((other as usize, leaving));
                }
            }
            is_complete &= tree.nodes[id].is_leaf();
            for_each_member(set, |row| stopped.places[row] = id as u32);
        }
        Ok(is_complete)
    }
}
