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
            96..1500 => self.roughly_then_runs(len)?,
            1500..4096 => self.passes::<4, 256>(len, key)?,
            _ => self.passes::<3, 2048>(len, key)?,
        }
        Ok(&mut self.items[..len])
    }

    /// The leading 16 bits of the keys' range tell nearly all of a few items apart.
    fn roughly_then_runs(&mut self, len: usize) -> Result<()> {
        let (least, most) = self.items[..len]
            .iter()
            .fold((u32::MAX, 0), |(least, most), &item| (least.min(key(item)), most.max(key(item))));
        let shift = 16_u32.saturating_sub((most - least).leading_zeros());
        let rough = move |item| (key(item) - least) >> shift;
        self.passes::<2, 256>(len, rough)?;
        let (items, mut next) = (&mut self.items[..len], 1);
        while let Some(disorder) = items[next - 1..].windows(2).position(|pair| key(pair[0]) > key(pair[1])) {
            let (at, shared) = (next + disorder, rough(items[next + disorder]));
            let start =
                items[..at].iter().rposition(|&item| rough(item) != shared).map_or(0, |before| before + 1);
            next = at + items[at..].iter().take_while(|&&item| rough(item) == shared).count();
            items[start..next].sort_unstable();
        }
        Ok(())
    }

    fn passes<const PASSES: usize, const DIGITS: usize>(
        &mut self,
        len: usize,
        key: impl Fn(u64) -> u32,
    ) -> Result<()> {
        memory::at_least(&mut self.spare, len)?;
        let digit = |item: u64, pass: usize| (key(item) >> (pass as u32 * DIGITS.ilog2())) as usize % DIGITS;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_and_spread_sorts_by_key() {
        let (mut rng, mut sorter) = (fastrand::Rng::with_seed(1), Sorter::default());
        for len in [0, 1, 95, 96, 700, 1499, 1500, 5000] {
            for spread in [1, 9, 70_000, u32::MAX] {
                let mut items: Vec<u64> = (0..len)
                    .map(|row| pack(if row == 7 { u32::MAX } else { rng.u32(..spread) }, row))
                    .collect();
                let sorted = sorter.sort(items.iter().copied()).unwrap();
                items.sort_unstable();
                assert_eq!(sorted, items);
            }
        }
    }
}
