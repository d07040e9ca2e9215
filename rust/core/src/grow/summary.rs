//! A node's size, sums and impurity, from its rows.

use crate::plan::Plan;
use crate::simd::staged;
use crate::stats::{NodeValues, WeightedValue, middle_quantile};
use crate::tree::Node;
use crate::workspace::{Span, Workspace};
use crate::{Result, memory};

pub struct Summary {
    pub node: Node,
    /// Whether all rows have the same target. This never rests on a rounded impurity.
    pub is_pure: bool,
}

/// Writes a node's class weights, its means or medians, or the sums of its custom statistics. `sums` start at zero.
#[inline(always)]
pub fn summarize(plan: &Plan, space: &Workspace, span: &Span, sums: &mut [f64]) -> Result<Summary> {
    if let (&[entry], [answer]) = (space.entries_of(span), &mut *sums)
        && plan.node_values.are_answers()
    {
        // Half the nodes of a full regression tree have one row.
        let row = space.format.row(entry);
        *answer = space.targets.values[row] + 0.0;
        return Ok(Summary { node: Node::leaf(1, space.targets.weight(row), 0.0), is_pure: true });
    }
    summarize_rows(plan, space, span, sums)
}

#[inline(always)]
fn summarize_rows(plan: &Plan, space: &Workspace, span: &Span, sums: &mut [f64]) -> Result<Summary> {
    if space.targets.n_values == 0 {
        add_up_classes(space, span, sums);
        return Ok(summarize_classes(plan, space, span.rows.len(), sums));
    }
    let (mut weight, mut cost) = (0.0, 0.0);
    for (column, sum) in sums.iter_mut().enumerate() {
        let summary = Values { space, span, column }.summarize(plan)?;
        *sum = summary.sum;
        weight = summary.weight;
        cost += summary.cost;
    }
    let node = Node::leaf(span.rows.len() as u32, weight, cost / (weight * sums.len() as f64));
    Ok(Summary { node, is_pure: has_one_target(space, span) })
}

/// The summary of a node with these class weights.
pub fn summarize_classes(plan: &Plan, space: &Workspace, n_rows: usize, class_weights: &[f64]) -> Summary {
    let weight = class_weights[..space.targets.n_classes[0]].iter().sum();
    let is_pure = class_weights.iter().filter(|class| **class > 0.0).count() == space.targets.n_classes.len();
    let impurity = if is_pure { 0.0 } else { plan.criterion.class_impurity(class_weights, weight) };
    Summary { node: Node::leaf(n_rows as u32, weight, impurity), is_pure }
}

fn add_up_classes(space: &Workspace, span: &Span, sums: &mut [f64]) {
    let (targets, format, entries) = (&*space.targets, space.format, space.entries_of(span));
    let count = |entry| if format.has_weight() { format.weight(entry) } else { 1 };
    if !format.has_class {
        space
            .rows(span)
            .for_each(|row| targets.for_each_class(row, |class| sums[class] += targets.weight(row)));
    } else if !space.has_whole_counts() {
        let read = |entry| (format.class(entry) as usize, targets.weight(format.row(entry)));
        staged(entries, read, |(class, weight)| sums[class] += weight);
    } else if let [first, second] = sums {
        *second = entries.iter().map(|&entry| format.class(entry) * count(entry)).sum::<u32>().into();
        *first = f64::from(entries.iter().map(|&entry| count(entry)).sum::<u32>()) - *second;
    } else {
        let read = |entry| (format.class(entry) as usize, count(entry));
        staged(entries, read, |(class, count)| sums[class] += f64::from(count));
    }
}

fn has_one_target(space: &Workspace, span: &Span) -> bool {
    let (targets, mut rows) = (&*space.targets, space.rows(span));
    let first = rows.next().expect("a node has rows");
    let has_one_class = !targets.labels.is_empty()
        && rows.clone().all(|row| targets.labels_of(row) == targets.labels_of(first));
    has_one_class || rows.all(|row| targets.values_of(row).iter().eq(targets.values_of(first)))
}

/// One column of a node's values.
#[derive(Clone, Copy)]
struct Values<'a> {
    space: &'a Workspace<'a>,
    span: &'a Span,
    column: usize,
}

struct ColumnSummary {
    weight: f64,
    /// The mean, the median or the sum.
    sum: f64,
    /// Impurity times weight.
    cost: f64,
}

/// Weighted sums of the values' offsets from an origin.
struct Offsets {
    origin: f64,
    weight: f64,
    sum: f64,
    squares: f64,
}

impl Offsets {
    /// The squares about the mean.
    fn centred_squares(&self) -> f64 {
        self.squares - self.sum * (self.sum / self.weight)
    }
}

impl Values<'_> {
    #[inline(always)]
    fn value(self, row: usize) -> f64 {
        self.space.targets.values[row * self.space.targets.n_values + self.column]
    }

    #[inline(always)]
    fn offsets(self, origin: f64) -> Offsets {
        let terms = |weight: f64, offset: f64| [weight, weight * offset, weight * offset * offset];
        let Self { space, span, .. } = self;
        let (values, n_values) = (&space.targets.values[self.column..], space.targets.n_values);
        let [weight, sum, squares] = match space.targets.weights.as_deref() {
            Some(weights) => space.sum(span, move |row| terms(weights[row], values[row * n_values] - origin)),
            None => {
                let [sum, squares] = space.sum(span, move |row| {
                    let offset = values[row * n_values] - origin;
                    [offset, offset * offset]
                });
                [span.rows.len() as f64, sum, squares]
            }
        };
        Offsets { origin, weight, sum, squares }
    }

    fn total_loss(self, loss: impl Fn(f64) -> f64) -> f64 {
        self.space.rows(self.span).map(|row| self.space.targets.weight(row) * loss(self.value(row))).sum()
    }

    #[inline(always)]
    fn summarize(self, plan: &Plan) -> Result<ColumnSummary> {
        let (targets, rows) = (&*self.space.targets, self.space.rows(self.span));
        let is_custom = plan.node_values == NodeValues::Custom;
        // Offsets from one of the values keep a constant target's mean exact.
        let first = self.space.format.row(self.space.entries[self.span.rows.start]);
        let mut offsets = self.offsets(if is_custom { 0.0 } else { self.value(first) });
        if is_custom {
            return Ok(ColumnSummary { weight: offsets.weight, sum: offsets.sum, cost: f64::NAN });
        }
        if targets.weights.is_some() && offsets.centred_squares() < 1e-7 * offsets.squares {
            // A light row can lie any distance from the mean, which would cost the mean its digits.
            offsets = self.offsets(self.value(targets.heaviest(rows.clone())));
        }
        let mean_offset = offsets.sum / offsets.weight;
        let answer = if plan.node_values == NodeValues::Medians {
            let weighted =
                rows.map(|row| WeightedValue { value: self.value(row), weight: targets.weight(row) });
            middle_quantile(&mut memory::collected(weighted)?, 0.5)
        } else {
            offsets.origin + mean_offset
        };
        let cost = match plan.criterion.row_loss() {
            Some(loss) => self.total_loss(|value| loss(value, answer)).max(0.0),
            // If the origin is far from the mean, the subtraction has lost too many digits.
            None if offsets.centred_squares() < 1e-3 * offsets.squares => {
                self.total_loss(|value| (value - offsets.origin - mean_offset).powi(2))
            }
            None => offsets.centred_squares(),
        };
        Ok(ColumnSummary { weight: offsets.weight, sum: answer, cost })
    }
}
