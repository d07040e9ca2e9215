//! Ranks laid out row by row, for searches that need no order among the rows.

use super::{Column, Ranks};
use crate::{Result, Runtime, memory};

/// The features of one panel. Their ranks for one row fill a cache line.
pub const PANEL: usize = 16;

#[derive(Default)]
pub struct Panels {
    /// For each panel and row, the ranks.
    pub ranks: Vec<Vec<[u32; PANEL]>>,
    /// The features that the panels hold, in order.
    pub features: Vec<u32>,
}

impl Panels {
    /// One-byte ranks are left out, and so is a last panel that would be mostly empty, to save memory.
    pub fn new(columns: &[Column], ranks: &[Ranks], runtime: &Runtime) -> Result<Self> {
        let wide = |feature: usize| match &ranks[feature] {
            Ranks::U32(_) | Ranks::U16(_) if !columns[feature].is_categorical() => Some(feature as u32),
            _ => None,
        };
        let mut features: Vec<u32> = (0..ranks.len()).filter_map(wide).collect();
        if features.len() % PANEL < PANEL / 4 {
            features.truncate(features.len() / PANEL * PANEL);
        }
        let fill = |_: &mut (), features: &[u32]| {
            let n_rows = super::with_ranks!(&ranks[features[0] as usize], ranks => ranks.len());
            let mut panel: Vec<[u32; PANEL]> = memory::zeroed(n_rows)?;
            for (first, tile) in (0..).step_by(256).zip(panel.chunks_mut(256)) {
                for (lane, &feature) in features.iter().enumerate() {
                    super::with_ranks!(&ranks[feature as usize], ranks => {
                        tile.iter_mut().zip(&ranks[first..]).for_each(|(row, rank)| row[lane] = super::Rank::wide(*rank))
                    });
                }
            }
            Ok(panel)
        };
        Ok(Self { ranks: runtime.map(features.chunks(PANEL).collect(), fill)?, features })
    }
}
