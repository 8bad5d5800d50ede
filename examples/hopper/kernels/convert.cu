#include <cuda_bf16.h>

// Rounds `n` floats to the nearest bf16.
__global__ void to_bf16(const float* x, __nv_bfloat16* y, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = __float2bfloat16(x[i]);
}
