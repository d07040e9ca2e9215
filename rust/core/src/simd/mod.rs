//! Vector code, chosen at run time.

mod flags;

mod math;
mod partition;
mod staged;

pub use flags::bits_of;

pub use math::{exp, largest_magnitude, ln, log2};
pub use partition::{Marks, SLACK, partition_by};
pub use staged::staged;

/// For each 8-bit mask, the lanes whose bit is set, in order.
#[cfg(target_arch = "x86_64")]
pub static PACK: [[u32; 8]; 256] = {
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

/// An instruction set that this processor has. The choice never shows in a result.
#[derive(Clone, Copy, Debug)]
pub struct Simd {
    /// Kernels rely on these for their soundness, so only [`Self::best`] sets them.
    has_avx2: bool,
    has_avx512: bool,
}

impl Simd {
    /// The instructions that every processor has.
    pub const PORTABLE: Self = Self { has_avx2: false, has_avx512: false };

    /// The fastest that this processor has.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            let has_avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
            let has_avx512 =
                has_avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            Self { has_avx2, has_avx512 }
        }
        #[cfg(not(target_arch = "x86_64"))]
        Self::PORTABLE
    }

    /// Whether AVX2 and the bit instructions that came with it may be used.
    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// Every instruction set that this processor has, some perhaps twice.
    #[cfg(test)]
    pub(crate) fn all() -> [Self; 3] {
        [Self::PORTABLE, Self { has_avx512: false, ..Self::best() }, Self::best()]
    }

    /// [`Self::vectorize`], but with AVX-512 where there is any. It is for kernels that fill such vectors.
    #[inline(always)]
    pub(crate) fn vectorize_widest<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx512 {
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
            fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: the processor has these instructions.
            return unsafe { with_avx512(work) };
        }
        self.vectorize(work)
    }

    /// Runs `work` compiled for AVX2, if that may be used. Only what is inlined into it benefits.
    #[inline(always)]
    pub(crate) fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: the processor has these instructions.
            return unsafe { with_avx2(work) };
        }
        work()
    }
}
