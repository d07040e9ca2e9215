//! Allocation that reports failure, for every buffer whose size follows the input.

use crate::Result;

/// Asks Linux for huge pages, as NumPy does. Sorting and counting jump around large buffers, and
/// would otherwise spend much of their time on page faults and address translation.
#[inline]
fn on_huge_pages<T>(items: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if items.capacity() * size_of::<T>() >= 2 << 20 {
        let start = items.as_ptr().addr().next_multiple_of(4096);
        let len = items.as_ptr().addr() + items.capacity() * size_of::<T>() - start;
        // SAFETY: the range lies within the buffer, and this advice does not change what it holds.
        unsafe { libc::madvise(items.as_ptr().with_addr(start).cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
    items
}

pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    Ok(on_huge_pages(items))
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map(on_huge_pages).map_err(|()| crate::Error::OutOfMemory)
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
