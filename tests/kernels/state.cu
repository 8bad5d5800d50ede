#include "shared.cuh"

__constant__ float weights[4] = {1, 2, 3, 4};
__device__ unsigned calls;
__managed__ int managed;
__device__ unsigned char large[1 << 20];
namespace limits { static __device__ Interval range; }

__global__ void weigh(float* x) {
    static __device__ int private_state;
    x[threadIdx.x] = fminf(x[threadIdx.x] * weights[threadIdx.x], limits::range.high);
    if (threadIdx.x == 0) {
        calls += 1 + private_state;
        managed += 10;
        large[sizeof large - 1] = 9;
    }
}
