#include "common.cuh"
constexpr int N = 200;

__global__ void __launch_bounds__(256) sweep(const double *__restrict__ u, double *__restrict__ next, double *result) {
    double change = 0;
    for (int p = blockIdx.x * 256 + threadIdx.x; p < (N - 2) * (N - 2); p += gridDim.x * 256) {
        int at = (p / (N - 2) + 1) * N + p % (N - 2) + 1;
        next[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - N] + u[at + N]);
        change = fmax(change, fabs(next[at] - u[at]));
    }
    grid_reduce(change, Max(), result);
}

int main() {
    double *first = zeros<double>(N * N), *second = zeros<double>(N * N), *change = pinned<double>();
    for (int blocks : {39, 77, 154}) {
        int steps;
        double ms = median_ms([&] {
            double *u = first, *next = second;
            each(N * N, [=] __device__(int at) { u[at] = next[at] = at < N ? 100 : 0; });
            steps = 0;
            do {
                steps++;
                sweep<<<blocks, 256>>>(u, next, change);
                wait_for_stream();
                std::swap(u, next);
            } while (*change >= 0.1);
        });
        report("plate/cuda" + shape(blocks), ms, steps + checksum(first, N * N) + checksum(second, N * N));
    }
}
