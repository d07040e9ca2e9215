//! Random cuts of a whole block of features, in two passes over the rows.

use std::hint::select_unpredictable;

use super::random::DrawnCut;
use super::{FeatureSearch, NodeContext, Outcome, RankThreshold};
use crate::Result;
use crate::data::BLOCK_FEATURES;
use crate::histogram::Histogram;
use crate::stats::{RowReader, with_row_reader};

type Lanes<T> = [T; BLOCK_FEATURES];

/// The cuts that one node has drawn so far, with their left sides.
#[derive(Default)]
pub struct RowMajorCuts {
    /// The blocks that have been read, in the order of their bins.
    blocks: Vec<usize>,
    /// For each of their features, `None` if it is constant.
    cuts: Vec<Option<DrawnCut>>,
    /// For each of their features, its left side.
    left_sides: Histogram,
    /// For each cell of a bin, that cell of every feature in one block.
    by_lane: Histogram,
}

impl RowMajorCuts {
    /// Moves on to another node.
    #[inline(always)]
    pub fn forget(&mut self) {
        self.blocks.clear();
        self.cuts.clear();
    }

    /// Offers the cut of the feature at `place` among the row-major ranks.
    pub fn cut(&mut self, search: &mut FeatureSearch, node: &NodeContext, place: usize) -> Result<Outcome> {
        let block = place / BLOCK_FEATURES;
        let index = match self.blocks.iter().rposition(|&read| read == block) {
            Some(index) => index,
            None => self.read(node, block)?,
        };
        let bin = index * BLOCK_FEATURES + place % BLOCK_FEATURES;
        let Some(cut) = self.cuts[bin] else { return Ok(Outcome::Constant) };
        search.scanner.clear();
        search.scanner.add_bin(self.left_sides.bins(bin..bin + 1).cells);
        Ok(cut.offer(search))
    }

    fn read(&mut self, node: &NodeContext, block: usize) -> Result<usize> {
        let row_major = &node.plan.data.row_major;
        let rows = BlockRows { node, entries: node.entries(), ranks: &row_major.blocks[block] };
        let first_bin = self.cuts.len();
        self.left_sides.make_room(node.reader.layout(), row_major.blocks.len() * BLOCK_FEATURES)?;
        self.by_lane.make_room(node.reader.layout(), BLOCK_FEATURES)?;
        self.blocks.push(block);
        self.cuts.resize(first_bin + BLOCK_FEATURES, None);
        let features = &row_major.features[block * BLOCK_FEATURES..];
        rows.draw(&features[..features.len().min(BLOCK_FEATURES)], &mut self.cuts[first_bin..]);
        with_row_reader!(node.reader, reader => self.add_left_sides(reader, rows, first_bin));
        Ok(self.blocks.len() - 1)
    }

    fn add_left_sides<R: RowReader>(&mut self, reader: R, rows: BlockRows, first_bin: usize) {
        let width = reader.layout().width;
        let test =
            |lane: usize| self.cuts[first_bin + lane].map_or_else(RankThreshold::default, |cut| cut.test);
        let at: Lanes<u32> = std::array::from_fn(|lane| test(lane).at);
        let also_left: Lanes<u32> = std::array::from_fn(|lane| test(lane).also_left);
        let cells: &mut [Lanes<R::Cell>] =
            &mut self.by_lane.cells_mut(reader.layout()).as_chunks_mut().0[..width];
        cells.fill(Default::default());
        rows.node.plan.runtime.simd.vectorize(
            #[inline(always)]
            || rows.add_left_rows(reader, at, also_left, cells),
        );
        let bins = self.left_sides.cells_mut::<R::Cell>(reader.layout())[first_bin * width..]
            .chunks_exact_mut(width);
        for (lane, bin) in bins.take(BLOCK_FEATURES).enumerate() {
            bin.iter_mut().zip(&*cells).for_each(|(cell, lanes)| *cell = lanes[lane]);
        }
    }
}

/// A node's rows in one block of the row-major ranks.
#[derive(Clone, Copy)]
struct BlockRows<'a> {
    node: &'a NodeContext<'a>,
    entries: &'a [u32],
    ranks: &'a [Lanes<u32>],
}

impl BlockRows<'_> {
    #[inline(always)]
    fn ranks_of(&self, entry: u32) -> &Lanes<u32> {
        let space = self.node.space;
        &self.ranks[space.dataset_row(space.format.row(entry)) as usize]
    }

    /// Each feature's lowest and highest rank.
    #[inline(always)]
    fn extremes(self) -> (Lanes<u32>, Lanes<u32>) {
        let mut lowest = [u32::MAX; BLOCK_FEATURES];
        let mut highest = [0; BLOCK_FEATURES];
        for &entry in self.entries {
            let ranks = self.ranks_of(entry);
            for lane in 0..BLOCK_FEATURES {
                lowest[lane] = lowest[lane].min(ranks[lane]);
                highest[lane] = highest[lane].max(ranks[lane]);
            }
        }
        (lowest, highest)
    }

    #[inline(always)]
    fn highest_below(self, limits: Lanes<u32>) -> Lanes<u32> {
        let mut highest = [0; BLOCK_FEATURES];
        for &entry in self.entries {
            let ranks = self.ranks_of(entry);
            for lane in 0..BLOCK_FEATURES {
                highest[lane] = highest[lane].max(if ranks[lane] < limits[lane] { ranks[lane] } else { 0 });
            }
        }
        highest
    }

    /// Adds each row to `cells` in the lanes where it goes left.
    #[inline(always)]
    fn add_left_rows<R: RowReader>(
        self,
        reader: R,
        at: Lanes<u32>,
        also_left: Lanes<u32>,
        cells: &mut [Lanes<R::Cell>],
    ) {
        for &entry in self.entries {
            let ranks = *self.ranks_of(entry);
            reader.for_each_cell(
                reader.read(entry, 1.into()),
                #[inline(always)]
                |cell, amount| {
                    let mut sums = cells[cell];
                    for lane in 0..BLOCK_FEATURES {
                        let test = RankThreshold { at: at[lane], also_left: also_left[lane] };
                        sums[lane] += select_unpredictable(test.goes_right(ranks[lane]), 0.into(), amount);
                    }
                    cells[cell] = sums;
                },
            );
        }
    }

    /// Draws a cut for each of the block's features that varies.
    fn draw(self, features: &[u32], cuts: &mut [Option<DrawnCut>]) {
        let columns = &self.node.plan.data.columns;
        let simd = self.node.plan.runtime.simd;
        let (lowest, highest) = simd.vectorize(
            #[inline(always)]
            move || self.extremes(),
        );
        let is_missing = |(&feature, rank): (&u32, u32)| columns[feature as usize].missing == Some(rank);
        let mut second_highest = [0; BLOCK_FEATURES];
        if features.iter().zip(highest).any(is_missing) {
            second_highest = simd.vectorize(
                #[inline(always)]
                move || self.highest_below(highest),
            );
        }
        for (lane, &feature) in features.iter().enumerate().filter(|(lane, _)| lowest[*lane] < highest[*lane])
        {
            cuts[lane] = Some(DrawnCut::new(
                &columns[feature as usize],
                self.node.seed,
                feature,
                lowest[lane]..=highest[lane],
                || second_highest[lane],
            ));
        }
    }
}
