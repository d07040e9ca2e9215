//! Allocation that reports failure, for every buffer whose size follows the input.

use crate::{Result, reserve};

/// Spares a large buffer most of its page faults. Linux is asked for huge pages, as NumPy does, or
/// to map all of a buffer that is too small for them at once.
#[inline]
fn advised<T>(items: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if let bytes @ 400_000.. = items.capacity() * size_of::<T>() {
        let advice = if bytes >= 2 << 20 { libc::MADV_HUGEPAGE } else { libc::MADV_POPULATE_WRITE };
        let start = items.as_ptr().addr().next_multiple_of(4096);
        let len = items.as_ptr().addr() + bytes - start;
        // SAFETY: the range lies within the buffer, and this advice does not change what it holds.
        unsafe { libc::madvise(items.as_ptr().with_addr(start).cast_mut().cast(), len, advice) };
    }
    items
}

pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    reserve::check()?;
    Ok(advised(items))
}

/// Makes room for exactly `more` items, unless there is room already.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        items.try_reserve_exact(more)?;
        *items = advised(std::mem::take(items));
    }
    Ok(())
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    reserve::check()?;
    bytemuck::try_zeroed_vec(len).map(advised).map_err(|()| crate::Error::OutOfMemory)
}

#[inline(always)]
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut out = reserved(items.len())?;
    out.extend(items);
    Ok(out)
}

pub fn try_collected<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut out = reserved(items.len())?;
    for item in items {
        out.push(item?);
    }
    Ok(out)
}

#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    items.try_reserve(1)?;
    reserve::check()?;
    items.push(item);
    Ok(())
}

pub fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    collected(std::iter::repeat_n(item, len))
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
