// Kernels in CUDA Tile C++, beside an ordinary one.
#include <cuda_tile.h>
namespace ct = cuda::tiles;

template <class T, int N>
__tile_global__ void axpy(T a, const T* x, T* y, int n) {
    auto shape = ct::shape{ct::integral_constant<N>{}};
    auto xs = ct::partition_view{ct::tensor_span{x, ct::extents{n}}, shape};
    auto ys = ct::partition_view{ct::tensor_span{y, ct::extents{n}}, shape};
    int tile = ct::bid().x;
    ys.store_masked(a * xs.load_masked(tile) + ys.load_masked(tile), tile);
}
template __tile_global__ void axpy<float, 128>(float, const float*, float*, int);

extern "C" __global__ void ordinary(float* x) { *x = 1; }
