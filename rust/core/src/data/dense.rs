//! Ranking of dense columns.

use std::ops::Range;

use ndarray::{ArrayView2, s};

use super::bins::{Binning, Distinct};
use super::column::{Column, Rank, Ranks, Scale, with_ranks};
use super::matrix::Number;
use super::radix::{self, Sorter};
use super::{Options, Ranked};
use crate::simd::staged;
use crate::{Error, Result, Runtime, memory};

/// The widest range of whole numbers that is ranked by counting.
const COUNTED_RANGE: usize = 1 << 16;
/// Rows that are copied out of a row-major matrix together.
const TILE: usize = 256;

#[derive(Default)]
struct Scratch {
    sorter: Sorter,
    /// Columns copied out of the matrix, in words that any number type can be laid over.
    columns: Vec<u64>,
}

pub fn rank<T: Number>(matrix: ArrayView2<T>, options: &Options, runtime: &Runtime) -> Result<Vec<Ranked>> {
    let (n_rows, n_features) = matrix.dim();
    // A cache line's worth of columns at a time, but only a modest share of the input.
    let width = (64 / size_of::<T>()).min(n_features.div_ceil(2 * runtime.workers().max(2)));
    let groups = (0..n_features).step_by(width).map(|first| first..n_features.min(first + width));
    let ranked = runtime.map(groups.collect(), |scratch: &mut Scratch, group: Range<usize>| {
        let block = matrix.slice(s![.., group.clone()]);
        let words = memory::at_least(&mut scratch.columns, (block.len() * size_of::<T>()).div_ceil(8))?;
        let columns = &mut bytemuck::cast_slice_mut(words)[..block.len()];
        copy_columns(block, columns);
        let rank_one = |(feature, values): (usize, &[T])| {
            runtime.check()?;
            runtime.simd.vectorize(
                #[inline(always)]
                || rank_column(feature, values, options, &mut scratch.sorter),
            )
        };
        group.zip(columns.chunks(n_rows)).map(rank_one).collect::<Result<Vec<_>>>()
    })?;
    let mut all = memory::reserved(n_features)?;
    all.extend(ranked.into_iter().flatten());
    Ok(all)
}

/// Ranking reads only this copy, so a caller who changes the matrix meanwhile cannot break it.
fn copy_columns<T: Number>(block: ArrayView2<T>, columns: &mut [T]) {
    let n_rows = block.nrows();
    for first in (0..n_rows).step_by(TILE) {
        let rows = first..n_rows.min(first + TILE);
        let tile = block.slice(s![rows.clone(), ..]);
        for (source, column) in tile.columns().into_iter().zip(columns.chunks_mut(n_rows)) {
            ndarray::aview_mut1(&mut column[rows.clone()]).assign(&source);
        }
    }
}

#[inline(always)]
fn rank_column<T: Number>(
    feature: usize,
    values: &[T],
    options: &Options,
    sorter: &mut Sorter,
) -> Result<Ranked> {
    let survey = Survey::of(values);
    if survey.infinite {
        return Err(Error::Infinite(feature));
    }
    let categorical = options.n_levels(feature).is_some();
    let binning = options.binning(feature);
    let needs_table = categorical || options.distinct_values;
    let span = (survey.most - survey.least) as usize;
    let mut ranked = if survey.whole && span < COUNTED_RANGE.min(256.max(4 * values.len())) {
        if span + usize::from(survey.missing) < 256
            && !needs_table
            && binning.is_none_or(|binning| binning.max_bins > span)
        {
            let mut ranks: Vec<u8> = memory::zeroed(values.len())?;
            ranks.iter_mut().zip(values).for_each(|(rank, value)| *rank = survey.offset(*value) as u8);
            let column = Column::new(Scale::Offset(survey.least.into()), span + 1, survey.missing);
            Ranked { column, ranks: Ranks::U8(ranks), order: Vec::new() }
        } else {
            by_counting(values, &survey, span, binning)?
        }
    } else {
        let keys_suffice = survey.narrow && !needs_table && binning.is_none();
        by_sorting(values, &survey, keys_suffice, binning, options.presort, sorter)?
    };
    ranked.column.n_levels = options.n_levels(feature);
    Ok(ranked)
}

/// What one pass over a column shows.
struct Survey {
    least: f32,
    most: f32,
    missing: bool,
    infinite: bool,
    /// Float32 holds every value.
    narrow: bool,
    /// Every value is a whole number of at most 22 bits.
    whole: bool,
}

/// Adding this leaves a small float32's nearest whole number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

impl Survey {
    #[inline(always)]
    fn of<T: Number>(values: &[T]) -> Self {
        let (mut least, mut most, mut flags) = (u32::MAX, 0, 0_u32);
        for &value in values {
            let narrow = value.narrow();
            let (key, missing) = (radix::float_key(narrow), narrow.is_nan());
            least = least.min(key);
            most = most.max(key.wrapping_add(1));
            let infinite = if T::NARROW { narrow.is_infinite() } else { value.into().is_infinite() };
            flags |= u32::from(missing)
                | u32::from(infinite) << 1
                | u32::from(!T::NARROW && !missing & (f64::from(narrow) != value.into())) << 2
                | u32::from(!missing & (narrow + ROUNDER - ROUNDER != narrow)) << 3;
        }
        let (least, most) = (radix::key_float(least), radix::key_float(most.wrapping_sub(1)));
        let whole = flags & 12 == 0 && least > -ROUNDER / 3.0 && most < ROUNDER / 3.0;
        Self { least, most, missing: flags & 1 != 0, infinite: flags & 2 != 0, narrow: flags & 4 == 0, whole }
    }

