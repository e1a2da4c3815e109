// Accesses that move more than one element.

// N neighbouring elements. Small ones are kept in words, or they would be moved one by one.
template <class T, u32 N, bool packed = (sizeof(T) < 4 && sizeof(T) * N >= 4)>
struct alignas(sizeof(T) * N) acc_run {
    T items[N];
    __device__ T get(u32 k) const { return items[k]; }
    __device__ void set(u32 k, T x) { items[k] = x; }
};

template <class T, u32 N> struct alignas(sizeof(T) * N) acc_run<T, N, true> {
    static constexpr u32 EACH = 4 / sizeof(T), BITS = 32 / EACH, MASK = (1u << BITS) - 1;
    u32 words[N / EACH];
    __device__ T get(u32 k) const { return (T)(words[k / EACH] >> k % EACH * BITS & MASK); }
    __device__ void set(u32 k, T x) { words[k / EACH] |= ((u32)x & MASK) << k % EACH * BITS; }
};

template <class Word> ACC_INLINE void acc_start_copy(ptr to, const char* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"((u32)__cvta_generic_to_shared(to)),
                 "l"(__cvta_generic_to_global(from)), "n"(sizeof(Word)));
#else
    *(Word*)to = *(const Word*)from;
#endif
}

ACC_INLINE void acc_finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
