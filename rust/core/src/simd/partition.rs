//! Stable two-way partition of row entries.

use std::ops::Range;

use super::{Simd, staged};
use crate::{Result, memory};

/// Unused entries at the end of a list, which let a vector cover its last rows.
pub const SLACK: usize = 8;

/// Moves the items for which `goes_right` holds to the end, keeping both sides in order, and
/// returns the size of the left side. `spare` is at least as long as `items`.
#[inline(always)]
pub fn partition_by<T: Copy>(items: &mut [T], spare: &mut [T], goes_right: impl Fn(T) -> bool) -> usize {
    assert!(spare.len() >= items.len());
    let (mut left, mut right) = (0, 0);
    let cells = std::cell::Cell::from_mut(&mut *items).as_slice_of_cells();
    let mut place = |item: T, side: bool| {
        // SAFETY: `left + right` items have been placed, which is fewer than either length.
        unsafe {
            cells.get_unchecked(left).set(item);
            *spare.get_unchecked_mut(right) = item;
        }
        left += usize::from(!side);
        right += usize::from(side);
    };
    // As in `staged`, all reads of a group come before its writes.
    for group in cells.chunks(64) {
        let sides = group.iter().rev().fold(0, |sides, item| 2 * sides + u64::from(goes_right(item.get())));
        let (fours, rest) = group.as_chunks::<4>();
        for (first, four) in (0..).step_by(4).zip(fours) {
            let four = [four[0].get(), four[1].get(), four[2].get(), four[3].get()];
            (0..4).for_each(|lane| place(four[lane], sides >> (first + lane) & 1 == 1));
        }
        (4 * fours.len()..).zip(rest).for_each(|(index, item)| place(item.get(), sides >> index & 1 == 1));
    }
    items[left..].copy_from_slice(&spare[..right]);
    left
}

impl Simd {
    /// [`partition_by`] for entries.
    #[inline(always)]
    pub(crate) fn partition_by(
        self,
        entries: &mut [u32],
        spare: &mut [u32],
        goes_right: impl Fn(u32) -> bool,
    ) -> usize {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() && entries.len() >= 16 {
            // SAFETY: the processor has these instructions.
            return unsafe { avx2::partition_by(entries, spare, goes_right) };
        }
        partition_by(entries, spare, goes_right)
    }

    /// `ranks` holds one for each entry. Overwrites its start with the entries whose rank `passes`, and
    /// returns their number.
    #[inline(always)]
    pub(crate) fn select_entries(
        self,
        entries: &[u32],
        ranks: &mut [u32],
        passes: impl Fn(u32) -> bool,
    ) -> usize {
        let (mut n_read, mut n_kept) = (0, 0);
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() {
            n_read = entries.len() / 8 * 8;
            // SAFETY: the processor has these instructions.
            n_kept = unsafe { avx2::select_entries(entries.as_chunks().0, ranks, &passes) };
        }
        for (index, &entry) in entries.iter().enumerate().skip(n_read) {
            let rank = ranks[index];
            ranks[n_kept] = entry;
            n_kept += usize::from(passes(rank));
        }
        n_kept
    }
}

/// One bit for each row, naming the rows on one side of a split.
pub struct Marks {
    /// Holds a bit for every value up to `row_mask`.
    words: Vec<u32>,
    row_mask: u32,
}

impl Marks {
    /// `row_mask` selects the row from an entry.
    pub fn new(row_mask: u32) -> Result<Self> {
        Ok(Self { words: memory::zeroed(row_mask as usize / 32 + 1)?, row_mask })
    }

    /// Flips the marks of these entries.
    pub fn toggle(&mut self, entries: &[u32]) {
        staged(
            entries,
            |entry| entry & self.row_mask,
            |row| self.words[row as usize / 32] ^= 1 << (row & 31),
        );
    }

    #[inline(always)]
    pub fn has(&self, entry: u32) -> bool {
        let row = entry & self.row_mask;
        // SAFETY: `words` covers every masked value.
        unsafe { self.words.get_unchecked(row as usize / 32) >> (row & 31) & 1 == 1 }
    }

