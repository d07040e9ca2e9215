//! Residuals for rows that sit on the kink of the absolute or quantile loss.
//!
//! Any residual between those on either side of the kink is a subgradient there. With a fixed one, a tree
//! can find the same splits in every stage although none of their leaves moves. So where a leaf has not
//! moved, its tied rows take the residual that balances the leaf, and the next tree looks elsewhere.

use crate::{Result, memory};

pub struct TiedRows {
    range: [f64; 2],
    residuals: Vec<f64>,
}

/// A row of a leaf that has not moved.
pub struct Member {
    pub row: usize,
    pub group: usize,
    pub weight: f64,
    /// `None` if its score equals its target.
    pub residual: Option<f64>,
}

impl TiedRows {
    /// At first a tied row counts as one whose target lies above its score.
    pub fn new(range: [f64; 2], n_rows: usize) -> Result<Self> {
        Ok(Self { range, residuals: memory::collected((0..n_rows).map(|_| range[1]))? })
    }

    pub fn residual(&self, row: usize) -> f64 {
        self.residuals[row]
    }

    /// Shifts the residuals of each group's tied rows, so that the group's add up to zero if they can.
    pub fn balance(&mut self, members: impl Iterator<Item = Member> + Clone, n_groups: usize) -> Result<()> {
        let mut sums: Vec<f64> = memory::zeroed(n_groups)?;
        let mut tied_weights: Vec<f64> = memory::zeroed(n_groups)?;
        for member in members.clone() {
            sums[member.group] += member.weight * member.residual.unwrap_or(self.residuals[member.row]);
            tied_weights[member.group] += if member.residual.is_none() { member.weight } else { 0.0 };
        }
        for member in members.filter(|member| member.residual.is_none() && member.weight > 0.0) {
            let shifted = self.residuals[member.row] - sums[member.group] / tied_weights[member.group];
            self.residuals[member.row] = shifted.clamp(self.range[0], self.range[1]);
        }
        Ok(())
    }
}
