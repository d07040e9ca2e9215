//! Ways to visit a node's rows in the order of one feature, and the cuts tried along the way.

mod blocks;
mod count;
mod groups;
mod histograms;
mod multiway;
mod panels;
mod random;
mod rows;
mod sparse;
mod subsets;
mod thresholds;
mod tiles;

pub use blocks::{Leap, scan_blocks};
pub use count::Counter;
pub use groups::{Groups, RowGroups};
pub use histograms::Histograms;
pub use multiway::multiway;
pub use panels::PanelCuts;
pub use random::{random_cut_of_groups, random_cut_of_rows};
pub use rows::{scan_each_row, thresholds_of_rows};
pub use sparse::sparse_bins;
pub use subsets::subsets;
pub use thresholds::{c45_thresholds, thresholds, thresholds_of_bins};
pub use tiles::{Estimate, TILE, scan_tiles};
