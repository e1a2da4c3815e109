#include "common.cuh"

// P bodies for each thread, the others through shared tiles, and their range split over gridDim.y.
template <int P, bool EXACT> __global__ void __launch_bounds__(128) forces(float *force, const float4 *__restrict__ body, int span) {
    __shared__ float4 tile[128];
    float4 me[P];
    float3 f[P] = {};
    int first = blockIdx.x * 128 * P + threadIdx.x;
    UNROLL for (int k = 0; k < P; k++) me[k] = body[first + k * 128];
    for (int j0 = blockIdx.y * span; j0 < (blockIdx.y + 1) * span; j0 += 128) {
        __syncthreads();
        tile[threadIdx.x] = body[j0 + threadIdx.x];
        __syncthreads();
        _Pragma("unroll 8") for (int j = 0; j < 128; j++) {
            float4 b = tile[j];
            UNROLL for (int k = 0; k < P; k++) {
                float dx = b.x - me[k].x, dy = b.y - me[k].y, dz = b.z - me[k].z, r2 = 0.01f + dx * dx + dy * dy + dz * dz, inverse;
                if (EXACT) inverse = 1.0f / sqrtf(r2);
                else asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(r2));
                float s = b.w * inverse * inverse * inverse;
                f[k].x += dx * s, f[k].y += dy * s, f[k].z += dz * s;
            }
        }
    }
    UNROLL for (int k = 0; k < P; k++) {
        float *to = force + 3 * (first + k * 128);
        atomicAdd(to, f[k].x), atomicAdd(to + 1, f[k].y), atomicAdd(to + 2, f[k].z);
    }
}

template <int P, bool EXACT> void attempt(float *force, float4 *body, int n, int split) {
    line((EXACT ? "nbody/cuda" : "nbody_fast/cuda") + shape(P, split), force, 3 * n, [&] {
        clear(force, 3 * n);
        forces<P, EXACT><<<dim3(n / 128 / P, split), 128>>>(force, body, n / split);
    });
}

int main() {
    int n = 65536;
    float4 *body = ARRAY(float4, n, make_float4(UF(1, p), UF(2, p), UF(3, p), UF(4, p)));
    float *force = zeros<float>(3 * n);
    attempt<2, false>(force, body, n, 32), attempt<4, false>(force, body, n, 64), attempt<8, false>(force, body, n, 128);
    attempt<1, true>(force, body, n, 16), attempt<4, true>(force, body, n, 64);
}
