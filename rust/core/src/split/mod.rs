//! The search for a node's best split.
//!
//! A *walk* visits a node's rows in the order of one feature. A *sweep* keeps the sums of the rows
//! passed so far and scores the cut there. The *judge* applies the leaf limits and enters each cut in
//! the node's *contest*, which settles ties.

mod charge;
mod contest;
mod frame;
mod judge;
mod packing;
mod plan;
mod queue;
mod scene;
mod select;
mod sweep;
mod walk;
mod workspace;

pub use charge::{Moments, Noise};
pub use contest::{Candidate, Contest, Shape, TIE};
pub use frame::{Epoch, Frame, rounding};
pub use judge::Judge;
pub use plan::{Plan, Walk};
pub use scene::{Features, Scene, Scratch, Turn};
pub use select::{split_information, winner};
pub use walk::Histograms;
pub use workspace::{Span, UNSORTED, Workspace};
