// Twins of saxpy, sum and softmax. They assume aligned buffers, and lengths that are multiples of 16 bytes.

#include <cuda_bf16.h>

template <class T> struct alignas(16) Pack {
    static constexpr int N = 16 / sizeof(T);
    T values[N];
};

template <class Combine> __device__ float block_reduce(float value, float* partial, Combine combine) {
    for (int mask = 16; mask > 0; mask /= 2) value = combine(value, __shfl_xor_sync(~0u, value, mask));
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < blockDim.x / 32; warp++) value = combine(value, partial[warp]);
    return value;
}

template <class T> __global__ void saxpy(float a, const T* __restrict__ x, T* __restrict__ y, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= n / Pack<T>::N) return;
    Pack<T> from = ((const Pack<T>*)x)[i], to = ((Pack<T>*)y)[i];
    for (int j = 0; j < Pack<T>::N; j++) to.values[j] = T(a * float(from.values[j]) + float(to.values[j]));
    ((Pack<T>*)y)[i] = to;
}

template <class T> __global__ void sum(const T* __restrict__ x, size_t n, float* __restrict__ sums) {
    __shared__ float partial[32];
    float total = 0;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n / Pack<T>::N; i += gridDim.x * blockDim.x) {
        Pack<T> pack = ((const Pack<T>*)x)[i];
        for (T value : pack.values) total += float(value);
    }
    total = block_reduce(total, partial, [](float a, float b) { return a + b; });
    if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

template <class T> __global__ void softmax(const T* __restrict__ x, T* __restrict__ y, int columns) {
    __shared__ float of_most[32], of_total[32];
    const Pack<T>* from = (const Pack<T>*)(x + size_t(blockIdx.x) * columns);
    Pack<T>* to = (Pack<T>*)(y + size_t(blockIdx.x) * columns);
    int packs = columns / Pack<T>::N;
    float most = -INFINITY, total = 0;
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack<T> pack = from[i];
        for (T value : pack.values) most = fmaxf(most, float(value));
    }
    most = block_reduce(most, of_most, [](float a, float b) { return fmaxf(a, b); });
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack<T> pack = from[i];
        for (T value : pack.values) total += __expf(float(value) - most);
    }
    float scale = 1 / block_reduce(total, of_total, [](float a, float b) { return a + b; });
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack<T> pack = from[i];
        for (T& value : pack.values) value = T(__expf(float(value) - most) * scale);
        to[i] = pack;
    }
}
