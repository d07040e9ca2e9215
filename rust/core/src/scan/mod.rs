//! Scans a node's rows in the order of one feature, and keeps the best cuts.
//!
//! A [`Scanner`] pairs an accumulator, which keeps the sums on the left of a cut, with a [`Score`] of
//! those sums. It moves rows or groups across the cut, and offers each cut that may win to the node's
//! [`Candidates`]. They apply the [`SplitConstraints`], and a [`BestSplit`] settles ties.
//!
//! [`rows::scan_each_row`] states the scan. `blocks`, `tiles` and `prefixes` are its tuned twins, and
//! `lanes` scores many features of a small node at once.

mod batch;
mod best_split;
pub mod blocks;
mod candidate;
mod candidates;
mod charge;
mod constraints;
mod groups;
pub mod lanes;
pub mod prefixes;
pub mod rows;
mod scanner;
pub mod tiles;

pub use batch::BatchScorer;
pub use best_split::{BestSplit, KeptCandidates, TIE, keep_most_even};
pub use candidate::{Candidate, Cut, CutPosition, FeaturePass, LevelWeight, SplitKind};
pub use candidates::{CandidateStore, Candidates};
pub use charge::Charge;
pub use constraints::{Bounds, SplitConstraints};
pub use scanner::{Scanner, ScannerOf, Score};
