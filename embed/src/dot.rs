//! The product of two vectors, which a search takes for every passage.

/// `stored` holds signed bytes. The sum is the same on every processor.
#[allow(unsafe_code, reason = "instructions are chosen as it runs")]
pub fn dot(stored: &[u8], own: &[i16]) -> i32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has what this is compiled for.
        return unsafe { with_avx2(stored, own) };
    }
    sum_of_products(stored, own)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(stored: &[u8], own: &[i16]) -> i32 {
    sum_of_products(stored, own)
}

#[inline(always)]
fn sum_of_products(stored: &[u8], own: &[i16]) -> i32 {
    let pairs = stored.iter().zip(own);
    let products = pairs.map(|(a, b)| i32::from(a.cast_signed()) * i32::from(*b));
    products.fold(0, i32::wrapping_add)
}

/// Asks the processor to bring `bytes` near, where it can be asked.
#[inline]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every such processor has the instruction, and it changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}
