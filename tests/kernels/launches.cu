#include <cooperative_groups.h>

#include "shared.cuh"

namespace cg = cooperative_groups;

__global__ void coordinates(uint3* out) {
    uint3 at = {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
    out[(at.z * gridDim.y * blockDim.y + at.y) * gridDim.x * blockDim.x + at.x] = at;
}

__global__ void reverse(unsigned* x, unsigned n) {
    extern __shared__ unsigned staged[];
    __shared__ unsigned last[256];
    last[threadIdx.x] = n - 1;
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[last[255 - threadIdx.x] - i];
}

// Each block reads what the next one wrote.
__global__ void rotate(unsigned* written, unsigned* read) {
    if (threadIdx.x == 0) written[blockIdx.x] = blockIdx.x * 3;
    cg::this_grid().sync();
    if (threadIdx.x == 0) read[blockIdx.x] = written[(blockIdx.x + 1) % gridDim.x];
}

#if __CUDA_ARCH__ >= 900
__device__ void read_neighbour(unsigned* out) {
    __shared__ unsigned own;
    cg::cluster_group cluster = cg::this_cluster();
    own = blockIdx.x;
    cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&own, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync();
}

__global__ void any_cluster(unsigned* out) { read_neighbour(out); }
__global__ void __cluster_dims__(4, 1, 1) fixed_cluster(unsigned* out) { read_neighbour(out); }

// Lets the next kernel start, then waits for a sign from it. Only an overlapping launch gives one.
__global__ void primary(volatile int* sign, int* saw_sign) {
    cudaTriggerProgrammaticLaunchCompletion();
    for (long long start = clock64(); !*sign && clock64() - start < 200000000;) {}
    *saw_sign = *sign;
}

__global__ void secondary(volatile int* sign, const int* saw_sign, int* out) {
    *sign = 1;
    __threadfence();
    cudaGridDependencySynchronize();
    *out = 10 + *saw_sign;
}
#endif
