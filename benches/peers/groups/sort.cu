#include "common.cuh"
#include <cub/device/device_radix_sort.cuh>

struct alignas(16) Particle { uint32_t cell, id; float position[3], velocity[3]; };

template <class T> void copy(T *to, const T *from, size_t n) { CHECK(cudaMemcpyAsync(to, from, n * sizeof(T), cudaMemcpyDeviceToDevice)); }

int main() {
    size_t bytes = size_t(1) << 31;
    char *work = zeros<char>(bytes);
    int n = 1 << 26;
    uint32_t *input = ARRAY(uint32_t, n, H(1, p)), *keys = zeros<uint32_t>(n), *other = zeros<uint32_t>(n);
    line("sort_keys/cuda:cub", keys, n, [&] {
        copy(keys, input, n);
        cub::DoubleBuffer<uint32_t> both(keys, other);
        CHECK(cub::DeviceRadixSort::SortKeys(work, bytes, both, n, 0, 32, cudaStreamPerThread));
        if (both.Current() != keys) copy(keys, other, n);
    });

    // The peer is told that a cell has 20 bits. It sorts places, and then gathers the records.
    n = 1 << 24;
    Particle *first = zeros<Particle>(n), *particles = zeros<Particle>(n), *gathered = zeros<Particle>(n);
    each(n, [=] __device__(int p) { float x = UF(2, p), v = UF(3, p); first[p] = {H(1, p) % (1 << 20), uint32_t(p), {x, x, x}, {v, v, v}}; });
    uint32_t *places = zeros<uint32_t>(n), *later = zeros<uint32_t>(n);
    auto sort = [&] {
        copy(particles, first, n);
        each(n, [=] __device__(int p) { keys[p] = particles[p].cell; places[p] = p; });
        cub::DoubleBuffer<uint32_t> cells(keys, other), order(places, later);
        CHECK(cub::DeviceRadixSort::SortPairs(work, bytes, cells, order, n, 0, 20, cudaStreamPerThread));
        uint32_t *from = order.Current();
        each(n, [=] __device__(int p) { gathered[p] = particles[from[p]]; });
    };
    double ms = median_ms(sort);
    each(n, [=] __device__(int p) { keys[p] = gathered[p].id; });
    report("sort_records/cuda:cub", ms, checksum(keys, n));
}