    /// [`partition_by`] on one stretch of each list, with the marked entries going right if
    /// `marked_right` and else left. Lists and `spare` have [`SLACK`] more entries than they use.
    #[inline]
    pub fn partition<'a>(
        &self,
        simd: Simd,
        lists: impl Iterator<Item = &'a mut Vec<u32>>,
        rows: Range<usize>,
        spare: &mut [u32],
        marked_right: bool,
    ) {
        #[cfg(target_arch = "x86_64")]
        if simd.has_avx2() {
            // SAFETY: the processor has these instructions.
            return unsafe { avx2::partition(self, lists, rows, spare, marked_right) };
        }
        for list in lists {
            partition_by(&mut list[rows.clone()], spare, |entry| self.has(entry) == marked_right);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::SLACK;
    use crate::simd::{PACK, staged};

    /// Writes the lanes of a mask, in order, to a place with room for a vector.
    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn store_packed(to: *mut u32, items: __m256i, mask: usize) {
        // SAFETY: the caller vouches for the place.
        unsafe {
            let order = _mm256_loadu_si256(PACK[mask % 256].as_ptr().cast());
            _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(items, order));
        }
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub fn select_entries(octets: &[[u32; 8]], ranks: &mut [u32], passes: impl Fn(u32) -> bool) -> usize {
        let mut n_kept = 0;
        for (index, octet) in octets.iter().enumerate() {
            let own = ranks[8 * index..].first_chunk::<8>().expect("each entry has a rank");
            let lanes: [i32; 8] = std::array::from_fn(|lane| -i32::from(passes(own[lane])));
            // SAFETY: both arrays are a vector long, and the store ends with `own` or before it.
            unsafe {
                let mask = _mm256_movemask_ps(_mm256_loadu_ps(lanes.as_ptr().cast())) as usize;
                store_packed(ranks.as_mut_ptr().add(n_kept), _mm256_loadu_si256(octet.as_ptr().cast()), mask);
                n_kept += mask.count_ones() as usize;
            }
        }
        n_kept
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub fn partition_by(entries: &mut [u32], spare: &mut [u32], goes_right: impl Fn(u32) -> bool) -> usize {
        let (spare, whole) = (&mut spare[..entries.len()], entries.len() / 8 * 8);
        let (mut left, mut right) = (0, 0);
        while left + right < whole {
            let first = left + right;
            let mut masks = [0; 8];
            let octets = entries[first..whole.min(first + 64)].as_chunks::<8>().0;
            for (mask, octet) in masks.iter_mut().zip(octets) {
                *mask =
                    octet.iter().rev().fold(0, |sides, &entry| 2 * sides + usize::from(goes_right(entry)));
            }
            for &mask in &masks[..octets.len()] {
                // SAFETY: eight entries are left to read at `left + right`, so both stores end before them or with them.
                unsafe {
                    let list = entries.as_mut_ptr();
                    let items = _mm256_loadu_si256(list.add(left + right).cast());
                    store_packed(list.add(left), items, !mask);
                    store_packed(spare.as_mut_ptr().add(right), items, mask);
                }
                let n_right = mask.count_ones() as usize;
                left += 8 - n_right;
                right += n_right;
            }
        }
        let sides =
            entries[whole..].iter().rev().fold(0, |sides, &entry| 2 * sides + usize::from(goes_right(entry)));
        for index in whole..entries.len() {
            (entries[left], spare[right]) = (entries[index], entries[index]);
            let side = sides >> (index - whole) & 1;
            left += 1 - side;
            right += side;
        }
        entries[left..].copy_from_slice(&spare[..right]);
        left
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub fn partition<'a>(
        marks: &super::Marks,
        lists: impl Iterator<Item = &'a mut Vec<u32>>,
        rows: std::ops::Range<usize>,
        spare: &mut [u32],
        marked_right: bool,
    ) {
        let (len, flip) = (rows.len(), if marked_right { 0 } else { 255 });
        let (spare, row_mask) = (spare[..len + SLACK].as_mut_ptr(), _mm256_set1_epi32(marks.row_mask as i32));
        for list in lists {
            let list = list[rows.start..rows.end + SLACK].as_mut_ptr();
            // SAFETY: every load and store is of eight lanes from an offset of at most `len`, and both
            // buffers are that long. A store into the list ends within the group just read, or among
            // the entries after the stretch, which are put back. `words` covers every masked row.
            unsafe {
                let load = |from: *const u32| _mm256_loadu_si256(from.cast());
                let store = |to: *mut u32, items| _mm256_storeu_si256(to.cast(), items);
                let (after, mut left, mut right) = (load(list.add(len)), 0, 0);
                let read = |first: usize| {
                    let items = load(list.add(first));
                    let rows = _mm256_and_si256(items, row_mask);
                    let words = _mm256_i32gather_epi32::<4>(
                        marks.words.as_ptr().cast(),
                        _mm256_srli_epi32::<5>(rows),
                    );
                    let signs = _mm256_sllv_epi32(words, _mm256_andnot_si256(rows, _mm256_set1_epi32(31)));
                    (items, (_mm256_movemask_ps(_mm256_castsi256_ps(signs)) ^ flip) as usize)
                };
                let mut write = |(items, to_right): (__m256i, usize), lanes: usize| {
                    let (to_left, to_right) = (!to_right & lanes, to_right & lanes);
                    store_packed(list.add(left), items, to_left);
                    store_packed(spare.add(right), items, to_right);
                    left += to_left.count_ones() as usize;
                    right += to_right.count_ones() as usize;
                };
                for first in (0..len / 64).map(|round| 64 * round) {
                    staged(&[0, 8, 16, 24, 32, 40, 48, 56], |at| read(first + at), |group| write(group, 255));
                }
                (len / 64 * 8..len / 8).for_each(|group| write(read(8 * group), 255));
                write(read(len - len % 8), (1 << (len % 8)) - 1);
                if right <= 8 {
                    store(list.add(left), load(spare));
                } else {
                    std::ptr::copy_nonoverlapping(spare, list.add(left), right);
                }
                store(list.add(len), after);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_partitions_like_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..200_u32 {
            let row_mask = len.next_power_of_two() - 1;
            let mut entries: Vec<u32> = (0..len).map(|row| row | rng.u32(..) & !row_mask).collect();
            rng.shuffle(&mut entries);
            let (marked, rest): (Vec<u32>, Vec<u32>) = entries.iter().partition(|_| rng.bool());
            let mut marks = Marks::new(row_mask).unwrap();
            marks.toggle(&marked);
            for simd in [Simd::PORTABLE, Simd::best()] {
                for (marked_right, sides) in [(true, [&rest[..], &marked]), (false, [&marked, &rest])] {
                    let framed =
                        |entries: &[u32]| [&[1, 2, 3], entries, &[4, 5, 6, 7, 8, 9, 10, 11]].concat();
                    let (mut got, len) = (framed(&entries), len as usize);
                    marks.partition(
                        simd,
                        [&mut got].into_iter(),
                        3..3 + len,
                        &mut vec![0; len + SLACK],
                        marked_right,
                    );
                    assert_eq!(got, framed(&sides.concat()));
                    let mut got = entries.clone();
                    let n_left = simd
                        .partition_by(&mut got, &mut vec![0; len], |entry| marks.has(entry) == marked_right);
                    assert_eq!((n_left, got), (sides[0].len(), sides.concat()));
                }
            }
        }
    }
}
