//! One feature as ranks: integers that sort as its values do.

use std::hint::select_unpredictable;

use super::radix::{float_key, key_float};
use crate::tuning::{BISECTED_RANKS, U8_RANKS, U16_RANKS};
use crate::{Result, memory};

/// A categorical feature with no more levels in training does not pay for its search.
const FREE_LEVELS: usize = 10;

/// Each row's rank, in the narrowest type that holds it.
#[derive(Clone)]
pub enum Ranks {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    /// The rows are listed among the data set's non-zeros; all others have this rank.
    Sparse {
        zero: u32,
    },
}

/// Evaluates `$body` with `$slice` bound to dense ranks of whichever width.
macro_rules! with_ranks {
    ($ranks:expr, $slice:ident => $body:expr) => {
        match $ranks {
            $crate::data::Ranks::U8($slice) => $body,
            $crate::data::Ranks::U16($slice) => $body,
            $crate::data::Ranks::U32($slice) => $body,
            $crate::data::Ranks::Sparse { .. } => unreachable!("sparse ranks are not indexed by row"),
        }
    };
}
pub(crate) use with_ranks;

/// A type that ranks are stored in.
pub trait Rank: Copy + Into<u32> + bytemuck::Pod {
    fn from_u32(rank: u32) -> Self;
    #[inline(always)]
    fn wide(self) -> u32 {
        self.into()
    }
}

macro_rules! rank {
    ($($type:ty),*) => {$(
        impl Rank for $type {
            #[inline(always)]
            fn from_u32(rank: u32) -> Self {
                rank as Self
            }
        }
    )*};
}
rank!(u8, u16, u32);

impl Ranks {
    /// Zeros, in a type that holds `n_ranks` ranks.
    pub fn zeroed(n_rows: usize, n_ranks: usize) -> Result<Self> {
        Ok(match n_ranks {
            _ if n_ranks <= U8_RANKS => Self::U8(memory::zeroed(n_rows)?),
            _ if n_ranks <= U16_RANKS => Self::U16(memory::zeroed(n_rows)?),
            _ => Self::U32(memory::zeroed(n_rows)?),
        })
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> u32 {
        with_ranks!(self, ranks => ranks[row].wide())
    }

    pub fn select(&self, rows: &[u32]) -> Result<Self> {
        fn pick<T: Copy>(ranks: &[T], rows: &[u32]) -> Result<Vec<T>> {
            memory::collected(rows.iter().map(|&row| ranks[row as usize]))
        }
        Ok(match self {
            Self::U8(ranks) => Self::U8(pick(ranks, rows)?),
            Self::U16(ranks) => Self::U16(pick(ranks, rows)?),
            Self::U32(ranks) => Self::U32(pick(ranks, rows)?),
            Self::Sparse { .. } => self.clone(),
        })
    }
}

/// The values that ranks stand for.
pub enum Scale {
    /// The value is this number plus the rank. Some ranks may not occur.
    Offset(f64),
    /// The rank is the value's own sort key, which saves a table as large as the column.
    Float32,
    /// The distinct values in order.
    Table(Vec<f64>),
    /// The least and greatest value of each bin.
    Bins(Vec<[f64; 2]>),
}

pub struct Column {
    pub scale: Scale,
    /// One more than the highest rank, that of missing values included.
    pub n_ranks: usize,
    /// The rank of missing values, which is the highest, if there are any.
    pub missing: Option<u32>,
    /// The levels that a categorical feature has in the whole training set.
    pub n_levels: Option<usize>,
    /// Whether few rows share a value.
    pub mostly_distinct: bool,
}

impl Column {
    /// A column of `n_values` ranks, and one more if some value is missing.
    pub fn new(scale: Scale, n_values: usize, has_missing: bool) -> Self {
        let missing = has_missing.then_some(n_values as u32);
        Self {
            scale,
            n_ranks: n_values + usize::from(has_missing),
            missing,
            n_levels: None,
            mostly_distinct: false,
        }
    }

    /// A column whose values are the numbers below `n_bins`, or missing.
    pub fn of_bins(n_bins: usize, n_levels: Option<usize>) -> Self {
        Self { n_levels, ..Self::new(Scale::Offset(0.0), n_bins, true) }
    }

    /// The multiple of the usual charge that this feature pays for its search.
    pub fn penalty(&self, category_penalty: f64) -> f64 {
        if self.n_levels.is_some_and(|n_levels| n_levels > FREE_LEVELS) { category_penalty } else { 0.0 }
    }

    #[inline(always)]
    pub fn is_categorical(&self) -> bool {
        self.n_levels.is_some()
    }

    /// The ranks that stand for values.
    pub fn n_values(&self) -> usize {
        self.n_ranks - usize::from(self.missing.is_some())
    }

    /// The least and greatest value of a rank.
    #[inline(always)]
    pub fn range(&self, rank: u32) -> [f64; 2] {
        match &self.scale {
            Scale::Offset(least) => [least + f64::from(rank); 2],
            Scale::Float32 => [key_float(rank).into(); 2],
            Scale::Table(values) => [values[rank as usize]; 2],
            Scale::Bins(bins) => bins[rank as usize],
        }
    }

    /// The threshold between two ranks: their midpoint, unless rounding would reach the higher.
    pub fn midpoint(&self, low: u32, high: u32) -> f64 {
        let (below, above) = (self.range(low)[1], self.range(high)[0]);
        Some(below.midpoint(above)).filter(|middle| *middle < above).unwrap_or(below)
    }

    /// The highest rank in `low..=high` whose values are all at most `limit`, or else `low`.
    #[inline(always)]
    pub fn last_rank_within(&self, limit: f64, low: u32, high: u32) -> u32 {
        let above = low as usize + 1..high as usize + 1;
        match &self.scale {
            Scale::Float32 => {
                let nearest = limit as f32;
                (float_key(nearest) - u32::from(f64::from(nearest) > limit)).min(high).max(low)
            }
            Scale::Offset(least) => ((limit.floor() - least) as u32).min(high).max(low),
            Scale::Table(values) => low + values[above].partition_point(|value| *value <= limit) as u32,
            Scale::Bins(bins) => low + bins[above].partition_point(|bin| bin[1] <= limit) as u32,
        }
    }

    /// A rank that parts these few `ranks` as [`Self::last_rank_within`] does. Looking them all up takes reads
    /// that overlap, where bisecting a long table waits for one after the other.
    #[inline(always)]
    pub fn last_within_among(
        &self,
        limit: f64,
        low: u32,
        high: u32,
        ranks: impl Iterator<Item = u32>,
    ) -> u32 {
        match &self.scale {
            Scale::Table(values) if high - low > BISECTED_RANKS => {
                let if_within = |rank: u32| select_unpredictable(values[rank as usize] <= limit, rank, low);
                ranks
                    .map(|rank| select_unpredictable(rank <= high, rank, low))
                    .map(if_within)
                    .fold(low, u32::max)
            }
            _ => self.last_rank_within(limit, low, high),
        }
    }
}

impl Default for Ranks {
    fn default() -> Self {
        Self::U32(Vec::new())
    }
}