    /// How far a whole value lies above the least; missing values lie one above the greatest.
    #[inline(always)]
    fn offset<T: Number>(&self, value: T) -> u32 {
        let value = if value.narrow().is_nan() { self.most + 1.0 } else { value.narrow() };
        (value - self.least + ROUNDER).to_bits() & 0x3F_FFFF
    }
}

#[inline(always)]
fn by_counting<T: Number>(
    values: &[T],
    survey: &Survey,
    span: usize,
    binning: Option<Binning>,
) -> Result<Ranked> {
    let mut table: Vec<u32> = memory::zeroed(span + 2)?;
    let mut offsets = [0; TILE];
    for tile in values.chunks(TILE) {
        offsets.iter_mut().zip(tile).for_each(|(offset, value)| *offset = survey.offset(*value));
        // Only bins need the counts, and a plain store does not wait for the one before.
        match binning {
            Some(_) => staged(&offsets[..tile.len()], |offset| offset, |offset| table[offset as usize] += 1),
            None => staged(&offsets[..tile.len()], |offset| offset, |offset| table[offset as usize] = 1),
        }
    }
    let mut distinct = Distinct::with_capacity(table.len())?;
    for (offset, slot) in table.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
        let value = if offset > span { f64::NAN } else { f64::from(survey.least) + offset as f64 };
        *slot = distinct.push(value, *slot);
    }
    let (column, rank_of) = distinct.into_column(binning)?;
    table.iter_mut().for_each(|slot| *slot = rank_of[*slot as usize]);
    let mut ranks = Ranks::zeroed(values.len(), column.n_ranks)?;
    with_ranks!(&mut ranks, ranks => for (ranks, tile) in ranks.chunks_mut(TILE).zip(values.chunks(TILE)) {
        offsets.iter_mut().zip(tile).for_each(|(offset, value)| *offset = survey.offset(*value));
        ranks.iter_mut().zip(&offsets).for_each(|(rank, &offset)| *rank = Rank::from_u32(table[offset as usize]));
    });
    Ok(Ranked { column, ranks, order: Vec::new() })
}

#[inline(always)]
fn by_sorting<T: Number>(
    values: &[T],
    survey: &Survey,
    keys_suffice: bool,
    binning: Option<Binning>,
    presort: bool,
    sorter: &mut Sorter,
) -> Result<Ranked> {
    let by_key = |order, n_keys| {
        let keys = memory::collected(values.iter().map(|value| radix::float_key(value.narrow())))?;
        let column = Column::new(Scale::Float32, u32::MAX as usize, survey.missing);
        Ok(Ranked {
            column: Column { mostly_distinct: n_keys > values.len() / 4 * 3, ..column },
            ranks: Ranks::U32(keys),
            order,
        })
    };
    if keys_suffice && !presort {
        return by_key(Vec::new(), 0);
    }
    let items = values
        .iter()
        .enumerate()
        .map(|(row, value)| radix::pack(radix::float_key(value.narrow()), row as u32));
    let items = sorter.sort(items)?;
    let value = |item: u64| -> f64 {
        if survey.narrow {
            radix::key_float(radix::key(item)).into()
        } else {
            values[item as u32 as usize].into()
        }
    };
    if !survey.narrow {
        // Rounding to float32 keeps the order, but leaves runs of neighbours to be told apart.
        for run in items.chunk_by_mut(|a, b| radix::key(*a) == radix::key(*b)).filter(|run| run.len() > 1) {
            run.sort_unstable_by(|a, b| value(*a).total_cmp(&value(*b)));
        }
    }
    let order = |items: &[u64]| -> Result<Vec<u32>> {
        let mut order = memory::reserved(items.len() + crate::simd::SLACK)?;
        order.extend(items.iter().map(|&item| item as u32));
        Ok(order)
    };
    let n_keys = 1 + items.windows(2).filter(|pair| radix::key(pair[0]) != radix::key(pair[1])).count();
    if keys_suffice && !super::has_few_ranks(n_keys, values.len()) {
        return by_key(order(items)?, n_keys);
    }
    let mut distinct = Distinct::with_capacity(if survey.narrow { n_keys } else { values.len() })?;
    for item in items.iter_mut() {
        *item = radix::pack(distinct.push(value(*item), 1), *item as u32);
    }
    let (mut column, rank_of) = distinct.into_column(binning)?;
    column.mostly_distinct = column.n_ranks > values.len() / 4 * 3;
    let mut ranks = Ranks::zeroed(values.len(), column.n_ranks)?;
    with_ranks!(&mut ranks, ranks => {
        let read = |item: u64| (item as u32 as usize, rank_of[radix::key(item) as usize]);
        staged(items, read, |(row, rank)| ranks[row] = Rank::from_u32(rank));
    });
    let keep_order = presort && !super::has_few_ranks(column.n_ranks, values.len());
    Ok(Ranked { column, ranks, order: if keep_order { order(items)? } else { Vec::new() } })
}
