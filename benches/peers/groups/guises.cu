#include "common.cuh"

// 128 by 128 tiles, 8 by 8 results in each thread, and two buffers of 8 dimensions each.
constexpr int M = 6100, N = 5300, D = 200;
__global__ void __launch_bounds__(256, 2) distances(float *__restrict__ out, const float *__restrict__ a, const float *__restrict__ b) {
    __shared__ alignas(16) float tiles[2][2][8][132];
    int t = threadIdx.x, tx = t % 16, ty = t / 16, i0 = blockIdx.y * 128, j0 = blockIdx.x * 128;
    const F4 *from[2] = {(const F4 *)(a + min(i0 + t / 2, M - 1) * D) + t % 2, (const F4 *)(b + min(j0 + t / 2, N - 1) * D) + t % 2};
    F4 next[2] = {from[0][0], from[1][0]}, sum[8][2] = {};
    for (int k0 = 0, s = 0; k0 < D; k0 += 8, s ^= 1) {
        UNROLL for (int w = 0; w < 2; w++) UNROLL for (int e = 0; e < 4; e++) tiles[s][w][t % 2 * 4 + e][t / 2] = next[w][e];
        __syncthreads();
        if (k0 + 8 < D) next[0] = from[0][k0 / 4 + 2], next[1] = from[1][k0 / 4 + 2];
        UNROLL for (int k = 0; k < 8; k++) {
            F4 x[2], y[2];
            UNROLL for (int g = 0; g < 2; g++) x[g] = *(F4 *)&tiles[s][0][k][g * 64 + ty * 4], y[g] = *(F4 *)&tiles[s][1][k][g * 64 + tx * 4];
            UNROLL for (int i = 0; i < 8; i++) UNROLL for (int j = 0; j < 8; j++) {
                float gap = x[i / 4][i % 4] - y[j / 4][j % 4];
                sum[i][j / 4][j % 4] += gap * gap;
            }
        }
    }
    UNROLL for (int i = 0; i < 8; i++) UNROLL for (int g = 0; g < 2; g++) {
        int row = i0 + i / 4 * 64 + ty * 4 + i % 4, column = j0 + g * 64 + tx * 4;
        if (row < M && column < N) *(F4 *)(out + row * N + column) = sum[i][g];
    }
}

// All the channels of W pixels pass through shared memory, so both sides are contiguous.
constexpr int IMAGES = 30, CHANNELS = 90, PIXELS = 223 * 223;
template <int W> __global__ void __launch_bounds__(256) permute(float *__restrict__ out, const float *__restrict__ images) {
    __shared__ float tile[CHANNELS][W + 1];
    int first = blockIdx.x * W, width = min(W, PIXELS - first), base = blockIdx.y * CHANNELS * PIXELS;
    UNROLL for (int p = threadIdx.x, r = 0; r < (CHANNELS * W + 255) / 256; r++, p += 256)
        if (p < CHANNELS * W && p % W < width) tile[p / W][p % W] = images[base + p / W * PIXELS + first + p % W];
    __syncthreads();
    UNROLL for (int p = threadIdx.x, r = 0; r < (CHANNELS * W + 255) / 256; r++, p += 256)
        if (p < CHANNELS * width) out[base + first * CHANNELS + p] = tile[p % CHANNELS][p / CHANNELS];
}

// Two cells in x for each thread, which marches along z.
constexpr int SIDE = 410, PAIRS = SIDE / 2;
template <int DEPTH> __global__ void __launch_bounds__(256) periodic(double2 *__restrict__ next, const double2 *__restrict__ now) {
    int p = blockIdx.x * 256 + threadIdx.x, x = p % PAIRS, y = p / PAIRS, z = blockIdx.y * DEPTH;
    if (y >= SIDE) return;
    int left = x ? -1 : PAIRS - 1, right = x + 1 < PAIRS ? 1 : 1 - PAIRS, above = (y ? -1 : SIDE - 1) * PAIRS, below = (y + 1 < SIDE ? 1 : 1 - SIDE) * PAIRS;
    double2 back = now[(z + SIDE - 1) % SIDE * SIDE * PAIRS + p], own = now[z * SIDE * PAIRS + p];
    UNROLL for (int k = 0; k < DEPTH; k++, z++) {
        const double2 *at = now + z * SIDE * PAIRS + p;
        double2 front = now[(z + 1) % SIDE * SIDE * PAIRS + p], up = at[above], down = at[below];
        next[z * SIDE * PAIRS + p] = {0.4 * own.x + 0.1 * (own.y + at[left].y + down.x + up.x + front.x + back.x), 0.4 * own.y + 0.1 * (at[right].x + own.x + down.y + up.y + front.y + back.y)};
        back = own, own = front;
    }
}

