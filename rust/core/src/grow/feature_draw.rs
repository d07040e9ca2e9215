//! Draws a node's features without replacement, in time that follows the draws.

use fastrand::Rng;

use crate::{Result, memory};

pub struct FeatureDraw {
    /// All features in order, except that a Fisher-Yates shuffle has brought the drawn ones to the front.
    features: Vec<u32>,
    /// For each step of that shuffle, the place that it took its feature from.
    swaps: Vec<u32>,
}

impl FeatureDraw {
    pub fn new(n_features: usize) -> Result<Self> {
        Ok(Self { features: memory::collected(0..n_features as u32)?, swaps: memory::reserved(n_features)? })
    }

    pub fn n_drawn(&self) -> usize {
        self.swaps.len()
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.swaps.len() == self.features.len()
    }

    /// Draws up to `n_wanted` more.
    #[inline]
    pub fn more(&mut self, rng: &mut Rng, n_wanted: usize) -> &[u32] {
        let places = self.swaps.len()..self.features.len().min(self.swaps.len() + n_wanted);
        for place in places.clone() {
            let other = rng.u32(place as u32..self.features.len() as u32);
            self.features.swap(place, other as usize);
            self.swaps.push(other);
        }
        &self.features[places]
    }

    /// Puts every feature back.
    #[inline]
    pub fn reset(&mut self) {
        while let Some(other) = self.swaps.pop() {
            self.features.swap(self.swaps.len(), other as usize);
        }
    }
}
