//! Rows added up by their rank in a feature.

mod counter;
mod fill;
mod groups;
mod sparse;

use std::ops::Range;

pub use counter::RankCounter;
pub use fill::{CountedFeature, NodeRows};
pub use groups::{GroupContent, Groups, RowGrouper};
pub use sparse::SparseGrouper;

use crate::stats::{BinLayout, Cell, Cells, CellsMut};
use crate::{Result, memory};

/// Bins of one layout, side by side.
#[derive(Clone, Default)]
pub struct Histogram {
    layout: BinLayout,
    /// The layout decides which of these two holds the cells.
    counts: Vec<i32>,
    floats: Vec<f64>,
}

/// Some of a histogram's bins.
#[derive(Clone, Copy)]
pub struct Bins<'a> {
    pub layout: BinLayout,
    pub cells: Cells<'a>,
}

impl Histogram {
    pub fn zeroed(layout: BinLayout, n_bins: usize) -> Result<Self> {
        let mut histogram = Self::default();
        histogram.make_room(layout, n_bins)?;
        Ok(histogram)
    }

    /// Takes cells that were counted elsewhere.
    pub fn from_floats(layout: BinLayout, floats: Vec<f64>) -> Self {
        assert!(!layout.is_whole && floats.len().is_multiple_of(layout.width));
        Self { layout, counts: Vec::new(), floats }
    }

    pub fn into_floats(self) -> Vec<f64> {
        self.floats
    }

    /// Changes the layout, and grows to at least `n_bins`. Cells that were all zero still are.
    #[inline]
    pub fn make_room(&mut self, layout: BinLayout, n_bins: usize) -> Result<()> {
        self.layout = layout;
        if layout.is_whole {
            memory::at_least(&mut self.counts, n_bins * layout.width).map(drop)
        } else {
            memory::at_least(&mut self.floats, n_bins * layout.width).map(drop)
        }
    }

    #[inline]
    pub fn bins(&self, bins: Range<usize>) -> Bins<'_> {
        let cells = bins.start * self.layout.width..bins.end * self.layout.width;
        let cells = if self.layout.is_whole {
            Cells::Counts(&self.counts[cells])
        } else {
            Cells::Floats(&self.floats[cells])
        };
        Bins { layout: self.layout, cells }
    }

    /// Every cell, for a writer that expects this layout.
    #[inline]
    pub fn cells_mut<C: Cell>(&mut self, layout: BinLayout) -> &mut [C] {
        assert_eq!(layout, self.layout, "the bins have another layout");
        C::unwrap_mut(if layout.is_whole {
            CellsMut::Counts(&mut self.counts)
        } else {
            CellsMut::Floats(&mut self.floats)
        })
    }

    #[inline]
    pub fn clear(&mut self, bins: Range<usize>) {
        let cells = bins.start * self.layout.width..bins.end * self.layout.width;
        if self.layout.is_whole {
            self.counts[cells].fill(0);
        } else {
            self.floats[cells].fill(0.0);
        }
    }

    /// Takes out rows that `other` holds too.
    pub fn subtract(&mut self, other: &Self) {
        assert_eq!(self.layout, other.layout, "the bins have another layout");
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, taken)| *own -= taken);
        self.floats.iter_mut().zip(&other.floats).for_each(|(own, taken)| *own -= taken);
    }
}
