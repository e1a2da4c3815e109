// Atomic updates that the hardware has no instruction for. Each gives the old value.

template <class Word, class F> ACC_INLINE Word acc_update_word(Word* at, F update) {
    Word old = *(volatile Word*)at;
    for (;;) {
        Word updated = update(old);
        if (updated == old) return old;
        Word found = atomicCAS(at, old, updated);
        if (found == old) return old;
        old = found;
    }
}

template <class T, class F> ACC_INLINE T acc_update(T* at, F update) {
    if constexpr (sizeof(T) == 8) {
        auto on_bits = [=](u64 x) { return acc_bits<u64>(update(acc_bits<T>(x))); };
        return acc_bits<T>(acc_update_word((u64*)at, on_bits));
    } else if constexpr (sizeof(T) == 4) {
        auto on_bits = [=](u32 x) { return acc_bits<u32>(update(acc_bits<T>(x))); };
        return acc_bits<T>(acc_update_word((u32*)at, on_bits));
    } else {
        u32 skipped = (u64)at % 4, shift = 8 * skipped, mask = (1u << 8 * sizeof(T)) - 1;
        auto on_part = [=](u32 x) {
            return (x & ~(mask << shift)) | ((u32)update((T)(x >> shift & mask)) & mask) << shift;
        };
        return (T)(acc_update_word((u32*)((ptr)at - skipped), on_part) >> shift & mask);
    }
}

// In device memory the instruction flushes subnormal numbers, which shows only if the addend is tiny.
ACC_INLINE f32 acc_add_f32(f32* at, f32 addend) {
    if (!__isShared(at) && fabsf(addend) < 1e-30f) return acc_update(at, [=](f32 x) { return x + addend; });
    return atomicAdd(at, addend);
}

ACC_INLINE u32* acc_lock(acc_control* control, ptr address) {
    u32* lock = &control->locks[(u64)address / 16 % ACC_LOCKS];
    for (u32 pause = 32; atomicCAS(lock, 0u, 1u); pause = acc_min(2 * pause, 1u << 16)) __nanosleep(pause);
    __threadfence();
    return lock;
}

ACC_INLINE void acc_unlock(u32* lock) {
    __threadfence();
    atomicExch(lock, 0u);
}
