//! The built-in impurities over any number of outputs.

use super::{Batch, Criterion, Objective, Traits};
use crate::simd::log2;
use crate::{Result, Simd, memory};

#[inline(always)]
pub fn x_log2_x(x: f64) -> f64 {
    if x > 0.0 { x * log2(x) } else { 0.0 }
}

#[derive(Clone, Copy)]
enum Kind {
    Gini,
    Entropy,
    Squared,
    Poisson,
}

/// An impurity that is a mean over outputs of one term for each sum. For regression it leaves out
/// the part that no split can change.
#[derive(Clone, Copy)]
pub struct Builtin {
    kind: Kind,
    outputs: f64,
}

impl Builtin {
    pub fn new(objective: Objective, outputs: usize) -> Self {
        let kind = match objective {
            Objective::Gini => Kind::Gini,
            Objective::Entropy | Objective::GainRatio => Kind::Entropy,
            Objective::Poisson => Kind::Poisson,
            _ => Kind::Squared,
        };
        Self { kind, outputs: outputs as f64 }
    }

    #[inline(always)]
    fn term(kind: Kind, sum: f64, weight: f64) -> f64 {
        let mean = sum / weight;
        match kind {
            Kind::Gini => mean * (1.0 - mean),
            Kind::Entropy => 0.0 - x_log2_x(mean),
            Kind::Squared => -mean * mean,
            // A node that would predict zero has an infinite deviance on any positive target.
            Kind::Poisson if mean <= 0.0 => f64::INFINITY,
            Kind::Poisson => -mean * mean.ln(),
        }
    }

    pub fn of(&self, sums: &[f64], weight: f64) -> f64 {
        let present = sums.iter().filter(|sum| **sum != 0.0);
        present.map(|&sum| Self::term(self.kind, sum, weight)).sum::<f64>() / self.outputs
    }
}

impl Criterion for Builtin {
    fn traits(&self) -> Traits {
        Traits { impurity: true, parallel: true, ..Traits::default() }
    }

    fn impurity(&self, nodes: Batch) -> Result<Vec<f64>> {
        let mut out: Vec<f64> = memory::zeroed(nodes.weights.len())?;
        let share = 1.0 / self.outputs;
        Simd::best().vectorize(
            #[inline(always)]
            || {
                for sums in nodes.columns() {
                    let cells = out.iter_mut().zip(sums.iter().zip(&nodes.weights));
                    macro_rules! add {
                        ($($kind:path),*) => {
                            match self.kind {
                                $($kind => for (out, (sum, w)) in cells { *out += share * Self::term($kind, *sum, *w) },)*
                            }
                        };
                    }
                    add!(Kind::Gini, Kind::Entropy, Kind::Squared, Kind::Poisson);
                }
            },
        );
        Ok(out)
    }
}
