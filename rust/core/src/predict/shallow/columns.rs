//! The columns of bytes that stand for a block of rows. Any split is one test of one column.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use super::SHALLOW_ROWS;
use crate::tree::Node;
use crate::tuning::THRESHOLDS_PER_COLUMN;
use crate::{Matrix, Result, Simd, Tree, memory};

/// The values that are searched for together, so that their reads overlap.
const SEARCHED_TOGETHER: usize = 8;
/// A byte has a bit for this many sets of levels, and stays positive.
const SETS_PER_COLUMN: usize = 7;

/// The bytes are signed, because AVX2 compares no others.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct ByteColumn(pub [i8; SHALLOW_ROWS]);

/// A row goes right if its byte in this column, under the mask, exceeds the limit.
#[derive(Clone, Copy)]
pub struct ByteTest {
    pub column: u32,
    pub mask: i8,
    pub limit: i8,
}

fn as_byte(rank: usize) -> i8 {
    (rank as u8 ^ 0x80) as i8
}

/// A feature with thresholds. Each [`THRESHOLDS_PER_COLUMN`] of them have a pair of columns that rank a value
/// among them: missing values rank lowest in the first, and highest in the second.
#[derive(Default)]
struct RankedFeature {
    first_column: usize,
    n_pairs: usize,
    /// In rising order, and padded with infinity to one less than a power of two.
    thresholds: Vec<f64>,
}

/// A feature with sets of levels. A column has a bit for each of some sets, which is set if the row goes right.
#[derive(Default)]
struct LevelFeature {
    first_column: usize,
    n_sets: usize,
    /// The codes that some set lists lie below this.
    n_codes: usize,
    /// For each column the byte of each code, of any other code, and of a missing value.
    bytes: Vec<i8>,
}

#[derive(Default)]
pub struct Columns {
    ranked: BTreeMap<usize, RankedFeature>,
    with_levels: BTreeMap<usize, LevelFeature>,
    pub len: usize,
}

impl Columns {
    /// For two-way splits that send every value one way. `None` if their codes are too sparse for a table.
    pub fn new(trees: &[&Tree]) -> Result<Option<Self>> {
        let mut columns = Self::default();
        for tree in trees {
            for node in tree.nodes.iter().filter(|node| !node.is_leaf()) {
                if node.threshold.is_nan() {
                    let feature = columns.with_levels.entry(node.feature as usize).or_default();
                    let last = tree.levels[node.level_range()].last();
                    feature.n_codes = feature.n_codes.max(last.map_or(0, |level| level.code as usize + 1));
                    feature.n_sets += 1;
                } else {
                    memory::push(
                        &mut columns.ranked.entry(node.feature as usize).or_default().thresholds,
                        node.threshold,
                    )?;
                }
            }
        }
        for RankedFeature { first_column, n_pairs, thresholds } in columns.ranked.values_mut() {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            *first_column = columns.len;
            *n_pairs = thresholds.len().div_ceil(THRESHOLDS_PER_COLUMN);
            columns.len += 2 * *n_pairs;
            thresholds.resize((thresholds.len() + 1).next_power_of_two() - 1, f64::INFINITY);
        }
        let mut room: usize = trees.iter().map(|tree| 512 * tree.nodes.len() + 16 * tree.levels.len()).sum();
        for feature in columns.with_levels.values_mut() {
            let n_columns = std::mem::take(&mut feature.n_sets).div_ceil(SETS_PER_COLUMN);
            let n_bytes = n_columns.saturating_mul(feature.n_codes + 2);
            let Some(rest) = room.checked_sub(n_bytes) else { return Ok(None) };
            room = rest;
            feature.bytes = memory::zeroed(n_bytes)?;
            feature.first_column = columns.len;
            columns.len += n_columns;
        }
        Ok(Some(columns))
    }

    /// To be called once for each split of the trees.
    pub fn add_test(&mut self, tree: &Tree, node: &Node) -> ByteTest {
        if node.threshold.is_nan() {
            let feature = self.with_levels.get_mut(&(node.feature as usize));
            return feature.expect("the split is one of the trees'").add_set(tree, node);
        }
        let feature = &self.ranked[&(node.feature as usize)];
        let rank = feature.thresholds.partition_point(|&other| other < node.threshold);
        let column = feature.first_column + 2 * (rank / THRESHOLDS_PER_COLUMN) + node.missing as usize;
        ByteTest { column: column as u32, mask: -1, limit: as_byte(rank % THRESHOLDS_PER_COLUMN) }
    }

    /// Writes the columns of up to [`SHALLOW_ROWS`] rows.
    pub fn fill(&self, matrix: Matrix, rows: std::ops::Range<usize>, columns: &mut [ByteColumn], simd: Simd) {
        let mut values = [0.0; SHALLOW_ROWS];
        for (&index, feature) in &self.ranked {
            matrix.read_column(index, rows.start, &mut values[..rows.len()]);
            feature.rank(&values[..rows.len().next_multiple_of(SEARCHED_TOGETHER)], columns, simd);
        }
        for (&index, feature) in &self.with_levels {
            matrix.read_column(index, rows.start, &mut values[..rows.len()]);
            feature.look_up(&values[..rows.len()], columns);
        }
    }
}

impl LevelFeature {
    fn add_set(&mut self, tree: &Tree, node: &Node) -> ByteTest {
        let (column, mask) = (self.n_sets / SETS_PER_COLUMN, 1 << (self.n_sets % SETS_PER_COLUMN));
        self.n_sets += 1;
        let bytes = &mut self.bytes[column * (self.n_codes + 2)..][..self.n_codes + 2];
        bytes[..=self.n_codes].iter_mut().for_each(|byte| *byte |= mask * node.unlisted as i8);
        bytes[self.n_codes + 1] |= mask * node.missing as i8;
        for level in
            tree.levels[node.level_range()].iter().filter(|level| level.branch as i32 != node.unlisted)
        {
            bytes[level.code as usize] ^= mask;
        }
        ByteTest { column: (self.first_column + column) as u32, mask, limit: 0 }
    }

    fn look_up(&self, values: &[f64], columns: &mut [ByteColumn]) {
        let mut places = [0; SHALLOW_ROWS];
        for (place, &value) in places.iter_mut().zip(values) {
            let of_code = (value as i64 as u64).min(self.n_codes as u64) as usize;
            *place = if value.is_nan() { self.n_codes + 1 } else { of_code };
        }
        let groups = &places.as_chunks::<SEARCHED_TOGETHER>().0[..values.len().div_ceil(SEARCHED_TOGETHER)];
        for (bytes, column) in
            self.bytes.chunks_exact(self.n_codes + 2).zip(&mut columns[self.first_column..])
        {
            for (out, places) in column.0.as_chunks_mut::<SEARCHED_TOGETHER>().0.iter_mut().zip(groups) {
                *out = std::array::from_fn(|lane| bytes[places[lane]]);
            }
        }
    }
}

impl RankedFeature {
    /// A value's rank is the number of thresholds below it.
    fn rank(&self, values: &[f64], columns: &mut [ByteColumn], simd: Simd) {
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
        let pairs = &mut columns[self.first_column..].as_chunks_mut().0[..self.n_pairs];
        for (first, [missing_low, missing_high]) in (0_u32..).step_by(THRESHOLDS_PER_COLUMN).zip(pairs) {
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
