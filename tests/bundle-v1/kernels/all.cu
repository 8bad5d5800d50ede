#include "types.cuh"

__constant__ int bias;

// Adds up what it is given.
extern "C" __global__ void __launch_bounds__(64, 2) total(Node node, Tag, int* out) {
    *out = int(node.mode) + node.small + node.either.whole + int(node.pair.y) + node.list[2] + bias + OFFSET;
}

namespace every {
__global__ void scalar(bool, size_t, ptrdiff_t, __half, __nv_bfloat16, double, __nv_fp8_e4m3, __nv_fp8_e5m2, cudaTextureObject_t,
                       cudaSurfaceObject_t, void*, const __grid_constant__ CUtensorMap map) {}
}

template <int N> __global__ void store(int* out) { *out = N; }
