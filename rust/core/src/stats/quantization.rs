//! Rounds weights and values so that every sum of them is exact.
//!
//! They are rounded to multiples of a small enough power of two. Sums then depend on no order and survive
//! subtraction, so every search path gives the same scores, and an absent class is exactly zero.

use crate::Targets;
use crate::tree::Node;
use crate::workspace::{Span, Workspace};

/// A row that outweighs others by this factor decides as if it outweighed them by any more.
pub const DECISIVE_WEIGHT: f64 = (1_u64 << 32) as f64;

/// The scale at which a node's stretch of [`Workspace::quantized`] was rounded.
#[derive(Clone, Copy)]
pub struct Quantization {
    /// What was subtracted from the first value.
    pub centre: f64,
    /// Whether some rows were given less than their weight. See [`weight_cap`].
    pub is_capped: bool,
    weight: f64,
    cost: f64,
}

impl Quantization {
    /// Rounds a node's rows afresh. Values count from `centres`, or from zero if there are none.
    pub fn new(space: &mut Workspace, span: &Span, node: &Node, centres: &[f64], may_cap: bool) -> Self {
        let centre = |column: usize| centres.get(column).copied().unwrap_or(0.0);
        let (targets, format) = (&*space.targets, space.format);
        let rows = space.entries[span.rows.clone()].iter().map(|&entry| format.row(entry));
        let width = targets.quantized_width();
        let cap = if may_cap { weight_cap(targets, rows.clone()) } else { None };
        let (weights, most) = (targets.weights.as_deref(), cap.unwrap_or(f64::INFINITY));
        let weight = move |row: usize| weights.map_or(1.0, |weights| weights[row].min(most));
        if targets.weights.is_some() && !format.has_weight() {
            let round = rounding(if cap.is_some() { rows.clone().map(weight).sum() } else { node.weight });
            rows.clone().for_each(|row| space.quantized[row * width] = round(weight(row)));
        }
        for column in 0..targets.n_values {
            let (values, n_values, centre) = (&targets.values[column..], targets.n_values, centre(column));
            let weighted = move |row: usize| weight(row) * (values[row * n_values] - centre);
            let [magnitude] = space.sum(span, |row| [weighted(row).abs()]);
            let round = rounding(magnitude);
            let quantized = &mut space.quantized[width - n_values + column..];
            rows.clone().for_each(|row| quantized[row * width] = round(weighted(row)));
        }
        Self { centre: centre(0), is_capped: cap.is_some(), weight: node.weight, cost: node.cost() }
    }

    /// The rounding is relative to a node, so a much smaller descendant needs its own.
    pub fn is_fine_enough_for(self, node: &Node) -> bool {
        node.weight * 64.0 > self.weight && node.cost() * 4096.0 > self.cost
    }
}

/// Where a node's heavy rows all have one target, the light rows decide its split, and rounding must not
/// lose them. The search then takes the heavy rows to weigh only this much.
fn weight_cap(targets: &Targets, rows: impl Iterator<Item = usize> + Clone) -> Option<f64> {
    let heaviest = targets.heaviest(rows.clone());
    let differs = |&row: &usize| {
        targets.labels_of(row) != targets.labels_of(heaviest)
            || targets.values_of(row) != targets.values_of(heaviest)
    };
    let cap = DECISIVE_WEIGHT * rows.filter(differs).map(|row| targets.weight(row)).sum::<f64>();
    (0.0 < cap && cap < targets.weight(heaviest)).then_some(cap)
}

/// Rounds numbers whose magnitudes add up to `total`, so that all their sums are exact. Only zero
/// becomes zero.
#[inline(always)]
pub fn rounding(total: f64) -> impl Fn(f64) -> f64 {
    let power = f64::from_bits((total.max(1e-290) * 1.001).to_bits() & 0x7FF << 52);
    // Adding this and taking it away again drops the bits below the quantum.
    let shifter = 2.0 * power;
    let quantum = shifter * f64::EPSILON;
    move |value| {
        let rounded = value.abs() + shifter - shifter;
        let magnitude = if rounded > quantum { rounded } else { quantum };
        if value == 0.0 { 0.0 } else { magnitude.copysign(value) }
    }
}
