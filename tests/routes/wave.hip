#include <hip/hip_runtime.h>

struct Wave {
    char kind;
    double amplitude;
    unsigned harmonics : 4;
};

// Samples the wave.
extern "C" __global__ void __launch_bounds__(128) sample(char gain, Wave wave, const float* x, float* y, size_t n) {
    __shared__ float staged[128];
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    if (i < n) y[i] = gain * wave.amplitude * sinf(staged[127 - threadIdx.x] * wave.harmonics);
}

template <int N> __global__ void constant(int* out) { *out = N; }
