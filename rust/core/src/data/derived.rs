//! Numeric columns that stand in a data set for the growth of one tree.

use super::Dataset;
use super::column::{Column, Rank, Ranks, Scale, with_ranks};
use crate::Result;

/// Whole numbers below `n_values` that are computed from one feature.
#[derive(Clone, Copy)]
pub struct DerivedColumn<'a> {
    pub source: u32,
    pub n_values: usize,
    pub values: &'a [u8],
}

impl Dataset {
    /// Runs `work` while these columns follow the features.
    pub(crate) fn with_derived<'a, T>(
        &mut self,
        mut columns: impl Iterator<Item = DerivedColumn<'a>>,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let n_features = self.n_features();
        let result = columns.try_for_each(|column| self.append(column)).and_then(|()| work(self));
        self.columns.truncate(n_features);
        self.ranks.truncate(n_features);
        self.orders.truncate(n_features);
        self.sources.clear();
        result
    }

    fn append(&mut self, derived: DerivedColumn) -> Result<()> {
        let mut ranks = Ranks::zeroed(self.n_rows, derived.n_values)?;
        with_ranks!(&mut ranks, ranks => for (rank, &value) in ranks.iter_mut().zip(derived.values) {
            *rank = Rank::from_u32(value.into());
        });
        self.columns.push(Column::new(Scale::Offset(0.0), derived.n_values, false));
        self.ranks.push(ranks);
        self.orders.push(Vec::new());
        self.sources.push(derived.source);
        Ok(())
    }

    /// The feature that a column is, or that it was computed from.
    pub(crate) fn source(&self, column: u32) -> u32 {
        let n_features = self.columns.len() - self.sources.len();
        (column as usize).checked_sub(n_features).map_or(column, |place| self.sources[place])
    }
}
