//! Ranks laid out row by row, for searches that need no order among the rows.

use super::{Column, Ranks};
use crate::{Result, Runtime, memory};

/// The features of one block. Their ranks for one row fill a cache line.
pub const BLOCK_FEATURES: usize = 16;

#[derive(Default)]
pub struct RowMajorRanks {
    /// For each block and row, the ranks.
    pub blocks: Vec<Vec<[u32; BLOCK_FEATURES]>>,
    /// The features that the blocks hold, in order.
    pub features: Vec<u32>,
}

impl RowMajorRanks {
    /// One-byte ranks are left out, and so is a last block that would be mostly empty, to save memory.
    pub fn new(columns: &[Column], ranks: &[Ranks], runtime: &Runtime) -> Result<Self> {
        let wide = |feature: usize| match &ranks[feature] {
            Ranks::U32(_) | Ranks::U16(_) if !columns[feature].is_categorical() => Some(feature as u32),
            _ => None,
        };
        let mut features: Vec<u32> = (0..ranks.len()).filter_map(wide).collect();
        if features.len() % BLOCK_FEATURES < BLOCK_FEATURES / 4 {
            features.truncate(features.len() / BLOCK_FEATURES * BLOCK_FEATURES);
        }
        let fill = |_: &mut (), features: &[u32]| {
            let n_rows = super::with_ranks!(&ranks[features[0] as usize], ranks => ranks.len());
            let mut block: Vec<[u32; BLOCK_FEATURES]> = memory::zeroed(n_rows)?;
            for (first, tile) in (0..).step_by(256).zip(block.chunks_mut(256)) {
                for (lane, &feature) in features.iter().enumerate() {
                    super::with_ranks!(&ranks[feature as usize], ranks => {
                        tile.iter_mut().zip(&ranks[first..]).for_each(|(row, rank)| row[lane] = super::Rank::wide(*rank))
                    });
                }
            }
            Ok(block)
        };
        Ok(Self { blocks: runtime.map(features.chunks(BLOCK_FEATURES).collect(), fill)?, features })
    }
}
