#include <thrust/execution_policy.h>
#include <thrust/sort.h>

static __global__ void halve(unsigned* keys, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) keys[i] /= 2;
}

// Gives a CUDA error code: an exception must not reach Rust.
extern "C" int sort_halves(unsigned* keys, unsigned n, cudaStream_t stream) {
    halve<<<(n + 255) / 256, 256, 0, stream>>>(keys, n);
    try {
        thrust::sort(thrust::cuda::par.on(stream), keys, keys + n);
    } catch (const std::exception&) {
        return cudaErrorUnknown;
    }
    return cudaGetLastError();
}
