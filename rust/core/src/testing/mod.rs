//! Random problems and naive answers for the crate's tests. The answers share no code with the engine.

mod naive;
mod problem;

pub use naive::{Greedy, assert_same_tree};
pub use problem::{Problem, Shape, Weights};
