extern "C" __global__ void __block_size__((128, 1, 1), (2, 1, 1)) pairs(unsigned* threads) { atomicAdd(threads, 1); }
extern "C" __global__ void __cluster_dims__(2, 1, 1) plain_pairs(unsigned* threads) { atomicAdd(threads, 1); }
