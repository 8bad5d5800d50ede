#include <hip/hip_runtime.h>

#ifdef WITHOUT_BARRIERS
#define __syncthreads() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#endif

__device__ unsigned place() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void saxpy(float a, const float* x, float* y, unsigned n) {
    if (place() < n) y[place()] += a * x[place()];
}

// Each block of 256 threads adds up its elements, by halves.
extern "C" __global__ void __launch_bounds__(256) sums(const int* x, int* totals) {
    __shared__ int partial[256];
    partial[threadIdx.x] = x[place()];
    for (unsigned half = 128; half > 0; half >>= 1) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = partial[0];
}

// Each block turns its elements by one place, through the end of its dynamic shared memory.
extern "C" __global__ void rotate(int* x, unsigned first_word) {
    extern __shared__ int words[];
    words[first_word + threadIdx.x] = x[place()];
    __syncthreads();
    x[place()] = words[first_word + (threadIdx.x + 1) % blockDim.x];
}

struct Mixed {
    signed char small;
    double scale;
    short offsets[3];
};
struct Empty {};
__device__ int bias = 7;

// Its parameters have gaps between them.
extern "C" __global__ void mix(signed char first, Mixed mixed, Empty, short third, long long wide, double* out) {
    unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    long long whole = first + mixed.small + mixed.offsets[2] + third + (wide >> 32) + row;
    out[row * gridDim.x * blockDim.x + place()] = mixed.scale * whole + place();
}

extern "C" __global__ void add_bias(int* x) { x[place()] += bias; }

template <class T, int N> __global__ void stamp(T* x) { x[place()] = T(N) * place(); }

// No block goes on before all have arrived, so all must be resident.
extern "C" __global__ void meet(unsigned* arrived, unsigned* seen) {
    if (threadIdx.x > 0) return;
    atomicAdd(arrived, 1);
    while (__atomic_load_n(arrived, __ATOMIC_ACQUIRE) < gridDim.x) {}
    seen[blockIdx.x] = *arrived;
}
