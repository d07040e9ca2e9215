//! Allocation that reports failure, for every buffer whose size follows the input.

use crate::Result;

pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    Ok(items)
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| crate::Error::OutOfMemory)
}

#[inline(always)]
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut out = reserved(items.len())?;
    out.extend(items);
    Ok(out)
}

pub fn copied<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    collected(items.iter().copied())
}

/// Grows a scratch buffer to at least `len` items. A buffer that grows comes back as zeros.
#[inline]
pub fn at_least<T: bytemuck::Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = zeroed(len.max(buffer.len() * 2))?;
    }
    Ok(&mut buffer[..len])
}
