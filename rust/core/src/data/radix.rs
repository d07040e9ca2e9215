//! Sorting by a 32-bit key.

use crate::simd::staged;
use crate::{Result, memory};

#[inline(always)]
pub fn pack(key: u32, payload: u32) -> u64 {
    u64::from(key) << 32 | u64::from(payload)
}

#[inline(always)]
pub fn key(item: u64) -> u32 {
    (item >> 32) as u32
}

/// An integer that sorts as `value` does, with NaN last and both zeros equal.
#[inline(always)]
pub fn float_key(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    if value.is_nan() { u32::MAX } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) }
}

pub fn key_float(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

/// The buffers of a least-significant-digit radix sort.
#[derive(Default)]
pub struct Sorter {
    items: Vec<u64>,
    spare: Vec<u64>,
}

impl Sorter {
    /// Sorts [`pack`]ed items by key.
    #[inline(always)]
    pub fn sort(&mut self, items: impl ExactSizeIterator<Item = u64>) -> Result<&mut [u64]> {
        let len = items.len();
        for (slot, item) in memory::at_least(&mut self.items, len)?.iter_mut().zip(items) {
            *slot = item;
        }
        match len {
            0..96 => self.items[..len].sort_unstable(),
            96..4096 => self.passes::<4, 256>(len)?,
            _ => self.passes::<3, 2048>(len)?,
        }
        Ok(&mut self.items[..len])
    }

    fn passes<const PASSES: usize, const DIGITS: usize>(&mut self, len: usize) -> Result<()> {
        memory::at_least(&mut self.spare, len)?;
        let digit = |item: u64, pass: usize| (item >> (32 + pass as u32 * DIGITS.ilog2())) as usize % DIGITS;
        let mut counts = [[0_u32; DIGITS]; PASSES];
        let tally =
            |item| counts.iter_mut().enumerate().for_each(|(pass, counts)| counts[digit(item, pass)] += 1);
        staged(&self.items[..len], |item| item, tally);
        for (pass, next) in counts.iter_mut().enumerate() {
            if next[digit(self.items[0], pass)] as usize == len {
                continue;
            }
            let mut total = 0;
            for slot in next.iter_mut() {
                total += std::mem::replace(slot, total);
            }
            let out = &mut self.spare[..len];
            let place = |item| {
                let slot = &mut next[digit(item, pass)];
                (std::mem::replace(slot, *slot + 1), item)
            };
            staged(&self.items[..len], place, |(place, item)| out[place as usize] = item);
            std::mem::swap(&mut self.items, &mut self.spare);
        }
        Ok(())
    }
}
