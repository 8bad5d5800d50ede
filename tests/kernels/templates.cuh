#pragma once

template <typename T, int N> struct Batch { T values[N]; };

// Adds `OFFSET` to the batch's sum.
template <typename T, int N>
__global__ void total(Batch<T, N> batch, T* out) {
    *out = OFFSET;
    for (T value : batch.values) *out += value;
}
template __global__ void total<double, 2>(Batch<double, 2>, double*);

__global__ void store(int* out, int value) { *out = value + OFFSET; }
__global__ void store(float* out, float value) { *out = value + OFFSET; }
