#include <cooperative_groups.h>

// The block's share of the sum of `x`. The block size is a power of two.
__device__ double block_sum(const float* x, size_t n) {
    extern __shared__ double partial[];
    double sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    return partial[0];
}

// Writes one sum for each block. It needs a `double` of dynamic shared memory for each thread.
__global__ void by_block(const float* x, size_t n, double* sums) {
    double sum = block_sum(x, n);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// Like `by_block`, then waits for the whole grid and adds the sums up. It is launched cooperatively.
__global__ void whole(const float* x, size_t n, double* sums, double* total) {
    double sum = block_sum(x, n);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    grid.sync();
    if (grid.thread_rank() == 0) {
        *total = 0;
        for (unsigned block = 0; block < gridDim.x; ++block) *total += sums[block];
    }
}
