// Rust's numbers, and the operations on them that C++ lacks or defines otherwise.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef __int128 i128;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;
typedef char* ptr;

#define ACC_INLINE static __device__ __forceinline__

#ifndef ACC_SHARED
#define ACC_SHARED(bytes) alignas(16) __shared__ char shared[bytes]
#define ACC_LARGE_SHARED alignas(16) extern __shared__ char shared[]
#endif

template <class To, class From> ACC_INLINE To acc_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class T> ACC_INLINE T acc_min(T a, T b) { return b < a ? b : a; }
template <class T> ACC_INLINE T acc_max(T a, T b) { return b < a ? a : b; }

// Rust's `as` from a float. The limits are powers of two or just below, so rounding them is safe.
template <class To, class From> ACC_INLINE To acc_saturate(From x, To least, To most) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
        if constexpr ((To)-1 < 0) return (To)acc_max(acc_min(__float2int_rz(x), (i32)most), (i32)least);
        else return (To)acc_min(__float2uint_rz(x), (u32)most);
    }
#endif
    return x != x ? (To)0 : x <= (From)least ? least : x >= (From)most ? most : (To)x;
}

// `U` is the unsigned type that `T` computes in.
template <class T, class U> ACC_INLINE bool acc_add_overflows(T a, T b) {
    T sum = (T)((U)a + (U)b);
    return (T)-1 < 0 ? ((a ^ sum) & (b ^ sum)) < 0 : sum < a;
}

template <class T, class U> ACC_INLINE bool acc_sub_overflows(T a, T b) {
    T difference = (T)((U)a - (U)b);
    return (T)-1 < 0 ? ((a ^ b) & (a ^ difference)) < 0 : a < b;
}

template <class T, class U> ACC_INLINE bool acc_mul_overflows(T a, T b) {
    T product = (T)((U)a * (U)b);
    if constexpr (sizeof(T) <= 4) {
        return (u64)a * (u64)b != (u64)product;
    } else if constexpr (sizeof(T) == 8) {
        return (u128)a * (u128)b != (u128)product;
    } else {
        if ((T)-1 < 0 && a == (T)-1) return b != 0 && product == b;
        return a != 0 && product / a != b;
    }
}

// These take an unsigned value.
template <class U> ACC_INLINE u32 acc_count_ones(U x) {
    if constexpr (sizeof(U) == 16) return __popcll((u64)x) + __popcll((u64)(x >> 64));
    else return __popcll(x);
}

template <class U> ACC_INLINE u32 acc_leading_zeros(U x) {
    if constexpr (sizeof(U) == 16) return x >> 64 ? __clzll((u64)(x >> 64)) : 64 + __clzll((u64)x);
    else return __clzll(x) - (64 - 8 * sizeof(U));
}

template <class U> ACC_INLINE u32 acc_trailing_zeros(U x) { return acc_count_ones((U)(~x & (x - 1))); }

template <class U> ACC_INLINE U acc_reverse_bits(U x) {
    if constexpr (sizeof(U) == 16) return (u128)__brevll((u64)x) << 64 | __brevll((u64)(x >> 64));
    else return __brevll(x) >> (64 - 8 * sizeof(U));
}

// What the threads of a queue's kernels coordinate through. It is all zero between kernels.
struct acc_control {
    u32 faulted, locks[ACC_LOCKS], tickets[ACC_TICKETS];
};

// What a kernel tells the host, in the host's memory.
struct acc_report {
    u64 kernel, fault;
    u128 values[ACC_FAULT_VALUES], results[ACC_RESULTS];
};

// Only the first fault on a queue is reported.
template <class Arguments, class... T> ACC_INLINE void acc_fault(const Arguments& a, u32 fault, T... values) {
    if (atomicExch(&a.control->faulted, 1u)) return;
    a.report->kernel = a.kernel;
    a.report->fault = fault;
    u32 next = 0;
    ((a.report->values[next++] = values), ...);
}
