#include <cooperative_groups.h>

namespace cg = cooperative_groups;

#if __CUDA_ARCH__ >= 900
// Each block reads what the next one wrote, so all of them must be resident.
__device__ void rotate_blocks(unsigned* written, unsigned* read) {
    if (threadIdx.x == 0) written[blockIdx.x] = blockIdx.x * 3;
    cg::this_grid().sync();
    if (threadIdx.x == 0) read[blockIdx.x] = written[(blockIdx.x + 1) % gridDim.x];
}

extern "C" __global__ void rotate_any(unsigned* written, unsigned* read) { rotate_blocks(written, read); }
extern "C" __global__ void __cluster_dims__(8, 1, 1) rotate_eights(unsigned* written, unsigned* read) { rotate_blocks(written, read); }

// Its grid counts blocks.
extern "C" __global__ void __cluster_dims__(2, 1, 1) plain_pairs(unsigned* threads) { atomicAdd(threads, 1); }

// The grids of these count clusters.
#if __CUDACC_VER_MAJOR__ >= 13
extern "C" __global__ void __block_size__((128, 1, 1), (2, 1, 1)) pairs(unsigned* threads) { atomicAdd(threads, 1); }
extern "C" __global__ void __block_size__((128, 1, 1)) singles(unsigned* threads) { atomicAdd(threads, 1); }
extern "C" __global__ void __block_size__((32, 2, 1), (2, 2, 1)) squares(unsigned* threads) { atomicAdd(threads, 1); }
extern "C" __global__ void __block_size__((32, 1, 1), (16, 1, 1)) sixteens(unsigned* threads) { atomicAdd(threads, 1); }
extern "C" __global__ void __block_size__((512, 1, 1), (8, 1, 1)) rotate_sized(unsigned* written, unsigned* read) { rotate_blocks(written, read); }
#endif
#endif
