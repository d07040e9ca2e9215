//! Weighted quantiles.

/// A number and its weight.
#[derive(Clone, Copy)]
pub struct WeightedValue {
    /// Not NaN.
    pub value: f64,
    /// Not negative.
    pub weight: f64,
}

fn total_weight(values: &[WeightedValue]) -> f64 {
    values.iter().map(|one| one.weight).sum()
}

/// The least value at which the weight of the values up to it reaches `goal`, or else the greatest.
fn first_reaching(mut values: &mut [WeightedValue], mut goal: f64) -> f64 {
    loop {
        let (lower, middle, upper) =
            values.select_nth_unstable_by(values.len() / 2, |a, b| a.value.total_cmp(&b.value));
        let below = total_weight(lower);
        if below >= goal && !lower.is_empty() {
            values = lower;
        } else if below + middle.weight >= goal || upper.is_empty() {
            return middle.value;
        } else {
            goal -= below + middle.weight;
            values = upper;
        }
    }
}

/// The least of the values that minimise the quantile loss. It reorders `values`, which are not empty.
pub fn lower_quantile(values: &mut [WeightedValue], level: f64) -> f64 {
    first_reaching(values, level * total_weight(values) * (1.0 - 1e-13))
}

/// The middle of the values that minimise the quantile loss. It reorders `values`, which are not empty.
pub fn middle_quantile(values: &mut [WeightedValue], level: f64) -> f64 {
    let weight = total_weight(values);
    let slack = 1e-12 * weight;
    first_reaching(values, level * weight - slack).midpoint(first_reaching(values, level * weight + slack))
}
