//! Prediction by many small trees, with rows in the vector lanes.
//!
//! Each value is replaced once by bytes: its rank among the ensemble's thresholds of its feature, or its side in
//! each set of levels. Every split is then one comparison, made for all rows of a block and without any lookup.

mod columns;

use std::hint::select_unpredictable;

use self::columns::{ByteColumn, ByteTest, Columns};
use crate::tree::Node;
use crate::{Matrix, Result, Simd, Tree, memory};

/// The rows that are compared together.
pub const SHALLOW_ROWS: usize = 256;
/// The leaves that a byte can number.
const MAX_LEAVES: usize = 256;
/// The trees whose values are added in one pass over the sums.
const ADDED_TOGETHER: usize = 4;
/// With more splits to a tree, walking down to one leaf is faster than trying them all.
const MAX_MEAN_SPLITS: usize = 128;

/// A tree's leaves are numbered from left to right, and its splits come in depth-first order. Every row
/// starts at leaf 0, and so stands at a split's first leaf exactly if it reaches that split.
#[derive(Clone, Copy)]
struct Split {
    test: ByteTest,
    first_leaf: u8,
    first_right_leaf: u8,
}

struct ShallowTree {
    splits: Vec<Split>,
    /// Its place among [`ShallowTrees::values`].
    first_value: usize,
}

/// Trees with one value in a leaf, and two-way splits that send every value one way.
pub struct ShallowTrees {
    columns: Columns,
    trees: Vec<ShallowTree>,
    /// Each leaf's value times its tree's rate, and padding, so that any byte is a valid leaf of any tree.
    values: Vec<f64>,
}

impl ShallowTrees {
    /// `None` unless the trees suit this form.
    pub fn new(trees: &[&Tree], rates: &[f64]) -> Result<Option<Self>> {
        let splits = || trees.iter().flat_map(|tree| &tree.nodes).filter(|node| !node.is_leaf());
        let sends_one_way = |node: &Node| {
            node.n_children == 2 && node.missing >= 0 && (node.unlisted >= 0 || !node.threshold.is_nan())
        };
        let suits = trees.iter().all(|tree| tree.width == 1 && tree.nodes.len() < 2 * MAX_LEAVES)
            && trees.iter().map(|tree| tree.nodes.len() / 2).sum::<usize>() <= MAX_MEAN_SPLITS * trees.len()
            && splits().all(sends_one_way);
        if !suits {
            return Ok(None);
        }
        let Some(mut columns) = Columns::new(trees)? else { return Ok(None) };
        let mut values = memory::reserved(splits().count() + trees.len() + MAX_LEAVES)?;
        let trees = memory::try_collected(
            trees
                .iter()
                .zip(rates)
                .map(|(tree, &rate)| ShallowTree::new(tree, rate, &mut columns, &mut values)),
        )?;
        values.extend([0.0; MAX_LEAVES]);
        Ok(Some(Self { columns, trees, values }))
    }

    /// Adds tree `i` to sum `i % n_groups` of each dense row from `first_row` on. `out` holds their sums.
    pub fn add_to(
        &self,
        matrix: Matrix,
        first_row: usize,
        n_groups: usize,
        out: &mut [f64],
        simd: Simd,
    ) -> Result<()> {
        let mut columns = memory::filled(ByteColumn([0; SHALLOW_ROWS]), self.columns.len)?;
        for (first, out) in (first_row..).step_by(SHALLOW_ROWS).zip(out.chunks_mut(SHALLOW_ROWS * n_groups)) {
            let n_rows = out.len() / n_groups;
            self.columns.fill(matrix, first..first + n_rows, &mut columns, simd);
            for group in 0..n_groups {
                let sums = &mut [0.0; SHALLOW_ROWS][..n_rows];
                self.add_trees(self.trees.iter().skip(group).step_by(n_groups), &columns, sums, simd);
                out[group..].iter_mut().step_by(n_groups).zip(sums).for_each(|(out, sum)| *out += *sum);
            }
        }
        Ok(())
    }

    /// Each sum takes the trees in their order.
    fn add_trees<'a>(
        &self,
        mut trees: impl ExactSizeIterator<Item = &'a ShallowTree>,
        columns: &[ByteColumn],
        sums: &mut [f64],
        simd: Simd,
    ) {
        let mut leaves = [[0; SHALLOW_ROWS]; ADDED_TOGETHER];
        while trees.len() > 0 {
            // Past the last tree, the padding adds zeros.
            let mut first_values = [self.values.len() - MAX_LEAVES; ADDED_TOGETHER];
            for ((first_value, leaves), tree) in first_values.iter_mut().zip(&mut leaves).zip(&mut trees) {
                *first_value = tree.first_value;
                simd.vectorize_widest(
                    #[inline(always)]
                    || *leaves = tree.leaves(columns),
                );
            }
            let values = first_values.map(|first| &self.values[first..][..MAX_LEAVES]);
            for (sum, row) in sums.iter_mut().zip(0..SHALLOW_ROWS) {
                *sum = (0..ADDED_TOGETHER)
                    .fold(*sum, |sum, tree| sum + values[tree][usize::from(leaves[tree][row])]);
            }
        }
    }
}

impl ShallowTree {
    /// Appends the tree's values.
    fn new(tree: &Tree, rate: f64, columns: &mut Columns, values: &mut Vec<f64>) -> Result<Self> {
        let mut splits: Vec<Split> = memory::reserved(tree.nodes.len() / 2)?;
        let first_value = values.len();
        // Each node, with the split whose right child it is.
        let mut pending = vec![(0, None::<usize>)];
        while let Some((id, parent)) = pending.pop() {
            let (node, first_leaf) = (&tree.nodes[id], (values.len() - first_value) as u8);
            if let Some(parent) = parent {
                splits[parent].first_right_leaf = first_leaf;
            }
            let [left, right] = *tree.children_of(id) else {
                values.push(rate * tree.values[id]);
                continue;
            };
            pending.extend([(right as usize, Some(splits.len())), (left as usize, None)]);
            splits.push(Split { test: columns.add_test(tree, node), first_leaf, first_right_leaf: 0 });
        }
        Ok(Self { splits, first_value })
    }

    #[inline(always)]
    fn leaves(&self, columns: &[ByteColumn]) -> [u8; SHALLOW_ROWS] {
        let mut leaves = [0; SHALLOW_ROWS];
        for &split in &self.splits {
            let ByteTest { column, mask, limit } = split.test;
            let bytes = &columns[column as usize].0;
            for lane in 0..SHALLOW_ROWS {
                let moves = (leaves[lane] == split.first_leaf) & (bytes[lane] & mask > limit);
                leaves[lane] = select_unpredictable(moves, split.first_right_leaf, leaves[lane]);
            }
        }
        leaves
    }
}
