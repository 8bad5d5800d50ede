#include "shared.cuh"

extern "C" __global__ void add(const float* a, const float* b, float* sum, size_t n) {
    size_t i = thread_index();
    if (i < n) sum[i] = a[i] + (b ? b[i] : 100);
}

__global__ void clamp(Interval interval, float* x, size_t n) {
    size_t i = thread_index();
    if (i < n) x[i] = fminf(fmaxf(x[i], interval.low), interval.high);
}

#define SCALE(T, NAME) \
    extern "C" __global__ void NAME(T* x, T a, size_t n) { if (thread_index() < n) x[thread_index()] *= a; }
SCALE(float, scale_f32)
SCALE(double, scale_f64)
SCALE(int, scale_i32)

__global__ void __launch_bounds__(64, 2) bounded(unsigned* block_sizes, size_t n) {
    if (thread_index() < n) block_sizes[thread_index()] = blockDim.x;
}

__global__ void count(unsigned long long* threads) { atomicAdd(threads, 1ull); }

// Fills `x` only after a wait, so that a reader which is not ordered after it sees the old values.
__global__ void fill_slowly(float* x, float value, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    x[thread_index()] = value;
}

__global__ void copy_slowly(const float* from, float* to, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    to[thread_index()] = ((const volatile float*)from)[thread_index()];
}

__global__ void trap() { __trap(); }

#if __CUDA_ARCH__ < 800
__global__ void before_ampere(int* x) { *x = __CUDA_ARCH__; }
#else
__global__ void from_ampere(int* x) { *x = __CUDA_ARCH__; }
#endif
