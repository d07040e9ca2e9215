//! Adds a node's rows to the bins of many features.

use super::Histogram;
use crate::data::{Rank, Ranks};
use crate::simd::staged;
use crate::stats::{AnyReader, RowReader, with_row_reader};
use crate::tuning::PARALLEL_SEARCH_CELLS;
use crate::workspace::{EntryFormat, FeatureSet, Workspace};
use crate::{Result, Runtime};

/// Features that are counted in one pass over the rows. Their updates overlap in the processor.
const FEATURES_PER_PASS: usize = 4;

/// A feature that has a bin for each of its ranks. Its bins follow those of the feature before.
#[derive(Clone, Copy)]
pub struct CountedFeature {
    pub feature: u32,
    pub n_ranks: usize,
}

/// The rows to count, and the features to count them by.
#[derive(Clone, Copy)]
pub struct NodeRows<'a> {
    pub space: &'a Workspace<'a>,
    pub entries: &'a [u32],
    pub reader: AnyReader<'a>,
    pub features: &'a [CountedFeature],
    /// These features' bins are left as they are.
    pub constant: &'a FeatureSet,
}

struct FeatureBins<'a, R, C> {
    ranks: &'a [R],
    cells: &'a mut [C],
}

enum Pass<'a, C> {
    U8(Vec<FeatureBins<'a, u8, C>>),
    U16(Vec<FeatureBins<'a, u16, C>>),
}

impl Histogram {
    pub fn of_rows(rows: NodeRows, runtime: &Runtime) -> Result<Self> {
        let n_bins = rows.features.iter().map(|counted| counted.n_ranks).sum();
        let mut histogram = Self::zeroed(rows.reader.layout(), n_bins)?;
        with_row_reader!(rows.reader, reader => histogram.fill(reader, rows, 1, runtime))?;
        Ok(histogram)
    }

    pub fn remove_rows(&mut self, rows: NodeRows, runtime: &Runtime) -> Result<()> {
        with_row_reader!(rows.reader, reader => self.fill(reader, rows, -1, runtime))
    }

    fn fill<R: RowReader>(&mut self, reader: R, rows: NodeRows, sign: i8, runtime: &Runtime) -> Result<()> {
        let format = rows.space.format;
        let count = |pass: Pass<R::Cell>| match pass {
            Pass::U8(mut features) => count_pass(reader, rows.entries, format, sign.into(), &mut features),
            Pass::U16(mut features) => count_pass(reader, rows.entries, format, sign.into(), &mut features),
        };
        run_passes(self.cells_mut(reader.layout()), reader.layout().width, rows, runtime, &count)
    }
}

fn run_passes<C: Send>(
    mut cells: &mut [C],
    width: usize,
    rows: NodeRows,
    runtime: &Runtime,
    count: &(dyn Fn(Pass<C>) + Sync),
) -> Result<()> {
    let (mut narrow, mut wide, mut passes) = (Vec::new(), Vec::new(), Vec::new());
    for counted in rows.features {
        let cells = cells.split_off_mut(..counted.n_ranks * width).expect("each feature has its bins");
        match &rows.space.ranks[counted.feature as usize] {
            _ if rows.constant.contains(counted.feature) => {}
            Ranks::U8(ranks) => narrow.push(FeatureBins { ranks, cells }),
            Ranks::U16(ranks) => wide.push(FeatureBins { ranks, cells }),
            _ => panic!("only narrow ranks are counted"),
        }
        if narrow.len() == FEATURES_PER_PASS {
            passes.push(Pass::U8(std::mem::take(&mut narrow)));
        }
        if wide.len() == FEATURES_PER_PASS {
            passes.push(Pass::U16(std::mem::take(&mut wide)));
        }
    }
    passes.extend(wide.into_iter().map(|feature| Pass::U16(vec![feature])));
    passes.push(Pass::U8(narrow));
    let is_large = rows.entries.len() * rows.features.len() >= PARALLEL_SEARCH_CELLS;
    runtime.for_each_if(is_large, passes, &|pass| {
        count(pass);
        Ok(())
    })
}

fn count_pass<R: RowReader, K: Rank>(
    reader: R,
    entries: &[u32],
    format: EntryFormat,
    sign: R::Cell,
    features: &mut [FeatureBins<K, R::Cell>],
) {
    let (full, rest) = features.as_chunks_mut::<FEATURES_PER_PASS>();
    full.iter_mut().for_each(|features| count_features(reader, entries, format, sign, features));
    let (pairs, rest) = rest.as_chunks_mut::<2>();
    pairs.iter_mut().for_each(|features| count_features(reader, entries, format, sign, features));
    rest.iter_mut()
        .for_each(|feature| count_features(reader, entries, format, sign, std::array::from_mut(feature)));
}

#[inline(never)]
fn count_features<R: RowReader, K: Rank, const N: usize>(
    reader: R,
    entries: &[u32],
    format: EntryFormat,
    sign: R::Cell,
    features: &mut [FeatureBins<K, R::Cell>; N],
) {
    // With equal lengths, one bounds check serves every feature.
    let n_rows = features[0].ranks.len();
    let ranks = features.each_ref().map(|feature| &feature.ranks[..n_rows]);
    let mut cells = features.each_mut().map(|feature| &mut *feature.cells);
    staged(
        entries,
        #[inline(always)]
        |entry| {
            let mut bins = [0; N];
            for lane in 0..N {
                bins[lane] = ranks[lane][format.row(entry)].wide();
            }
            (bins, reader.read(entry, sign))
        },
        #[inline(always)]
        |(bins, row)| {
            for lane in 0..N {
                reader.add_to_bin(row, cells[lane], bins[lane] as usize);
            }
        },
    );
}
