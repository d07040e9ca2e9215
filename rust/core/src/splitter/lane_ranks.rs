//! The ranks of a small node's rows, laid out for [`crate::scan::lanes`].

use super::small_levels::{LanePlace, LevelBlock};
use crate::data::{Rank, with_ranks};
use crate::plan::Plan;
use crate::scan::lanes::{FEATURE_LANES, Lanes};
use crate::workspace::Workspace;
use crate::{Result, memory};

/// The rank of a missing value that goes left. No cut is made at it: the feature's first lane has the
/// mirror image of that cut.
pub const FIRST: f64 = -1.0;

/// The ranks of some rows, row by row, with one feature in each lane.
#[derive(Default)]
pub struct LaneRanks {
    pub(super) n_rows: usize,
    /// Each lane's feature. Where all thresholds are tried, one that has missing values has a second lane,
    /// in which they rank [`FIRST`].
    pub(super) features: Vec<u32>,
    /// For each block of lanes, the rows in turn.
    pub(super) ranks: Vec<Lanes>,
    pub(super) level_blocks: Vec<LevelBlock>,
}

impl LaneRanks {
    pub fn gather(
        &mut self,
        plan: &Plan,
        space: &Workspace,
        entries: &[u32],
        features: &[u32],
    ) -> Result<()> {
        let (n_rows, format) = (entries.len(), space.format);
        self.n_rows = n_rows;
        self.features.clear();
        self.level_blocks.clear();
        self.features.try_reserve(2 * features.len())?;
        let ranks = memory::at_least(&mut self.ranks, (2 * features.len()).div_ceil(FEATURE_LANES) * n_rows)?;
        for &feature in features {
            let lane = self.features.len();
            self.features.push(feature);
            with_ranks!(&space.ranks[feature as usize], own => {
                for (lanes, &entry) in ranks[lane / FEATURE_LANES * n_rows..].iter_mut().zip(entries) {
                    lanes[lane % FEATURE_LANES] = own[format.row(entry)].wide().into();
                }
            });
            let column = &plan.data.columns[feature as usize];
            if column.is_categorical() {
                let block = lane / FEATURE_LANES;
                if self.level_blocks.last().is_none_or(|last| last.block != block) {
                    memory::push(
                        &mut self.level_blocks,
                        LevelBlock { block, penalties: [f64::NAN; FEATURE_LANES] },
                    )?;
                }
                let last = self.level_blocks.len() - 1;
                self.level_blocks[last].penalties[lane % FEATURE_LANES] = plan.penalty(feature);
            } else if let Some(missing) = column.missing.filter(|_| !plan.params.random_cuts) {
                self.features.push(feature);
                for row in 0..n_rows {
                    let rank = ranks[lane / FEATURE_LANES * n_rows + row][lane % FEATURE_LANES];
                    let second =
                        &mut ranks[(lane + 1) / FEATURE_LANES * n_rows + row][(lane + 1) % FEATURE_LANES];
                    *second = if rank == f64::from(missing) { FIRST } else { rank };
                }
            }
        }
        Ok(())
    }

    /// Becomes a copy of some rows of `all`. After the first copy, `all` must have the same lanes.
    #[inline(always)]
    pub fn copy_rows(&mut self, all: &Self, rows: &[u8]) {
        self.n_rows = rows.len();
        for block in 0..all.n_blocks() {
            let from = &all.ranks[block * all.n_rows..];
            self.ranks[block * rows.len()..]
                .iter_mut()
                .zip(rows)
                .for_each(|(lanes, &row)| *lanes = from[row as usize]);
        }
    }

    /// Makes room for copies of the rows of `all`.
    pub fn take_lanes_of(&mut self, all: &Self) -> Result<()> {
        self.features.clone_from(&all.features);
        self.level_blocks.clone_from(&all.level_blocks);
        memory::at_least(&mut self.ranks, all.n_blocks() * all.n_rows).map(drop)
    }

    #[inline(always)]
    pub(super) fn n_blocks(&self) -> usize {
        self.features.len().div_ceil(FEATURE_LANES)
    }

    /// The first lane of a feature that is `feature` or later, if the features are in rising order.
    #[inline(always)]
    pub fn first_lane_from(&self, feature: u32) -> usize {
        self.features.partition_point(|&other| other < feature)
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> impl Iterator<Item = f64> + Clone {
        self.ranks[lane / FEATURE_LANES * self.n_rows..][..self.n_rows]
            .iter()
            .map(move |lanes| lanes[lane % FEATURE_LANES])
    }

    /// Whether the rows differ in any numeric feature.
    pub fn varies(&self) -> bool {
        let mut numeric =
            (0..self.features.len()).filter(|&lane| LanePlace::find(&self.level_blocks, lane).is_none());
        numeric.any(|lane| self.lane(lane).any(|rank| Some(rank) != self.lane(lane).next()))
    }
}
