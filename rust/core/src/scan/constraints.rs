//! What a cut must respect, whatever it gains.

use super::TIE;
use crate::stats::Sides;

/// The answers that monotonic splits above a node leave to it.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub least: f64,
    pub most: f64,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { least: f64::NEG_INFINITY, most: f64::INFINITY }
    }
}

#[derive(Clone, Copy, Default)]
pub struct SplitConstraints {
    /// The least rows and weight of either side.
    pub min_count: f64,
    pub min_weight: f64,
    /// 1 or -1 if the answer may only rise or fall with the current feature, and otherwise 0.
    pub direction: f64,
    pub bounds: Bounds,
}

impl SplitConstraints {
    #[inline(always)]
    pub fn admits_sizes(&self, sides: &impl Sides) -> bool {
        let [left_count, right_count] = sides.counts();
        let [left, right] = sides.weights();
        (left_count >= self.min_count)
            & (right_count >= self.min_count)
            & (left >= self.min_weight)
            & (right >= self.min_weight)
    }

    #[inline(always)]
    pub fn admits_answers(&self, sides: &impl Sides) -> bool {
        if self.direction == 0.0 {
            return true;
        }
        let [left, right] = sides.answers();
        let slack = TIE * (left - right).abs();
        let is_against = (right - left) * self.direction < 0.0;
        let is_outside =
            left.min(right) < self.bounds.least - slack || left.max(right) > self.bounds.most + slack;
        !is_against && !is_outside
    }
}
