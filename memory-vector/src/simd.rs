//! Run-time selection of SIMD instructions, because users compile for the default target.

/// Runs `kernel` with AVX-512, or else AVX2 and `popcnt`, if the processor supports them.
///
/// Only inlined code uses those instructions, so mark `kernel` and its callees `#[inline(always)]`.
pub(crate) fn run_with_simd<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx512vpopcntdq")
        && std::arch::is_x86_feature_detected!("avx512vl")
        && std::arch::is_x86_feature_detected!("avx512bw")
    {
        #[target_feature(enable = "avx512vpopcntdq,avx512vl,avx512bw")]
        fn run_with_avx512<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        #[expect(unsafe_code, reason = "AVX-512 counts the bits of eight words at once")]
        // SAFETY: the condition above has detected each enabled feature.
        return unsafe { run_with_avx512(kernel) };
    }
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") && std::arch::is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "avx2,popcnt")]
        fn run_with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        #[expect(unsafe_code, reason = "the default x86-64 target counts bits in software")]
        // SAFETY: the condition above has detected each enabled feature.
        return unsafe { run_with_avx2(kernel) };
    }
    kernel()
}
