//! Prediction by many small trees, with rows in the vector lanes.
//!
//! Each value is replaced once by its rank among the ensemble's thresholds of its feature. Every split of
//! every tree is then one comparison of bytes, made for all rows of a block and without any lookup.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;
use std::ops::Range;

use crate::tuning::THRESHOLDS_PER_COLUMN;
use crate::{Matrix, Result, Simd, Tree, memory};

/// The rows that are compared together.
pub const SHALLOW_ROWS: usize = 256;
/// The leaves that a byte can number.
const MAX_LEAVES: usize = 256;
/// The trees whose values are added in one pass over the sums.
const ADDED_TOGETHER: usize = 4;
/// With more splits to a tree, walking down to one leaf is faster than trying them all.
const MAX_MEAN_SPLITS: usize = 128;
/// The values that are searched for together, so that their reads overlap.
const SEARCHED_TOGETHER: usize = 8;

/// Ranks count from `i8::MIN`, because AVX2 compares only signed bytes.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct RankLanes([i8; SHALLOW_ROWS]);

fn as_byte(rank: usize) -> i8 {
    (rank as u8 ^ 0x80) as i8
}

/// A tree's leaves are numbered from left to right, and its splits come in depth-first order. Every row
/// starts at leaf 0, and so stands at a split's first leaf exactly if it reaches that split.
#[derive(Clone, Copy)]
struct Split {
    /// Among the columns of ranks.
    column: u32,
    /// Greater ranks go right.
    rank: i8,
    first_leaf: u8,
    first_right_leaf: u8,
}

/// A feature that some split tests. Each [`THRESHOLDS_PER_COLUMN`] of its thresholds have a pair of columns:
/// missing values rank lowest in the first, and highest in the second.
struct RankedFeature {
    feature: usize,
    pairs: Range<usize>,
    /// In rising order, and padded with infinity to one less than a power of two.
    thresholds: Vec<f64>,
}

struct ShallowTree {
    splits: Vec<Split>,
    /// Its place among [`ShallowTrees::values`].
    first_value: usize,
}

/// Trees with one value in a leaf, and only thresholds.
pub struct ShallowTrees {
    features: Vec<RankedFeature>,
    n_pairs: usize,
    trees: Vec<ShallowTree>,
    /// Each leaf's value times its tree's rate, and padding, so that any byte is a valid leaf of any tree.
    values: Vec<f64>,
}

impl ShallowTrees {
    /// `None` unless the trees suit this form.
    pub fn new(trees: &[&Tree], rates: &[f64]) -> Result<Option<Self>> {
        let splits = || trees.iter().flat_map(|tree| &tree.nodes).filter(|node| !node.is_leaf());
        let suits = trees.iter().all(|tree| tree.width == 1 && tree.nodes.len() < 2 * MAX_LEAVES)
            && trees.iter().map(|tree| tree.nodes.len() / 2).sum::<usize>() <= MAX_MEAN_SPLITS * trees.len()
            && splits().all(|node| !node.threshold.is_nan() && node.missing >= 0);
        if !suits {
            return Ok(None);
        }
        let mut thresholds = BTreeMap::<usize, Vec<f64>>::new();
        for node in splits() {
            memory::push(thresholds.entry(node.feature as usize).or_default(), node.threshold)?;
        }
        let mut features = memory::reserved(thresholds.len())?;
        let mut n_pairs = 0;
        for (feature, mut thresholds) in thresholds {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            let pairs = n_pairs..n_pairs + thresholds.len().div_ceil(THRESHOLDS_PER_COLUMN);
            n_pairs = pairs.end;
            thresholds.resize((thresholds.len() + 1).next_power_of_two() - 1, f64::INFINITY);
            features.push(RankedFeature { feature, pairs, thresholds });
        }
        let mut values = memory::reserved(splits().count() + trees.len() + MAX_LEAVES)?;
        let trees = memory::try_collected(
            trees.iter().zip(rates).map(|(tree, &rate)| ShallowTree::new(tree, rate, &features, &mut values)),
        )?;
        values.extend([0.0; MAX_LEAVES]);
        Ok(Some(Self { features, n_pairs, trees, values }))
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
        let mut pairs = memory::filled([RankLanes([0; SHALLOW_ROWS]); 2], self.n_pairs)?;
        let mut values = [0.0; SHALLOW_ROWS];
        for (first, out) in (first_row..).step_by(SHALLOW_ROWS).zip(out.chunks_mut(SHALLOW_ROWS * n_groups)) {
            let n_rows = out.len() / n_groups;
            for feature in &self.features {
                matrix.read_column(feature.feature, first, &mut values[..n_rows]);
                feature.rank(&values[..n_rows.next_multiple_of(SEARCHED_TOGETHER)], &mut pairs, simd);
            }
            for group in 0..n_groups {
                let sums = &mut [0.0; SHALLOW_ROWS][..n_rows];
                self.add_trees(
                    self.trees.iter().skip(group).step_by(n_groups),
                    pairs.as_flattened(),
                    sums,
                    simd,
                );
                out[group..].iter_mut().step_by(n_groups).zip(sums).for_each(|(out, sum)| *out += *sum);
            }
        }
        Ok(())
    }

