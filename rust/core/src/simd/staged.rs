//! Loops that read a group of items before they write anything for it.
//!
//! A processor that does not speculate past stores (the setting in many virtual machines) holds every
//! load until the addresses of all earlier stores are known. A loop whose store address comes from a
//! load then runs one item at a time. Reading ahead lets the items of a group overlap.

const GROUP: usize = 8;

/// Calls `write(read(item))` for each item, in order.
#[inline(always)]
pub fn staged<I: Copy, T>(items: &[I], mut read: impl FnMut(I) -> T, mut write: impl FnMut(T)) {
    let (groups, rest) = items.as_chunks::<GROUP>();
    for &[a, b, c, d, e, f, g, h] in groups {
        let [a, b, c, d, e, f, g, h] =
            [read(a), read(b), read(c), read(d), read(e), read(f), read(g), read(h)];
        let _ = (write(a), write(b), write(c), write(d), write(e), write(f), write(g), write(h));
    }
    for &item in rest {
        write(read(item));
    }
}
