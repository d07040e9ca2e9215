//! Prediction by many small trees, with rows in the vector lanes.
//!
//! Each value is replaced once by its rank among the ensemble's thresholds of its feature. Every split of
//! every tree is then one comparison of small integers, made for all rows of a block and without any lookup.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use crate::{Matrix, Result, Simd, Tree, memory};

/// The rows that are compared together.
pub const SHALLOW_ROWS: usize = 128;
/// With more splits to a tree, walking down to one leaf is faster than trying them all.
const MAX_MEAN_SPLITS: usize = 128;
/// The values that are searched for together, so that their reads overlap.
const SEARCHED_TOGETHER: usize = 8;

type RankLanes = [i16; SHALLOW_ROWS];

/// A tree's leaves are numbered from left to right, and its splits come in depth-first order. Every row
/// starts at leaf 0, and so stands at a split's first leaf exactly if it reaches that split.
#[derive(Clone, Copy)]
struct Split {
    /// Among the columns of ranks.
    column: u32,
    /// Greater ranks go right.
    rank: i16,
    first_leaf: i16,
    first_right_leaf: i16,
}

/// A feature that some split tests.
struct RankedFeature {
    feature: usize,
    /// In rising order, and padded with infinity to one less than a power of two.
    thresholds: Vec<f64>,
}

struct ShallowTree {
    splits: Vec<Split>,
    /// Each leaf's value times the tree's rate.
    values: Vec<f64>,
}

/// Trees with one value in a leaf, and only thresholds. Feature `f` has column `2f`, in which missing
/// values rank lowest, and column `2f + 1`, in which they rank highest.
pub struct ShallowTrees {
    features: Vec<RankedFeature>,
    trees: Vec<ShallowTree>,
}

impl ShallowTrees {
    /// `None` unless the trees suit this form.
    pub fn new(trees: &[&Tree], rates: &[f64]) -> Result<Option<Self>> {
        let splits = || trees.iter().flat_map(|tree| &tree.nodes).filter(|node| !node.is_leaf());
        let suits = trees.iter().all(|tree| tree.width == 1 && tree.nodes.len() <= i16::MAX as usize)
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
        for (feature, mut thresholds) in thresholds {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            if thresholds.len() >= i16::MAX as usize / 2 {
                return Ok(None);
            }
            thresholds.resize((thresholds.len() + 1).next_power_of_two() - 1, f64::INFINITY);
            features.push(RankedFeature { feature, thresholds });
        }
        let trees = memory::try_collected(
            trees.iter().zip(rates).map(|(tree, &rate)| ShallowTree::new(tree, rate, &features)),
        )?;
        Ok(Some(Self { features, trees }))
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
        let mut columns: Vec<RankLanes> = memory::filled([0; SHALLOW_ROWS], 2 * self.features.len())?;
        let mut sums = memory::filled([0.0; SHALLOW_ROWS], n_groups)?;
        let mut values = [0.0; SHALLOW_ROWS];
        for (first, out) in (first_row..).step_by(SHALLOW_ROWS).zip(out.chunks_mut(SHALLOW_ROWS * n_groups)) {
            let n_rows = out.len() / n_groups;
            for (feature, pair) in self.features.iter().zip(columns.as_chunks_mut().0) {
                matrix.read_column(feature.feature, first, &mut values[..n_rows]);
                feature.rank(&values, pair);
            }
            sums.fill([0.0; SHALLOW_ROWS]);
            for (index, tree) in self.trees.iter().enumerate() {
                let leaves = simd.vectorize_widest(
                    #[inline(always)]
                    || tree.leaves(&columns),
                );
                sums[index % n_groups]
                    .iter_mut()
                    .zip(leaves)
                    .for_each(|(sum, leaf)| *sum += tree.values[leaf as u16 as usize]);
            }
            for (row, out) in out.chunks_exact_mut(n_groups).enumerate() {
                out.iter_mut().zip(&sums).for_each(|(out, sums)| *out += sums[row]);
            }
        }
        Ok(())
    }
}

impl RankedFeature {
    /// A value's rank is the number of thresholds below it.
    fn rank(&self, values: &[f64; SHALLOW_ROWS], columns: &mut [RankLanes; 2]) {
        let [missing_low, missing_high] = columns;
        let groups = values
            .as_chunks::<SEARCHED_TOGETHER>()
            .0
            .iter()
            .zip(missing_low.as_chunks_mut::<SEARCHED_TOGETHER>().0);
        for (values, out) in groups {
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
            *out = ranks.map(|rank| rank as i16);
        }
        for lane in 0..SHALLOW_ROWS {
            missing_high[lane] = if values[lane].is_nan() { i16::MAX } else { missing_low[lane] };
        }
    }
}

impl ShallowTree {
    fn new(tree: &Tree, rate: f64, features: &[RankedFeature]) -> Result<Self> {
        let mut splits: Vec<Split> = memory::reserved(tree.nodes.len() / 2)?;
        let mut values = memory::reserved(tree.nodes.len().div_ceil(2))?;
        // Each node, with the split whose right child it is.
        let mut pending = vec![(0, None::<usize>)];
        while let Some((id, parent)) = pending.pop() {
            let (node, first_leaf) = (&tree.nodes[id], values.len() as i16);
            if let Some(parent) = parent {
                splits[parent].first_right_leaf = first_leaf;
            }
            let [left, right] = *tree.children_of(id) else {
                values.push(rate * tree.values[id]);
                continue;
            };
            let place = features.partition_point(|ranked| ranked.feature < node.feature as usize);
            let rank = features[place].thresholds.partition_point(|&other| other < node.threshold) as i16;
            pending.extend([(right as usize, Some(splits.len())), (left as usize, None)]);
            splits.push(Split {
                column: 2 * place as u32 + node.missing as u32,
                rank,
                first_leaf,
                first_right_leaf: 0,
            });
        }
        Ok(Self { splits, values })
    }

    #[inline(always)]
    fn leaves(&self, columns: &[RankLanes]) -> RankLanes {
        let mut leaves = [0; SHALLOW_ROWS];
        for &split in &self.splits {
            let ranks = &columns[split.column as usize];
            for lane in 0..SHALLOW_ROWS {
                let moves = (leaves[lane] == split.first_leaf) & (ranks[lane] > split.rank);
                leaves[lane] = select_unpredictable(moves, split.first_right_leaf, leaves[lane]);
            }
        }
        leaves
    }
}
