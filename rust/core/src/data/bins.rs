//! Distinct values to ranks, merged into quantile bins on request.

use super::column::{Column, Scale};
use crate::{Result, memory};

/// How one feature's values are merged.
#[derive(Clone, Copy)]
pub struct Binning<'a> {
    pub max_bins: usize,
    /// A bin that would reach across one of these is divided there.
    pub edges: &'a [f64],
}

/// A column's distinct values in order, with the rows that hold each.
pub struct Distinct {
    values: Vec<f64>,
    /// The number of rows up to and including each value.
    ends: Vec<u32>,
    has_missing: bool,
}

impl Distinct {
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        Ok(Self {
            values: memory::reserved(capacity)?,
            ends: memory::reserved(capacity)?,
            has_missing: false,
        })
    }

    /// Adds `count` rows of a value that is no lower than the last (NaN is the highest), and
    /// returns the value's index.
    #[inline(always)]
    pub fn push(&mut self, value: f64, count: u32) -> u32 {
        if value.is_nan() {
            self.has_missing = true;
            return self.values.len() as u32;
        }
        match self.ends.last_mut() {
            Some(end) if self.values.last() == Some(&value) => *end += count,
            end => {
                let before = end.map_or(0, |end| *end);
                self.values.push(value + 0.0);
                self.ends.push(before + count);
            }
        }
        self.values.len() as u32 - 1
    }

    /// The column, and the rank of each index that [`Self::push`] gave.
    pub fn into_column(self, binning: Option<Binning>) -> Result<(Column, Vec<u32>)> {
        let Self { mut values, ends, has_missing } = self;
        let n_values = values.len();
        let Some(Binning { max_bins, edges }) = binning.filter(|binning| binning.max_bins < n_values) else {
            values.shrink_to_fit();
            let ranks = memory::collected(0..n_values as u32 + 1)?;
            return Ok((Column::new(Scale::Table(values), n_values, has_missing), ranks));
        };
        let total = ends[n_values - 1];
        let mut bins: Vec<[f64; 2]> = memory::reserved(max_bins + edges.len())?;
        let mut ranks = memory::reserved(n_values + 1)?;
        let (mut goal, mut before, mut n_left) = (0, 0, max_bins as u32);
        for (&value, &end) in values.iter().zip(&ends) {
            // A bin takes an equal share of the rows that are left, so a heavy value uses up one bin
            // only. A value belongs to the bin in which its middle row falls.
            if n_left > 0 && before + (end - before) / 2 >= goal {
                goal = before + (total - before).div_ceil(n_left);
                n_left -= 1;
                bins.push([value; 2]);
            } else if edges.iter().any(|edge| (bins[bins.len() - 1][1]..value).contains(edge)) {
                bins.push([value; 2]);
            }
            let bin = bins.len() - 1;
            bins[bin][1] = value;
            ranks.push(bin as u32);
            before = end;
        }
        let n_bins = bins.len();
        ranks.push(n_bins as u32);
        Ok((Column::new(Scale::Bins(bins), n_bins, has_missing), ranks))
    }
}

/// The thresholds between at most `max_bins` quantile bins of values, each given with its rows.
pub fn quantile_edges(mut items: Vec<(f64, u64)>, max_bins: usize) -> Result<Vec<f64>> {
    items.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let scale = (f64::from(1 << 30) / items.iter().map(|item| item.1 as f64).sum::<f64>()).min(1.0);
    let mut distinct = Distinct::with_capacity(items.len())?;
    for (value, count) in items {
        distinct.push(value, (count as f64 * scale).ceil() as u32);
    }
    let column = distinct.into_column(Some(Binning { max_bins, edges: &[] }))?.0;
    Ok((1..column.n_values() as u32).map(|rank| column.midpoint(rank - 1, rank)).collect())
}
