// As much of CUDA as generated kernels use, for the system's C++ compiler. It includes nothing, so
// that it compiles quickly. One thread runs at a time and gives way only in `meet`, so atomics need
// no instructions of their own.

// `Thread` in fibers.rs.
struct acc_thread {
    struct { unsigned x; } thread, block, blocks;
    char* shared;
    unsigned long long (*meet)(acc_thread*, unsigned mask, unsigned from, unsigned long long value);
};

static acc_thread* acc_running;

#define threadIdx (acc_running->thread)
#define blockIdx (acc_running->block)
#define gridDim (acc_running->blocks)
#define ACC_SHARED(bytes) char* shared = acc_running->shared
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define memcpy __builtin_memcpy

static inline unsigned long long acc_meet(unsigned mask, unsigned from, unsigned long long value) {
    acc_thread* self = acc_running;
    value = self->meet(self, mask, from, value);
    acc_running = self;
    return value;
}

// A mask of 0 stands for the block, and a lane of ~0 asks for a bit for each value that is not 0.
#define __syncthreads() acc_meet(0, ~0u, 0)
#define __syncthreads_or(x) acc_meet(0, ~0u, x)
// Lets the other blocks of a cooperative grid run, while a thread spins.
#define acc_grid_wait() acc_meet(0, ~1u, 0)
#define __syncwarp(mask) acc_meet(mask, ~0u, 0)
#define __any_sync(mask, x) acc_meet(mask, ~0u, x)
#define __ballot_sync(mask, x) (unsigned)acc_meet(mask, ~0u, x)
template <class T> static inline T __shfl_sync(unsigned mask, T x, unsigned lane) {
    return (T)acc_meet(mask, lane, x);
}

// Threads run one at a time.
#define __activemask() (1u << threadIdx.x % 32)
#define __threadfence()
#define __nanosleep(time)
#define __isLocal(address) false
#define __isShared(address) false
#define __popcll __builtin_popcountll
static inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
static inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}

#define ACC_ATOMIC(name, updated) \
    template <class T> static inline T name(T* at, T e) { T x = *at; *at = updated; return x; }
ACC_ATOMIC(atomicAdd, x + e)
ACC_ATOMIC(atomicAnd, x & e)
ACC_ATOMIC(atomicOr, x | e)
ACC_ATOMIC(atomicXor, x ^ e)
ACC_ATOMIC(atomicMin, e < x ? e : x)
ACC_ATOMIC(atomicMax, e > x ? e : x)
ACC_ATOMIC(atomicExch, e)
ACC_ATOMIC(atomicInc, x >= e ? 0 : x + 1)
template <class T> static inline T atomicCAS(T* at, T expected, T e) {
    return *at == expected ? atomicExch(at, e) : *at;
}

#define ACC_MATH1(name) extern "C" double name(double); extern "C" float name##f(float);
#define ACC_MATH2(name) extern "C" double name(double, double); extern "C" float name##f(float, float);
ACC_MATH1(fabs) ACC_MATH1(floor) ACC_MATH1(ceil) ACC_MATH1(round) ACC_MATH1(rint) ACC_MATH1(trunc)
ACC_MATH1(sqrt) ACC_MATH1(cbrt) ACC_MATH1(exp) ACC_MATH1(exp2) ACC_MATH1(expm1) ACC_MATH1(log)
ACC_MATH1(log2) ACC_MATH1(log10) ACC_MATH1(log1p) ACC_MATH1(sin) ACC_MATH1(cos) ACC_MATH1(tan)
ACC_MATH1(asin) ACC_MATH1(acos) ACC_MATH1(atan) ACC_MATH1(sinh) ACC_MATH1(cosh) ACC_MATH1(tanh)
ACC_MATH1(asinh) ACC_MATH1(acosh) ACC_MATH1(atanh)
ACC_MATH2(copysign) ACC_MATH2(hypot) ACC_MATH2(pow) ACC_MATH2(atan2) ACC_MATH2(fmod)
extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);

// The C library's own do not ignore a signalling NaN.
template <class T> static inline T acc_fmin(T a, T b) { return a != a || b < a ? b : a; }
template <class T> static inline T acc_fmax(T a, T b) { return a != a || b > a ? b : a; }
#define fmin acc_fmin
#define fminf acc_fmin
#define fmax acc_fmax
#define fmaxf acc_fmax
#define sincos(x, sine, cosine) (*(sine) = sin(x), *(cosine) = cos(x))
#define sincosf(x, sine, cosine) (*(sine) = sinf(x), *(cosine) = cosf(x))
