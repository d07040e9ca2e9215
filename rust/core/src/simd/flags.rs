//! Bytes to bits.

/// The top bit of each byte.
#[inline(always)]
pub fn bits_of(flags: &[u8; 64]) -> u64 {
    // The product gathers a word's eight top bits in its highest byte.
    let of_word = |bytes: &[u8; 8]| {
        (u64::from_le_bytes(*bytes) & 0x8080_8080_8080_8080).wrapping_mul(0x2_0408_1020_4081) >> 56
    };
    flags.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 8 | of_word(bytes))
}