// R outputs for each thread, the taps in constant memory, and each sample loaded once by a thread.
constexpr int SAMPLES = 50000003, TAPS = 101;
struct Taps { float w[TAPS]; };
template <int R> __global__ void __launch_bounds__(128) fir(F4 *__restrict__ out, const F4 *__restrict__ signal, const __grid_constant__ Taps taps) {
    int first = (blockIdx.x * 128 + threadIdx.x) * (R / 4);
    if (4 * first >= SAMPLES) return;
    F4 sum[R / 4] = {};
    UNROLL for (int q = 0; q < (TAPS + R + 2) / 4; q++) {
        F4 v = signal[first + q];
        UNROLL for (int e = 0; e < 4; e++) UNROLL for (int o = 0; o < R; o++)
            if (4 * q + e >= o && 4 * q + e - o < TAPS) sum[o / 4][o % 4] += taps.w[4 * q + e - o] * v[e];
    }
    UNROLL for (int q = 0; q < R / 4; q++) out[first + q] = sum[q];
}

// Lanes lie along a row; a block sums `span` rows and adds them to the totals.
constexpr int ROWS = 150001, COLUMNS = 1001;
__global__ void __launch_bounds__(256) moments(double *totals, const float *__restrict__ table, int span) {
    int j = blockIdx.x * 256 + threadIdx.x, i = blockIdx.y * span, end = min(i + span, ROWS);
    if (j >= COLUMNS) return;
    double sum = 0, squares = 0;
    for (; i < end; i += 16) {
        float v[16];
        UNROLL for (int k = 0; k < 16; k++) v[k] = i + k < end ? table[(i + k) * COLUMNS + j] : 0;
        UNROLL for (int k = 0; k < 16; k++) sum += v[k], squares += (double)v[k] * v[k];
    }
    atomicAdd(totals + j, sum), atomicAdd(totals + COLUMNS + j, squares);
}

// A warp takes 32 rows, W columns at a time, through a tile that it reads and writes along the rows.
constexpr int SERIES = 100003, STEPS = 1001;
template <int W> __global__ void __launch_bounds__(64) smooth_rows(float *__restrict__ out, const float *__restrict__ x) {
    __shared__ float tiles[2][32][W + 1];
    auto tile = tiles[threadIdx.x / 32];
    int lane = threadIdx.x % 32, first = blockIdx.x * 64 + threadIdx.x - lane;
    float average = x[min(first + lane, SERIES - 1) * STEPS];
    for (int t = 0; t < STEPS; t += W) {
        float v[W];
        UNROLL for (int r = 0; r < W; r++) v[r] = x[min(first + r * 32 / W, SERIES - 1) * STEPS + min(t + r * 32 % W + lane, STEPS - 1)];
        UNROLL for (int r = 0; r < W; r++) tile[r * 32 / W][r * 32 % W + lane] = v[r];
        __syncwarp();
        UNROLL for (int k = 0; k < W; k++) tile[lane][k] = average += 0.125f * (tile[lane][k] - average);
        __syncwarp();
        UNROLL for (int r = 0; r < W; r++) {
            int row = first + r * 32 / W, column = r * 32 % W + lane;
            if (row < SERIES && t + column < STEPS) out[row * STEPS + t + column] = tile[r * 32 / W][column];
        }
        __syncwarp();
    }
}

// One block on each multiprocessor, with all the bins in its shared memory.
constexpr int KEYS = 150000001, BINS = 40000;
__global__ void __launch_bounds__(1024) many_bins(uint32_t *bins, const uint32_t *__restrict__ keys) {
    extern __shared__ uint32_t own[];
    using P = Pack<uint32_t, 4>;
    for (int p = threadIdx.x; p < BINS; p += 1024) own[p] = 0;
    __syncthreads();
    int p = blockIdx.x * 4096 + threadIdx.x;
    for (; p + 3072 < KEYS / 4; p += gridDim.x * 4096) {
        P v[4];
        UNROLL for (int k = 0; k < 4; k++) v[k] = ((const P *)keys)[p + k * 1024];
        UNROLL for (int k = 0; k < 16; k++) atomicAdd(own + v[k / 4][k % 4], 1);
    }
    for (int k = 0; k < 16; k++)
        if (int at = 4 * (p + k / 4 * 1024) + k % 4; at < KEYS) atomicAdd(own + keys[at], 1);
    __syncthreads();
    for (int p = threadIdx.x; p < BINS; p += 1024) atomicAdd(bins + p, own[p]);
}

