//! Vector code, chosen at run time.

mod flags;

mod math;
mod partition;
mod staged;

pub use flags::bits_of;

pub use math::{exp, log2};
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
    /// Kernels rely on this for their soundness, so only [`Self::best`] sets it.
    has_avx2: bool,
}

impl Simd {
    /// The instructions that every processor has.
    pub const PORTABLE: Self = Self { has_avx2: false };

    /// The fastest that this processor has.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            Self { has_avx2: has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") }
        }
        #[cfg(not(target_arch = "x86_64"))]
        Self::PORTABLE
    }

    /// Whether AVX2 and the bit instructions that came with it may be used.
    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// Runs `work` compiled for this instruction set. Only what is inlined into it benefits.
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
