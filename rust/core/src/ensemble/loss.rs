//! The losses that boosting minimises.

use std::f64::consts::LN_2;

use crate::simd::{exp, log2};

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Squared,
    Absolute,
    /// Squared up to this quantile of the absolute errors, and absolute beyond.
    Huber(f64),
    Quantile(f64),
    /// One score for two classes.
    Binomial,
    Exponential,
    /// One score for each class.
    Multinomial,
}

/// A loss at one raw score.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Slope {
    /// The negative gradient.
    pub residual: f64,
    pub curvature: f64,
}

impl Loss {
    /// Whether a Newton step sets the leaves.
    pub fn is_smooth(self) -> bool {
        !matches!(self, Self::Absolute | Self::Huber(_) | Self::Quantile(_))
    }

    /// The residuals on either side of the kink, if the loss has one where a score equals its target.
    pub(super) fn kink(self) -> Option<[f64; 2]> {
        match self {
            Self::Absolute => Some([-1.0, 1.0]),
            Self::Quantile(level) => Some([level - 1.0, level]),
            _ => None,
        }
    }

    /// [`Self::evaluate`] for many rows.
    #[inline(always)]
    pub(super) fn evaluate_all(
        self,
        y: &[f64],
        raw: &[f64],
        delta: f64,
        slopes: &mut [Slope],
        losses: &mut [f64],
    ) {
        #[inline(always)]
        fn each(
            loss: Loss,
            n_scores: usize,
            (y, raw, delta): (&[f64], &[f64], f64),
            slopes: &mut [Slope],
            losses: &mut [f64],
        ) {
            let scores = raw.chunks_exact(n_scores).zip(slopes.chunks_exact_mut(n_scores));
            for ((raw, slopes), (&y, out)) in scores.zip(y.iter().zip(losses)) {
                *out = loss.evaluate(y, raw, delta, slopes);
            }
        }
        // With the loss and its width known, the commonest loops are vectorised.
        match self {
            Self::Squared => each(Self::Squared, 1, (y, raw, delta), slopes, losses),
            Self::Binomial => each(Self::Binomial, 1, (y, raw, delta), slopes, losses),
            _ => each(self, raw.len() / y.len(), (y, raw, delta), slopes, losses),
        }
    }

    /// One row's loss, in the units that scikit-learn reports, and its slope at each raw score.
    #[inline(always)]
    fn evaluate(self, y: f64, raw: &[f64], delta: f64, slopes: &mut [Slope]) -> f64 {
        let error = y - raw[0];
        let (loss, residual, curvature) = match self {
            Self::Squared => (error * error, error, 1.0),
            Self::Absolute => (error.abs(), if error >= 0.0 { 1.0 } else { -1.0 }, 1.0),
            Self::Huber(_) => {
                let clipped = error.clamp(-delta, delta);
                (clipped * (error - 0.5 * clipped), clipped, 1.0)
            }
            Self::Quantile(level) => {
                let residual = if error >= 0.0 { level } else { level - 1.0 };
                (residual * error, residual, 1.0)
            }
            Self::Binomial => {
                let sign = 2.0 * y - 1.0;
                let (margin, odds) = (sign * raw[0], exp(-raw[0].abs()));
                let larger = 1.0 / (1.0 + odds);
                let wrong = larger * if margin >= 0.0 { odds } else { 1.0 };
                (
                    2.0 * ((if margin < 0.0 { -margin } else { 0.0 }) - LN_2 * log2(larger)),
                    sign * wrong,
                    odds * larger * larger,
                )
            }
            Self::Exponential => {
                let loss = exp(((1.0 - 2.0 * y) * raw[0]).min(300.0));
                (loss, (2.0 * y - 1.0) * loss, loss)
            }
            Self::Multinomial => {
                let top = raw.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                slopes.iter_mut().zip(raw).for_each(|(slope, raw)| slope.residual = exp(raw - top));
                let total: f64 = slopes.iter().map(|slope| slope.residual).sum();
                for (class, slope) in slopes.iter_mut().enumerate() {
                    let share = slope.residual / total;
                    *slope = Slope {
                        residual: f64::from(class == y as usize) - share,
                        curvature: share * (1.0 - share),
                    };
                }
                return total.ln() + top - raw[y as usize];
            }
        };
        slopes[0] = Slope { residual, curvature };
        loss
    }

    /// The step for rows with these errors and weights, under a loss that is not smooth.
    pub(super) fn step(self, errors: &mut [(f64, f64)], delta: f64) -> f64 {
        let middle = quantile(errors, if let Self::Quantile(level) = self { level } else { 0.5 });
        let Self::Huber(_) = self else { return middle };
        let pull: f64 =
            errors.iter().map(|(error, weight)| weight * (error - middle).clamp(-delta, delta)).sum();
        middle + pull / errors.iter().map(|error| error.1).sum::<f64>()
    }
}

/// The least value at which this share of the weight is reached.
pub(super) fn quantile(mut values: &mut [(f64, f64)], level: f64) -> f64 {
    let weight = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
    let mut goal = level * weight(values) * (1.0 - 1e-13);
    loop {
        let (lower, middle, upper) =
            values.select_nth_unstable_by(values.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let below = weight(lower);
        values = match below + middle.1 {
            _ if below >= goal && !lower.is_empty() => lower,
            reached if reached >= goal || upper.is_empty() => return middle.0,
            reached => {
                goal -= reached;
                upper
            }
        };
    }
}
