// How the blocks of a cooperative grid wait for each other. Every thread must make the calls.

#ifdef __CUDA_ARCH__
#define acc_grid_wait()
ACC_INLINE void acc_release_add(u32* word, u32 x) {
    asm volatile("red.release.gpu.add.u32 [%0], %1;" ::"l"(word), "r"(x) : "memory");
}
ACC_INLINE u32 acc_acquire(u32* word) {
    u32 x;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(x) : "l"(word) : "memory");
    return x;
}
#else
ACC_INLINE void acc_release_add(u32* word, u32 x) { *word += x; }
ACC_INLINE u32 acc_acquire(u32* word) { return *(volatile u32*)word; }
#endif

// A word counts arrivals in its high half, and failures in its low one. A block can be one barrier
// ahead of another, so two words take turns, and all blocks hear of a failure at the same barrier.
ACC_INLINE bool acc_grid_barrier(u32* words, u64 passed, bool failed) {
    failed = __syncthreads_or(failed);
    if (threadIdx.x == 0) {
        u32* word = words + passed % 2;
        u32 goal = (u32)(passed / 2 + 1) * gridDim.x << 16, seen;
        acc_release_add(word, (1 << 16) + failed);
        while ((i32)((seen = acc_acquire(word)) - goal) < 0) acc_grid_wait();
        failed = seen & 0xffff;
    }
    return __syncthreads_or(failed);
}

// Leaves the three words at zero for the next kernel.
ACC_INLINE void acc_grid_end(u32* words) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        if (atomicInc(words + 2, gridDim.x - 1) == gridDim.x - 1) words[0] = words[1] = 0;
    }
}
