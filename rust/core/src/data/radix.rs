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

#[inline(always)]
pub fn payload(item: u64) -> u32 {
    item as u32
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

/// The buffers of a radix sort.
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
            4096..400_000 => self.passes::<3, 2048>(len, key)?,
            _ => self.by_buckets(len)?,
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

    /// One pass by the leading digit leaves buckets that the other passes sort within the cache.
    fn by_buckets(&mut self, len: usize) -> Result<()> {
        let (items, sorted) = (&mut self.items[..len], memory::at_least(&mut self.spare, len)?);
        let leading = |item: u64, _| (key(item) >> 20) as usize;
        let [mut ends] = count::<1, 4096>(items, leading);
        scatter(items, sorted, &mut ends, |item| leading(item, 0));
        let mut start = 0;
        for end in ends {
            let bucket = &mut sorted[std::mem::replace(&mut start, end as usize)..end as usize];
            if bucket.len() < 200 {
                bucket.sort_unstable();
                continue;
            }
            let (digit, spare) =
                (|item: u64, pass: usize| (key(item) >> (10 * pass)) as usize, &mut items[..bucket.len()]);
            let [mut low, mut high] = count::<2, 1024>(bucket, digit);
            if (low[digit(bucket[0], 0) % 1024].min(high[digit(bucket[0], 1) % 1024]) as usize) < bucket.len()
            {
                scatter(bucket, spare, &mut low, |item| digit(item, 0));
                scatter(spare, bucket, &mut high, |item| digit(item, 1));
            }
        }
        std::mem::swap(&mut self.items, &mut self.spare);
        Ok(())
    }

    fn passes<const PASSES: usize, const DIGITS: usize>(
        &mut self,
        len: usize,
        key: impl Fn(u64) -> u32,
    ) -> Result<()> {
        memory::at_least(&mut self.spare, len)?;
        let digit = |item: u64, pass: usize| (key(item) >> (pass as u32 * DIGITS.ilog2())) as usize;
        for (pass, counts) in count::<PASSES, DIGITS>(&self.items[..len], digit).iter_mut().enumerate() {
            if (counts[digit(self.items[0], pass) % DIGITS] as usize) < len {
                scatter(&self.items[..len], &mut self.spare[..len], counts, |item| digit(item, pass));
                std::mem::swap(&mut self.items, &mut self.spare);
            }
        }
        Ok(())
    }
}

/// How many items have each digit, in each pass. Digits are taken modulo `DIGITS`.
#[inline(always)]
fn count<const PASSES: usize, const DIGITS: usize>(
    items: &[u64],
    digit: impl Fn(u64, usize) -> usize,
) -> [[u32; DIGITS]; PASSES] {
    let mut counts = [[0; DIGITS]; PASSES];
    let tally = |item| {
        counts.iter_mut().enumerate().for_each(|(pass, counts)| counts[digit(item, pass) % DIGITS] += 1)
    };
    staged(items, |item| item, tally);
    counts
}

/// Copies items in order of digit, stably. Each digit's count becomes the place where its items end.
#[inline(always)]
fn scatter<const DIGITS: usize>(
    items: &[u64],
    out: &mut [u64],
    counts: &mut [u32; DIGITS],
    digit: impl Fn(u64) -> usize,
) {
    let mut total = 0;
    for slot in counts.iter_mut() {
        total += std::mem::replace(slot, total);
    }
    let place = |item| {
        let slot = &mut counts[digit(item) % DIGITS];
        (std::mem::replace(slot, *slot + 1), item)
    };
    staged(items, place, |(place, item)| out[place as usize] = item);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_and_spread_sorts_by_key() {
        let (mut rng, mut sorter) = (fastrand::Rng::with_seed(1), Sorter::default());
        for len in [0, 1, 95, 96, 700, 1499, 1500, 5000, 400_000] {
            for spread in [1, 9, 70_000, 1 << 24, u32::MAX] {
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
