//! Ranking of sparse matrices, in time and memory that follow the non-zeros.

use super::bins::Distinct;
use super::{Options, Ranked, Ranks, SparseRows};
use crate::{Result, Runtime, memory};

/// A cell whose rank differs from that of zero in its column.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct NonZero {
    pub feature: u32,
    pub rank: u32,
    pub entry: u32,
}

/// The columns, and the non-zeros sorted by feature and rank.
pub fn rank(
    matrix: &SparseRows,
    (n_rows, n_features): (usize, usize),
    options: &Options,
    runtime: &Runtime,
) -> Result<(Vec<Ranked>, Vec<NonZero>)> {
    let mut ends: Vec<usize> = memory::zeroed(n_features + 1)?;
    (0..n_rows).flat_map(|row| matrix.row(row).0).for_each(|&feature| ends[feature as usize + 1] += 1);
    (0..n_features).for_each(|feature| ends[feature + 1] += ends[feature]);
    let mut cells = memory::collected((0..ends[n_features]).map(|_| (0.0, 0)))?;
    for row in 0..n_rows {
        let (features, values) = matrix.row(row);
        for (&feature, &value) in features.iter().zip(values) {
            // NaN comes with either sign, and only the positive one sorts last.
            cells[ends[feature as usize]] = (if value.is_nan() { f64::NAN.abs() } else { value }, row as u32);
            ends[feature as usize] += 1;
        }
    }
    let mut columns = memory::reserved(n_features)?;
    let mut nonzeros: Vec<NonZero> = memory::reserved(cells.len())?;
    let mut start = 0;
    for (feature, &end) in ends[..n_features].iter().enumerate() {
        runtime.check()?;
        let cells = &mut cells[std::mem::replace(&mut start, end)..end];
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (negative, rest) = cells.split_at(cells.partition_point(|cell| cell.0 < 0.0));
        let mut distinct = Distinct::with_capacity(cells.len() + 1)?;
        let cell = |distinct: &mut Distinct, &(value, entry): &(f64, u32)| NonZero {
            feature: feature as u32,
            rank: distinct.push(value, 1),
            entry,
        };
        let mut listed: Vec<_> = memory::reserved(cells.len())?;
        listed.extend(negative.iter().map(|item| cell(&mut distinct, item)));
        let zero = (cells.len() < n_rows).then(|| distinct.push(0.0, (n_rows - cells.len()) as u32));
        listed.extend(rest.iter().map(|item| cell(&mut distinct, item)));
        let (mut column, rank_of) = distinct.into_column(options.binning(feature))?;
        column.n_levels = options.n_levels(feature);
        // In a full column any rank can play the part of zero.
        let zero = rank_of[zero.unwrap_or(0) as usize];
        let ranked = listed.into_iter().map(|cell| NonZero { rank: rank_of[cell.rank as usize], ..cell });
        nonzeros.extend(ranked.filter(|cell| cell.rank != zero));
        columns.push(Ranked { column, ranks: Ranks::Sparse { zero }, order: Vec::new() });
    }
    Ok((columns, nonzeros))
}

/// Finds the non-zeros of one feature, or of one row.
pub struct SparseIndex {
    column_starts: Vec<u32>,
    row_starts: Vec<u32>,
    /// For each row in turn, the places of its non-zeros.
    places: Vec<u32>,
}

impl SparseIndex {
    /// `None` if there are too many non-zeros to number.
    pub fn new(cells: &[NonZero], n_rows: usize, n_features: usize) -> Result<Option<Self>> {
        if cells.len() > u32::MAX as usize {
            return Ok(None);
        }
        let starts = |len: usize, key: fn(&NonZero) -> u32| -> Result<Vec<u32>> {
            let mut starts: Vec<u32> = memory::zeroed(len + 1)?;
            cells.iter().for_each(|cell| starts[key(cell) as usize + 1] += 1);
            (0..len).for_each(|index| starts[index + 1] += starts[index]);
            Ok(starts)
        };
        let row_starts = starts(n_rows, |cell| cell.entry)?;
        let mut next = memory::copied(&row_starts)?;
        let mut places = memory::zeroed(cells.len())?;
        for (place, cell) in (0..).zip(cells) {
            places[next[cell.entry as usize] as usize] = place;
            next[cell.entry as usize] += 1;
        }
        Ok(Some(Self { column_starts: starts(n_features, |cell| cell.feature)?, row_starts, places }))
    }

    pub fn column(&self, feature: u32) -> std::ops::Range<usize> {
        self.column_starts[feature as usize] as usize..self.column_starts[feature as usize + 1] as usize
    }

    pub fn row(&self, row: u32) -> &[u32] {
        &self.places[self.row_starts[row as usize] as usize..self.row_starts[row as usize + 1] as usize]
    }
}
