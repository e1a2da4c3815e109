// What `fast_math` allows. The hardware's approximations take a subnormal number for zero.

#ifdef __CUDA_ARCH__
#define ACC_APPROXIMATE(name, instruction, exact) \
    ACC_INLINE f32 name(f32 x) { \
        asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(x)); \
        return x; \
    }
ACC_INLINE f64 acc_reciprocal_root(f64 x) { return rsqrt(x); }
#else
#define ACC_APPROXIMATE(name, instruction, exact) ACC_INLINE f32 name(f32 x) { return exact; }
ACC_INLINE f64 acc_reciprocal_root(f64 x) { return 1 / sqrt(x); }
#endif

ACC_APPROXIMATE(acc_reciprocal, "rcp", 1 / x)
ACC_APPROXIMATE(acc_reciprocal_root, "rsqrt", 1 / sqrtf(x))
ACC_APPROXIMATE(acc_fast_sqrt, "sqrt", sqrtf(x))
ACC_APPROXIMATE(acc_fast_exp2, "ex2", exp2f(x))
ACC_APPROXIMATE(acc_fast_log2, "lg2", log2f(x))
ACC_APPROXIMATE(acc_fast_sin, "sin", sinf(x))
ACC_APPROXIMATE(acc_fast_cos, "cos", cosf(x))

ACC_INLINE f32 acc_fast_exp(f32 x) { return acc_fast_exp2(x * 1.44269504f); }
ACC_INLINE f32 acc_fast_log(f32 x) { return acc_fast_log2(x) * 0.693147181f; }
ACC_INLINE f32 acc_fast_log10(f32 x) { return acc_fast_log2(x) * 0.301029996f; }
ACC_INLINE f32 acc_fast_tan(f32 x) { return acc_fast_sin(x) * acc_reciprocal(acc_fast_cos(x)); }

// The exact operations start from the same approximations. These are the compiler's own steps for
// numbers of ordinary size, but with one test for several, so that their steps can overlap.
template <u32 N> ACC_INLINE void acc_roots(f32 (&x)[N]) {
#ifdef __CUDA_ARCH__
    u32 farthest = 0;
    _Pragma("unroll") for (f32 one : x) farthest = acc_max(farthest, acc_bits<u32>(one) - 0x0d000000u);
    if (farthest <= 0x727fffffu) {
        _Pragma("unroll") for (f32& one : x) {
            f32 inverse = acc_reciprocal_root(one), root = __fmul_rn(one, inverse);
            one = fmaf(fmaf(-root, root, one), __fmul_rn(inverse, 0.5f), root);
        }
        return;
    }
#endif
    _Pragma("unroll") for (f32& one : x) one = sqrtf(one);
}

template <u32 N> ACC_INLINE void acc_reciprocals(f32 (&x)[N]) {
#ifdef __CUDA_ARCH__
    u32 farthest = 0;
    _Pragma("unroll") for (f32 one : x) farthest = acc_max(farthest, 2 * acc_bits<u32>(one) - 0x02000000u);
    if (farthest < 0xfa000000u) {
        _Pragma("unroll") for (f32& one : x) {
            f32 inverse = acc_reciprocal(one);
            one = fmaf(inverse, -fmaf(one, inverse, -1.0f), inverse);
        }
        return;
    }
#endif
    _Pragma("unroll") for (f32& one : x) one = 1 / one;
}
