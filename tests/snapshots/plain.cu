#include <cuda_fp16.h>

// Computes y[i] = a * x[i] + y[i].
//
//     ```
//     panic!("not a doctest") */ "]
extern "C" __global__ void saxpy(float a, const float* __restrict__ x, float* y, unsigned n) {}

#define FILL(T, NAME) __global__ void NAME(T* out, T, const void* any) {}
FILL(__half, fill_f16)

namespace image {
/** Has a keyword for a name. */
__global__ void __launch_bounds__(128) loop(size_t launch, bool in) {}
}

template <int N> __global__ void tiled(int* out) {}
template __global__ void tiled<8>(int*);

__constant__ float table[2][3];
