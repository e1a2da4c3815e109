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

// Calls `move` on each word of the records of a warp, and on its copy, so that the lanes take
// neighbouring words. `at` is the offset of this lane's record, or negative if it has none.
template <class Word, u32 WORDS, u32 PITCH, class F>
ACC_INLINE void acc_each_word(const char* buffer, i64 at, ptr own_copy, F move) {
    u32 lane = threadIdx.x % 32;
    Word* copies = (Word*)own_copy - lane * PITCH;
    i64 first = __shfl_sync(~0u, at, 0);
    if (!__any_sync(~0u, at != first + lane * WORDS * (i64)sizeof(Word))) {
#pragma unroll
        for (u32 round = 0; round < WORDS; round++) {
            u32 k = 32 * round + lane;
            move((Word*)(buffer + first) + k, copies + k + k / WORDS * (PITCH - WORDS));
        }
        return;
    }
#pragma unroll 1
    for (u32 k = lane; k < 32 * WORDS; k += 32) {
        i64 record = __shfl_sync(~0u, at, k / WORDS);
        if (record >= 0) move((Word*)(buffer + record) + k % WORDS, copies + k / WORDS * PITCH + k % WORDS);
    }
}

template <class Word, u32 WORDS, u32 PITCH>
ACC_INLINE void acc_start_fetch(const char* buffer, i64 at, ptr own_copy) {
    acc_each_word<Word, WORDS, PITCH>(buffer, at, own_copy, [](Word* word, Word* copy) {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"((u32)__cvta_generic_to_shared(copy)),
                     "l"(__cvta_generic_to_global(word)), "n"(sizeof(Word)));
#else
        *copy = *word;
#endif
    });
}

ACC_INLINE void acc_finish_fetch() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp(~0u);
}

template <class Word, u32 WORDS, u32 PITCH>
ACC_INLINE void acc_write_back(ptr buffer, i64 at, ptr own_copy) {
    acc_each_word<Word, WORDS, PITCH>(buffer, at, own_copy, [](Word* word, Word* copy) { *word = *copy; });
}
