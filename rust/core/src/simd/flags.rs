//! Bytes to bits.

use wide::u8x16;

/// The top bit of each byte.
#[inline(always)]
pub fn bits_of(flags: &[u8; 64]) -> u64 {
    let parts = flags.as_chunks::<16>().0.iter().map(|part| u64::from(u8x16::new(*part).to_bitmask()));
    parts.rev().fold(0, |bits, part| bits << 16 | part)
}
