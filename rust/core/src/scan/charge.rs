//! What a categorical feature with many levels pays for its search.
//!
//! On shuffled targets, the best subset of `k` levels explains about `0.64 (k - 1)` times the variance of
//! a row, where a threshold explains a few times that variance. So a split is charged about twice what
//! its search would find by chance. The charge is set against the sum of squares that the split explains
//! in the rows' statistics, and the split loses that share of its gain. Under Gini and squared error, the
//! sum of squares is the gain itself; any other criterion is charged without being called.

use super::TIE;
use crate::histogram::Groups;
use crate::stats::{Accumulator, Noise, NoiseBlock, Sides};

/// The charge for one degree of freedom, in variances of a row.
const CHARGE: f64 = 1.5;

/// The charge on the splits of one feature at one node.
#[derive(Clone, Copy)]
pub struct Charge<'a> {
    noise: &'a [NoiseBlock],
    penalty: f64,
    degrees_of_freedom: f64,
}

impl<'a> Charge<'a> {
    pub const NONE: Self = Self { noise: &[], penalty: 0.0, degrees_of_freedom: 0.0 };

    /// For the best subset of `n_levels`. A single random subset is charged as one of two levels.
    pub fn of_subsets(noise: &'a Noise, penalty: f64, n_levels: usize) -> Self {
        Self { noise: &noise.blocks, penalty, degrees_of_freedom: n_levels as f64 - 1.0 }
    }

    /// For the best of `n_levels`, each against the rest.
    pub fn of_one_level(noise: &'a Noise, penalty: f64, n_levels: usize) -> Self {
        Self { noise: &noise.blocks, penalty, degrees_of_freedom: 2.0 * (n_levels as f64).ln() }
    }

    /// The least share of a node's whole sum of squares that any subset is charged, whatever the weights.
    pub fn least_share(penalty: f64, n_levels: usize, n_rows: usize, has_large_level: bool) -> f64 {
        let noise = Noise::default();
        let mut freedom = Charge::of_subsets(&noise, penalty, n_levels).degrees_of_freedom;
        if has_large_level {
            freedom = freedom.min(Charge::of_one_level(&noise, penalty, n_levels).degrees_of_freedom);
        }
        penalty * CHARGE * freedom / n_rows as f64
    }

    #[inline(always)]
    fn amount(&self, block: &NoiseBlock) -> f64 {
        self.penalty * CHARGE * (self.degrees_of_freedom * block.searched + block.unsearched)
    }

    /// The share of its gain that a cut pays, or `None` if it cannot pay.
    #[inline(always)]
    pub(super) fn share(&self, sides: &impl Sides, gain: impl Fn() -> f64) -> Option<f64> {
        if self.penalty == 0.0 {
            return Some(0.0);
        }
        let [left, right] = sides.weights();
        let mut least = f64::INFINITY;
        for block in self.noise {
            let explained = if block.statistics.is_empty() {
                gain()
            } else {
                squares_on_left(sides, block) * (left + right) / right
            };
            least = least.min(self.amount(block) / explained.max(0.0));
        }
        (least < 1.0 - TIE).then_some(least)
    }

    /// Whether some subset of the levels might pay: none explains more than all of them do apart.
    #[inline(always)]
    pub(super) fn may_be_paid(&self, sums: &mut impl Accumulator, levels: &Groups) -> bool {
        let [block] = self.noise else { return true };
        if self.penalty == 0.0 || block.statistics.is_empty() {
            return true;
        }
        let (mut explained, amount) = (0.0, self.amount(block));
        levels.places.iter().any(|&place| {
            sums.clear();
            levels.content.add_to(place, sums);
            explained += squares_on_left(sums, block);
            explained > amount
        })
    }
}

/// The left side's weight times its squared distance from the node's mean.
#[inline(always)]
fn squares_on_left(sides: &impl Sides, block: &NoiseBlock) -> f64 {
    let [left, right] = sides.weights();
    let excess = |statistic: usize| {
        let [on_left, on_right] = sides.sums(statistic);
        (on_left * right - on_right * left).powi(2)
    };
    block.statistics.clone().map(excess).sum::<f64>() / (left * (left + right).powi(2))
}
