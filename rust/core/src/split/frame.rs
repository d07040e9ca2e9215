//! What the search of one node needs to know about the node as a whole.

use super::sweep::MedianOrder;
use super::workspace::exact_width;
use super::{Noise, Plan, Span, TIE, Workspace};
use crate::tree::Node;
use crate::{Objective, Result, Sample};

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
    /// Whether some rows were given less than their weight. See [`weight_cap`].
    is_capped: bool,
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
        let cap = if plan.has_extreme_weights { weight_cap(sample, rows.clone()) } else { None };
        let weight = |row: usize| cap.map_or(sample.weight(row), |cap| sample.weight(row).min(cap));
        if sample.weights.is_some() && !packing.has_weight() {
            let round = rounding(if cap.is_some() { rows.clone().map(weight).sum() } else { node.weight });
            rows.clone().for_each(|row| space.exact[row * width] = round(weight(row)));
        }
        for column in 0..sample.n_values {
            let offset = |row: usize| sample.values[row * sample.n_values + column] - centre(column);
            let round = rounding(rows.clone().map(|row| (weight(row) * offset(row)).abs()).sum());
            for row in rows.clone() {
                space.exact[row * width + first_value + column] = round(weight(row) * offset(row));
            }
        }
        let spread = node.weight * node.impurity;
        Self { centre: centre(0), weight: node.weight, spread, is_capped: cap.is_some() }
    }
}

/// A row that outweighs others by this factor decides as if it outweighed them by any more.
pub const DECISIVE_WEIGHT: f64 = (1_u64 << 32) as f64;

/// Where a node's heavy rows all have one target, the light rows decide its split, and rounding must not
/// lose them. The search then takes the heavy rows to weigh only this much.
fn weight_cap(sample: &Sample, rows: impl Iterator<Item = usize> + Clone) -> Option<f64> {
    let heaviest = sample.heaviest(rows.clone());
    let differs = |&row: &usize| {
        sample.labels_of(row) != sample.labels_of(heaviest)
            || sample.values_of(row) != sample.values_of(heaviest)
    };
    let cap = DECISIVE_WEIGHT * rows.filter(differs).map(|row| sample.weight(row)).sum::<f64>();
    (0.0 < cap && cap < sample.weight(heaviest)).then_some(cap)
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
    /// Set only where a feature is charged.
    pub noise: Noise,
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
                (f64::INFINITY, TIE * cost + 1e-14 * self.weight * sums[0] * sums[0])
            }
            Objective::Poisson => {
                let size: f64 =
                    sums.iter().filter(|mean| **mean > 0.0).map(|mean| mean * (1.0 + mean.ln().abs())).sum();
                (cost, TIE * cost + 1e-14 * self.weight * size)
            }
            _ => (cost, TIE * cost + 1e-14 * self.weight),
        };
        if let Objective::AbsoluteError = plan.params.objective {
            self.medians.resize_with(sample.n_values, MedianOrder::default);
            for (output, order) in self.medians.iter_mut().enumerate() {
                order.sort(space, span, output, sums[output])?;
            }
        }
        if epoch.is_capped {
            self.ceiling = f64::INFINITY;
        }
        Ok(())
    }

    /// Measures the noise of a node that has been described.
    pub fn measure_noise(&mut self, plan: &Plan, space: &Workspace, span: &Span, node: &Node, sums: &[f64]) {
        self.noise = match plan.params.objective {
            Objective::SquaredError { .. } if exact_width(&space.sample) == 1 => {
                Noise::of_variance(node.impurity)
            }
            Objective::AbsoluteError => Noise::of_medians(space, span, self, sums),
            Objective::Custom(_) => Noise::of_rows(space, span, self, |value| sums[value] / self.weight),
            _ => Noise::of_rows(space, span, self, |value| sums[value]),
        };
    }
}