    /// Each sum takes the trees in their order.
    fn add_trees<'a>(
        &self,
        mut trees: impl ExactSizeIterator<Item = &'a ShallowTree>,
        columns: &[RankLanes],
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

impl RankedFeature {
    /// A value's rank is the number of thresholds below it.
    fn rank(&self, values: &[f64], pairs: &mut [[RankLanes; 2]], simd: Simd) {
        let mut all_ranks = [0_u32; SHALLOW_ROWS];
        let groups = values.as_chunks::<SEARCHED_TOGETHER>().0.iter();
        for (values, out) in groups.zip(all_ranks.as_chunks_mut::<SEARCHED_TOGETHER>().0) {
            let mut ranks = [0; SEARCHED_TOGETHER];
            let mut step = self.thresholds.len().div_ceil(2);
            while step > 0 {
                for lane in 0..SEARCHED_TOGETHER {
                    let further = ranks[lane] + step;
                    ranks[lane] = select_unpredictable(
                        values[lane] > self.thresholds[further - 1],
                        further,
                        ranks[lane],
                    );
                }
                step /= 2;
            }
            *out = ranks.map(|rank| rank as u32);
        }
        let firsts = (0_u32..).step_by(THRESHOLDS_PER_COLUMN);
        for (first, [missing_low, missing_high]) in firsts.zip(&mut pairs[self.pairs.clone()]) {
            let lanes = missing_low.0.iter_mut().zip(&mut missing_high.0).zip(all_ranks.iter().zip(values));
            simd.vectorize(
                #[inline(always)]
                || {
                    for ((low, high), (rank, value)) in lanes {
                        *low = as_byte(rank.saturating_sub(first).min(u8::MAX.into()) as usize);
                        *high = if value.is_nan() { i8::MAX } else { *low };
                    }
                },
            );
        }
    }
}

impl ShallowTree {
    /// Appends the tree's values.
    fn new(tree: &Tree, rate: f64, features: &[RankedFeature], values: &mut Vec<f64>) -> Result<Self> {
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
            let feature = &features[features.partition_point(|other| other.feature < node.feature as usize)];
            let rank = feature.thresholds.partition_point(|&other| other < node.threshold);
            let pair = feature.pairs.start + rank / THRESHOLDS_PER_COLUMN;
            pending.extend([(right as usize, Some(splits.len())), (left as usize, None)]);
            splits.push(Split {
                column: 2 * pair as u32 + node.missing as u32,
                rank: as_byte(rank % THRESHOLDS_PER_COLUMN),
                first_leaf,
                first_right_leaf: 0,
            });
        }
        Ok(Self { splits, first_value })
    }

    #[inline(always)]
    fn leaves(&self, columns: &[RankLanes]) -> [u8; SHALLOW_ROWS] {
        let mut leaves = [0; SHALLOW_ROWS];
        for &split in &self.splits {
            let ranks = &columns[split.column as usize].0;
            for lane in 0..SHALLOW_ROWS {
                let moves = (leaves[lane] == split.first_leaf) & (ranks[lane] > split.rank);
                leaves[lane] = select_unpredictable(moves, split.first_right_leaf, leaves[lane]);
            }
        }
        leaves
    }
}
