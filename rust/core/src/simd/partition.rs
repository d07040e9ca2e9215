//! Stable two-way partition of row entries.

use super::Simd;
use crate::{Result, memory};

/// Moves the items for which `goes_right` holds to the end, keeping both sides in order, and
/// returns the size of the left side. `spare` is at least as long as `items`.
#[inline(always)]
pub fn partition_by<T: Copy>(items: &mut [T], spare: &mut [T], goes_right: impl Fn(T) -> bool) -> usize {
    finish(items, spare, 0, 0, goes_right)
}

/// Carries on from a state in which `left` items are in place and `right` wait in `spare`.
#[inline(always)]
fn finish<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    mut left: usize,
    mut right: usize,
    goes_right: impl Fn(T) -> bool,
) -> usize {
    assert!(spare.len() >= items.len());
    for next in left + right..items.len() {
        let item = items[next];
        // SAFETY: `left + right == next`, which is below both lengths.
        unsafe {
            *items.get_unchecked_mut(left) = item;
            *spare.get_unchecked_mut(right) = item;
        }
        let side = usize::from(goes_right(item));
        left += 1 - side;
        right += side;
    }
    items[left..].copy_from_slice(&spare[..right]);
    left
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
        for entry in entries {
            self.words[(entry & self.row_mask) as usize / 32] ^= 1 << (entry & self.row_mask & 31);
        }
    }

    #[inline(always)]
    pub fn has(&self, entry: u32) -> bool {
        let row = entry & self.row_mask;
        // SAFETY: `words` covers every masked value.
        unsafe { self.words.get_unchecked(row as usize / 32) >> (row & 31) & 1 == 1 }
    }

    /// [`partition_by`], with the marked entries going right if `marked_right` and else left.
    #[inline]
    pub fn partition(&self, simd: Simd, entries: &mut [u32], spare: &mut [u32], marked_right: bool) {
        let (left, right) = match simd {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the token proves that the processor has these instructions.
            Simd::Avx2(_) if entries.len() >= 8 => unsafe {
                avx2::partition(self, entries, spare, marked_right)
            },
            _ => (0, 0),
        };
        finish(entries, spare, left, right, |entry| self.has(entry) == marked_right);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// For each 8-bit mask, the lanes whose bit is set, in order.
    static PACK: [[u32; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut mask = 0;
        while mask < 256 {
            let (mut lane, mut next) = (0, 0);
            while lane < 8 {
                if mask >> lane & 1 == 1 {
                    table[mask][next] = lane as u32;
                    next += 1;
                }
                lane += 1;
            }
            mask += 1;
        }
        table
    };

    /// Handles every whole group of eight, and returns how many went left and right.
    #[target_feature(enable = "avx2,popcnt")]
    pub fn partition(
        marks: &super::Marks,
        entries: &mut [u32],
        spare: &mut [u32],
        marked_right: bool,
    ) -> (usize, usize) {
        assert!(spare.len() >= entries.len());
        let flip = if marked_right { 0 } else { 255 };
        let row_mask = _mm256_set1_epi32(marks.row_mask as i32);
        let (mut left, mut right) = (0, 0);
        let base = entries.as_mut_ptr();
        for group in 0..entries.len() / 8 {
            // SAFETY: `left + right == 8 * group`, so eight lanes fit at either position, and the
            // store into `entries` ends within the group just read. `words` covers every masked row.
            unsafe {
                let items = _mm256_loadu_si256(base.add(8 * group).cast());
                let rows = _mm256_and_si256(items, row_mask);
                let at = _mm256_srli_epi32::<5>(rows);
                let words = _mm256_i32gather_epi32::<4>(marks.words.as_ptr().cast(), at);
                let signs = _mm256_sllv_epi32(words, _mm256_andnot_si256(rows, _mm256_set1_epi32(31)));
                let to_right = (_mm256_movemask_ps(_mm256_castsi256_ps(signs)) ^ flip) as usize & 255;
                let pack = |mask: usize| {
                    _mm256_permutevar8x32_epi32(items, _mm256_loadu_si256(PACK[mask].as_ptr().cast()))
                };
                _mm256_storeu_si256(base.add(left).cast(), pack(to_right ^ 255));
                _mm256_storeu_si256(spare.as_mut_ptr().add(right).cast(), pack(to_right));
                right += to_right.count_ones() as usize;
                left += 8 - to_right.count_ones() as usize;
            }
        }
        (left, right)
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
            for simd in [Simd::Portable, Simd::best()] {
                for (marked_right, sides) in [(true, [&rest[..], &marked]), (false, [&marked, &rest])] {
                    let mut got = entries.clone();
                    marks.partition(simd, &mut got, &mut vec![0; len as usize], marked_right);
                    assert_eq!(got, sides.concat());
                }
            }
        }
    }
}