// LANES lanes to a page. The whole block then takes those of its pages that have many links.
constexpr int PAGES = 3000017;
template <int LANES> __global__ void __launch_bounds__(256) ranks(double *__restrict__ next, const uint32_t *__restrict__ start, const uint32_t *__restrict__ source, const double *__restrict__ share) {
    __shared__ int large[256 / LANES], count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    auto total = [&](int link, int end, int step) {
        double sum = 0;
        for (; link < end; link += 4 * step) {
            double v[4];
            UNROLL for (int k = 0; k < 4; k++) v[k] = link + k * step < end ? share[source[link + k * step]] : 0;
            sum += v[0] + v[1] + v[2] + v[3];
        }
        return sum;
    };
    int page = (blockIdx.x * 256 + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    int first = start[min(page, PAGES)], end = start[min(page + 1, PAGES)];
    bool is_large = end - first > 32 * LANES;
    if (is_large && lane == 0) large[atomicAdd(&count, 1)] = page;
    double sum = total(first + lane, is_large ? 0 : end, LANES);
    UNROLL for (int d = LANES / 2; d; d /= 2) sum += __shfl_xor_sync(ALL, sum, d);
    if (lane == 0 && !is_large && page < PAGES) next[page] = 0.15 + 0.85 * sum;
    __syncthreads();
    for (int k = 0; k < count; k++) {
        sum = block_reduce<256>(total(start[large[k]] + threadIdx.x, start[large[k] + 1], 256), Sum());
        if (threadIdx.x == 0) next[large[k]] = 0.15 + 0.85 * sum;
    }
}

int main() {
    float *out = zeros<float>(IMAGES * CHANNELS * PIXELS), *x = ARRAY(float, ROWS * COLUMNS, UF(1, p)), *b = ARRAY(float, N * D, UF(2, p));
    line("distances/cuda", out, M * N, [&] { distances<<<dim3(up(N, 128), up(M, 128)), 256>>>(out, x, b); });

    int len = IMAGES * CHANNELS * PIXELS;
    line("permute/cuda:32", out, len, [&] { permute<32><<<dim3(up(PIXELS, 32), IMAGES), 256>>>(out, x); });
    line("permute/cuda:64", out, len, [&] { permute<64><<<dim3(up(PIXELS, 64), IMAGES), 256>>>(out, x); });

    len = SIDE * SIDE * SIDE;
    double *now = ARRAY(double, len, U(1, p)), *next = zeros<double>(len);
    line("periodic/cuda:5", next, len, [&] { periodic<5><<<dim3(up(SIDE * PAIRS, 256), SIDE / 5), 256>>>((double2 *)next, (double2 *)now); });
    line("periodic/cuda:10", next, len, [&] { periodic<10><<<dim3(up(SIDE * PAIRS, 256), SIDE / 10), 256>>>((double2 *)next, (double2 *)now); });

    Taps taps;
    for (int p = 0; p < TAPS; p++) taps.w[p] = UF(2, p) - 0.5f;
    line("fir/cuda:8", out, SAMPLES, [&] { fir<8><<<up(SAMPLES, 8 * 128), 128>>>((F4 *)out, (F4 *)x, taps); });
    line("fir/cuda:12", out, SAMPLES, [&] { fir<12><<<up(SAMPLES, 12 * 128), 128>>>((F4 *)out, (F4 *)x, taps); });

    double *totals = zeros<double>(2 * COLUMNS);
    for (int span : {128, 576})
        line("variances/cuda" + shape(span), next, COLUMNS, [&] {
            clear(totals, 2 * COLUMNS);
            moments<<<dim3(up(COLUMNS, 256), up(ROWS, span)), 256>>>(totals, x, span);
            each(COLUMNS, [=] __device__(int j) { next[j] = totals[COLUMNS + j] / ROWS - totals[j] / ROWS * (totals[j] / ROWS); });
        });

    line("smooth_rows/cuda:32", out, SERIES * STEPS, [&] { smooth_rows<32><<<up(SERIES, 64), 64>>>(out, x); });
    line("smooth_rows/cuda:64", out, SERIES * STEPS, [&] { smooth_rows<64><<<up(SERIES, 64), 64>>>(out, x); });

    int processors;
    uint32_t *keys = ARRAY(uint32_t, KEYS, H(1, p) % BINS), *bins = zeros<uint32_t>(BINS);
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaFuncSetAttribute(many_bins, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * BINS));
    line("many_bins/cuda", bins, BINS, [&] {
        clear(bins, BINS);
        many_bins<<<processors, 1024, 4 * BINS>>>(bins, keys);
    });

    std::vector<uint32_t> offsets{0};
    for (int page = 0; page < PAGES; page++) offsets.push_back(offsets[page] + (uint32_t)std::min(3 / U(1, page), 200000.0));
    uint32_t *start = zeros<uint32_t>(PAGES + 1), *source = ARRAY(uint32_t, offsets[PAGES], (p / 32 + H(2, p) % 4096) % PAGES);
    CHECK(cudaMemcpy(start, offsets.data(), 4 * (PAGES + 1), cudaMemcpyHostToDevice));
    double *share = ARRAY(double, PAGES, U(3, p));
    line("ranks/cuda:2", next, PAGES, [&] { ranks<2><<<up(2 * PAGES, 256), 256>>>(next, start, source, share); });
    line("ranks/cuda:4", next, PAGES, [&] { ranks<4><<<up(4 * PAGES, 256), 256>>>(next, start, source, share); });
    line("ranks/cuda:8", next, PAGES, [&] { ranks<8><<<up(8 * PAGES, 256), 256>>>(next, start, source, share); });
}
