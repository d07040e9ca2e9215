//! The loss of one row, given a node's answer.

use crate::Targets;

/// A loss in the units that scikit-learn reports. Several outputs are averaged.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    /// Whether the likeliest class is wrong.
    ErrorRate,
    /// Summed over the classes, and halved where there are two.
    Brier,
    /// Minus the logarithm of the true class's share.
    LogLoss,
    /// The squared difference.
    SquaredError,
    /// The absolute difference.
    AbsoluteError,
    /// The Poisson deviance.
    PoissonDeviance,
}

impl Metric {
    /// The error rate for classes, or else the squared error.
    pub fn plain(targets: &Targets) -> Self {
        if targets.n_classes.is_empty() { Self::SquaredError } else { Self::ErrorRate }
    }

    pub(super) fn is_for_classes(self) -> bool {
        matches!(self, Self::ErrorRate | Self::Brier | Self::LogLoss)
    }

    pub(super) fn loss(self, targets: &Targets, row: usize, mut answer: &[f64]) -> f64 {
        if !self.is_for_classes() {
            let losses =
                answer.iter().zip(targets.values_of(row)).map(|(&one, &target)| self.of_value(one, target));
            return losses.sum::<f64>() / answer.len() as f64;
        }
        let mut loss = 0.0;
        for (&label, &n_classes) in targets.labels_of(row).iter().zip(&targets.n_classes) {
            let shares = answer.split_off(..n_classes).expect("the widths were checked");
            loss += self.of_shares(shares, label as usize);
        }
        loss / targets.n_classes.len() as f64
    }

    fn of_shares(self, shares: &[f64], label: usize) -> f64 {
        match self {
            Self::LogLoss => -shares[label].clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln(),
            Self::Brier if shares.len() == 2 => (1.0 - shares[label]).powi(2),
            Self::Brier => shares.iter().map(|share| share * share).sum::<f64>() - 2.0 * shares[label] + 1.0,
            _ => f64::from(likeliest(shares) != label),
        }
    }

    fn of_value(self, answer: f64, target: f64) -> f64 {
        match self {
            Self::AbsoluteError => (answer - target).abs(),
            Self::PoissonDeviance if target > 0.0 => {
                2.0 * (target * (target / answer.max(f64::EPSILON * target)).ln() + answer - target)
            }
            Self::PoissonDeviance => 2.0 * answer,
            _ => (answer - target).powi(2),
        }
    }
}

/// The first class with the largest share.
pub(super) fn likeliest(shares: &[f64]) -> usize {
    (0..shares.len()).fold(0, |best, class| if shares[class] > shares[best] { class } else { best })
}
