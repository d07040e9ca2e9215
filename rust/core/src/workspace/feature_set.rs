//! A set of features.

use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct FeatureSet(SmallVec<[u64; 2]>);

impl FeatureSet {
    #[inline(always)]
    pub fn contains(&self, feature: u32) -> bool {
        self.0.get(feature as usize / 64).is_some_and(|word| word >> (feature % 64) & 1 == 1)
    }

    pub fn insert(&mut self, feature: u32) {
        let word = feature as usize / 64;
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (feature % 64);
    }
}
