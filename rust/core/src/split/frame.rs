//! What the search of one node needs to know about the node as a whole.

use super::sweep::MedianOrder;
use super::workspace::exact_width;
use super::{Plan, Span, TIE, Workspace};
use crate::tree::Node;
use crate::{Objective, Result};

/// The scale at which a stretch of [`Workspace::exact`] was last rounded.
///
/// Weights and centred values are rounded to multiples of a power of two that is small enough for
/// every sum of them to be exact. Sums then depend on no order and survive subtraction, so all walks
/// give the same scores, and a class that is absent is exactly zero. The rounding is relative to a
/// node, so a much smaller descendant starts a new epoch.
#[derive(Clone, Copy)]
pub struct Epoch {
    centre: f64,
    weight: f64,
    spread: f64,
}

impl Epoch {
    /// This epoch, if it is still fine enough for a descendant.
    pub fn carried(self, plan: &Plan, space: &Workspace, node: &Node) -> Option<Self> {
        let fine = node.weight * 64.0 > self.weight && node.weight * node.impurity * 4096.0 > self.spread;
        (plan.direct && (fine || space.has_counts())).then_some(self)
    }

    /// Rounds a node's rows afresh. `sums` are the node's class weights or values.
    pub fn start(plan: &Plan, space: &mut Workspace, span: &Span, node: &Node, sums: &[f64]) -> Self {
        let centred =
            matches!(plan.params.objective, Objective::SquaredError { l2: 0.0 } | Objective::AbsoluteError);
        let centre = |column: usize| if centred { sums[column] } else { 0.0 };
        let (sample, packing, width) = (&*space.sample, space.packing, exact_width(&space.sample));
        let rows = space.entries[span.rows.clone()].iter().map(|&entry| packing.row(entry));
        let first_value = width - sample.n_values;
        if let Some(weights) = sample.weights.as_ref().filter(|_| !packing.has_weight()) {
            let round = rounding(node.weight);
            rows.clone().for_each(|row| space.exact[row * width] = round(weights[row]));
        }
        for column in 0..sample.n_values {
            let offset = |row: usize| sample.values[row * sample.n_values + column] - centre(column);
            let round = rounding(rows.clone().map(|row| (sample.weight(row) * offset(row)).abs()).sum());
            for row in rows.clone() {
                space.exact[row * width + first_value + column] = round(sample.weight(row) * offset(row));
            }
        }
        Self { centre: centre(0), weight: node.weight, spread: node.weight * node.impurity }
    }
}

/// Rounds numbers whose magnitudes add up to `total`, so that all their sums are exact. Only zero
/// becomes zero.
#[inline(always)]
pub fn rounding(total: f64) -> impl Fn(f64) -> f64 {
    let power = f64::from_bits((total.max(1e-290) * 1.001).to_bits() & 0x7FF << 52);
    let (shifter, quantum) = (2.0 * power, 2.0 * power * f64::EPSILON);
    move |value| {
        let magnitude = value.abs() + shifter - shifter;
        if value == 0.0 {
            0.0
        } else {
            (if magnitude > quantum { magnitude } else { quantum }).copysign(value)
        }
    }
}

#[derive(Default)]
pub struct Frame {
    pub count: f64,
    pub weight: f64,
    /// The weight of each of `classes`, or else the sum of each value.
    pub sums: Vec<f64>,
    /// What was subtracted from the first value.
    pub centre: f64,
    /// The classes that have a place in a bin, and each class's place.
    pub classes: Vec<u32>,
    pub places: Vec<u32>,
    /// Gains that are closer than this are tied.
    pub tolerance: f64,
    /// No split can gain more than this.
    pub ceiling: f64,
    pub medians: Vec<MedianOrder>,
}

impl Frame {
    /// Gives places to these classes only, so that bins are no wider than the node needs.
    pub fn place(&mut self, classes: impl Iterator<Item = u32>, n_classes: usize) {
        self.classes.clear();
        self.classes.extend(classes);
        self.places.resize(n_classes, 0);
        for (place, &class) in self.classes.iter().enumerate() {
            self.places[class as usize] = place as u32;
        }
    }

    /// Describes a node whose classes have been placed.
    pub fn describe(
        &mut self,
        plan: &Plan,
        space: &Workspace,
        span: &Span,
        node: &Node,
        sums: &[f64],
        epoch: Epoch,
    ) -> Result<()> {
        let (sample, rows) = (&*space.sample, space.rows(span));
        let (width, weighted) = (exact_width(sample), sample.weights.is_some());
        (self.count, self.weight, self.centre) = (rows.len() as f64, node.weight, epoch.centre);
        self.sums.clear();
        if space.has_counts() {
            self.sums.extend(self.classes.iter().map(|&class| sums[class as usize]));
        } else if sample.n_values == 0 {
            self.sums.resize(self.classes.len(), 0.0);
            rows.for_each(|row| {
                sample.for_each_class(row, |class| self.sums[self.places[class] as usize] += space.exact[row])
            });
            self.weight =
                self.sums.iter().take(if plan.direct { usize::MAX } else { sample.n_classes[0] }).sum();
        } else {
            match width {
                1 => self.sums.extend(space.sum(span, |row| [space.exact[row]])),
                2 => self.sums.extend(space.sum(span, |row| space.exact.as_chunks::<2>().0[row])),
                _ => self.sums.extend(
                    (0..width).flat_map(|column| space.sum(span, |row| [space.exact[row * width + column]])),
                ),
            }
            if weighted {
                self.weight = self.sums.remove(0);
            }
        }
        let cost = node.weight * node.impurity;
        // The second term covers the rounding of sums that are much larger than the node's impurity.
        (self.ceiling, self.tolerance) = match plan.params.objective {
            Objective::Custom(_) => (f64::INFINITY, 0.0),
            Objective::AbsoluteError | Objective::SquaredError { l2: 0.0 } => (cost, TIE * cost),
            Objective::SquaredError { .. } => {
                (f64::INFINITY, TIE * cost + 1e-14 * node.weight * sums[0] * sums[0])
            }
            Objective::Poisson => {
                let size: f64 =
                    sums.iter().filter(|mean| **mean > 0.0).map(|mean| mean * (1.0 + mean.ln().abs())).sum();
                (cost, TIE * cost + 1e-14 * node.weight * size)
            }
            _ => (cost, TIE * cost + 1e-14 * node.weight),
        };
        if let Objective::AbsoluteError = plan.params.objective {
            self.medians.resize_with(sample.n_values, MedianOrder::default);
            for (output, order) in self.medians.iter_mut().enumerate() {
                order.sort(space, span, output, sums[output])?;
            }
        }
        Ok(())
    }
}
