// What the N neighbouring lanes of a team do together. N is a power of two, and either at most a
// warp or the whole block. Every one of the lanes must make the call.

template <u32 N> ACC_INLINE u32 acc_mask() {
    if constexpr (N >= 32) return ~0u;
    else return ((1u << N) - 1) << (threadIdx.x % 32 / N * N);
}

template <u32 N> ACC_INLINE void acc_sync() {
    if constexpr (N > 32) __syncthreads();
    else __syncwarp(acc_mask<N>());
}

template <u32 N> ACC_INLINE bool acc_any(bool x) {
    if constexpr (N > 32) return __syncthreads_or(x);
    else return __any_sync(acc_mask<N>(), x);
}

// The `x` of thread `from`, which is in the same warp.
template <class T> ACC_INLINE T acc_from(T x, u32 from, u32 mask) {
    if constexpr (sizeof(T) == 16) {
        u128 low = acc_from((u64)x, from, mask);
        return (T)((u128)acc_from((u64)(x >> 64), from, mask) << 64 | low);
    } else if constexpr (sizeof(T) < 4) {
        return (T)acc_from((u32)x, from, mask);
    } else if constexpr (sizeof(T) == 4) {
        return acc_bits<T>(__shfl_sync(mask, acc_bits<u32>(x), from % 32));
    } else {
        return acc_bits<T>(__shfl_sync(mask, acc_bits<u64>(x), from % 32));
    }
}

// Whether these lanes are the last of `count` teams to get here; they then see what the others
// wrote. The ticket is back at zero afterwards.
template <u32 N> ACC_INLINE bool acc_is_last(u32* ticket, u32 count) {
    bool last = false;
    acc_sync<N>();
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(ticket, count - 1) == count - 1;
        if (last) __threadfence();
    }
    acc_sync<N>();
    return acc_any<N>(last);
}
