//! Gauss-Legendre quadrature on the unit interval.

use std::f64::consts::PI;

/// Points that one walk of a tree integrates over.
pub const MAX_POINTS: usize = 8;

/// Some of a rule's points. Places beyond `len` hold a harmless point of no weight.
#[derive(Clone, Copy)]
pub struct Points {
    pub len: usize,
    pub places: [f64; MAX_POINTS],
    pub weights: [f64; MAX_POINTS],
}

/// The points that integrate a path of this many distinct features.
///
/// Half as many are exact. The integrand is a product of lines that stay between 0 and 1, whose error
/// falls like `exp(-2 points² / features)`, so a very long path needs fewer to reach float64's precision.
pub fn n_points_for(n_features: usize) -> usize {
    n_features.div_ceil(2).min((20 * n_features).isqrt() + 1)
}

/// The rule of `n` points, in groups.
pub fn rule(n: usize) -> Vec<Points> {
    let group = |first: usize| {
        let len = MAX_POINTS.min(n - first);
        let mut points = Points { len, places: [0.5; MAX_POINTS], weights: [0.0; MAX_POINTS] };
        for index in 0..len {
            // Newton's method, from the usual first guess at a root of the Legendre polynomial.
            let mut root = (PI * ((first + index) as f64 + 0.75) / (n as f64 + 0.5)).cos();
            for _ in 0..6 {
                let at = legendre(n, root);
                root -= at.value / at.slope;
            }
            points.places[index] = (1.0 - root) / 2.0;
            points.weights[index] = 1.0 / ((1.0 - root * root) * legendre(n, root).slope.powi(2));
        }
        points
    };
    (0..n).step_by(MAX_POINTS).map(group).collect()
}

struct Tangent {
    value: f64,
    slope: f64,
}

fn legendre(degree: usize, x: f64) -> Tangent {
    let (mut lower, mut value) = (0.0, 1.0);
    for k in (1..=degree).map(|k| k as f64) {
        let higher = ((2.0 * k - 1.0) * x * value - (k - 1.0) * lower) / k;
        lower = value;
        value = higher;
    }
    Tangent { value, slope: degree as f64 * (x * value - lower) / (x * x - 1.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_power_of_a_path_is_integrated_on_both_sides_of_the_cap() {
        for n_features in [1, 2, 7, 16, 17, 80, 90, 1000] {
            let term = |points: &Points| -> f64 {
                (0..MAX_POINTS).map(|at| points.weights[at] * points.places[at].powi(n_features - 1)).sum()
            };
            let integral: f64 = rule(n_points_for(n_features as usize)).iter().map(term).sum();
            assert!((integral * f64::from(n_features) - 1.0).abs() < 1e-11, "{n_features}: {integral}");
        }
    }
}
