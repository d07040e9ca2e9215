//! Bounds on a concave two-class impurity, from one batch of its values.
//!
//! A concave function lies above each of its chords and below their extensions. That lets the
//! native scan discard nearly every cut, and only the rest reach the criterion itself.

use super::{Batch, BatchCriterion, impurities};
use crate::Result;

/// The grid has `1 << BITS` points for each halving of the rarer class's share.
const BITS: u32 = 7;
const HALVINGS: usize = 32;
const CELLS: usize = (HALVINGS << BITS) + 1;
/// The leading bits of the share at which cell 0 would start if it did not start at zero.
const ORIGIN: u64 = (0.5_f64.to_bits() >> (52 - BITS)) - CELLS as u64;

#[derive(Clone, Copy)]
struct Chord {
    intercept: f64,
    slope: f64,
    /// How far above the chord the impurity can lie.
    gap: f64,
}

pub struct ConcaveBounds {
    /// The cells in which class 0 is the rarer, then those in which class 1 is.
    chords: Vec<Chord>,
}

impl ConcaveBounds {
    pub fn new(criterion: &dyn BatchCriterion) -> Result<Self> {
        let share =
            |point| if point == 0 { 0.0 } else { f64::from_bits((ORIGIN + point as u64) << (52 - BITS)) };
        let rare: Vec<f64> = (0..=CELLS).map(share).collect();
        let common: Vec<f64> = rare.iter().map(|share| 1.0 - share).collect();
        let sums = [&rare[..], &common, &common, &rare].concat();
        let values = impurities(criterion, Batch { sums, weights: vec![1.0; 2 * rare.len()] })?;
        crate::error::ensure!(
            values.iter().all(|value| value.is_finite()),
            "a concave impurity must be finite"
        );
        let rounding = 1e-13 * values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let mut chords = Vec::with_capacity(2 * CELLS);
        for values in values.chunks(rare.len()) {
            let slope = |cell: usize| (values[cell + 1] - values[cell]) / (rare[cell + 1] - rare[cell]);
            chords.extend((0..CELLS).map(|cell| {
                let neighbour = if cell + 1 < CELLS { cell + 1 } else { cell - 1 };
                let gap = (slope(cell) - slope(neighbour)).abs() * (rare[cell + 1] - rare[cell]);
                let intercept = values[cell] - slope(cell) * rare[cell] - rounding;
                Chord { intercept, slope: slope(cell), gap: gap + 2.0 * rounding }
            }));
        }
        Ok(Self { chords })
    }

    /// Bounds on impurity times weight, for a node with these class weights.
    #[inline(always)]
    pub fn cost(&self, classes: [f64; 2]) -> CostBounds {
        let second_is_rarer = classes[1] < classes[0];
        let rare = if second_is_rarer { classes[1] } else { classes[0] };
        let weight = classes[0] + classes[1];
        let cell = ((rare / weight).to_bits() >> (52 - BITS)).saturating_sub(ORIGIN) as usize;
        let chord = self.chords[usize::from(second_is_rarer) * CELLS + cell.min(CELLS - 1)];
        let lower = chord.intercept * weight + chord.slope * rare;
        CostBounds { lower, upper: lower + chord.gap * weight }
    }
}

pub struct CostBounds {
    pub lower: f64,
    pub upper: f64,
}
