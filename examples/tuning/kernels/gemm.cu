#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

// Each warp computes so many rows and columns, as fragments of 16 by 16.
constexpr int PATCH = 32;
// Without these elements after each row, a tile's rows would all start in one bank.
constexpr int PADDING = 8;

template <int ROWS, int COLUMNS>
__device__ void load(half (*tile)[COLUMNS + PADDING], const half* from, int stride) {
    for (int i = threadIdx.x * 8; i < ROWS * COLUMNS; i += blockDim.x * 8) {
        int row = i / COLUMNS, column = i % COLUMNS;
        *reinterpret_cast<int4*>(&tile[row][column]) =
            *reinterpret_cast<const int4*>(from + size_t(row) * stride + column);
    }
}

/// c = a b, for row-major matrices whose sides are multiples of the tile's. A block needs a warp for each
/// patch, and dynamic shared memory for both tiles with their padding.
template <int M, int N, int K>
__global__ void __launch_bounds__(M * N / PATCH) gemm(const half* a, const half* b, half* c, int n, int k) {
    extern __shared__ __align__(32) half tiles[];
    auto of_a = reinterpret_cast<half (*)[K + PADDING]>(tiles);
    auto of_b = reinterpret_cast<half (*)[N + PADDING]>(of_a + M);
    int warp = threadIdx.x / 32;
    int row = warp / (N / PATCH) * PATCH, column = warp % (N / PATCH) * PATCH;

    fragment<accumulator, 16, 16, 16, float> sums[2][2];
    for (int i = 0; i < 4; ++i) fill_fragment(sums[i / 2][i % 2], 0.0f);
    for (int start = 0; start < k; start += K) {
        load<M, K>(of_a, a + size_t(blockIdx.y) * M * k + start, k);
        load<K, N>(of_b, b + size_t(start) * n + blockIdx.x * N, n);
        __syncthreads();
        for (int step = 0; step < K; step += 16) {
            fragment<matrix_a, 16, 16, 16, half, row_major> left[2];
            fragment<matrix_b, 16, 16, 16, half, row_major> right[2];
            for (int i = 0; i < 2; ++i) {
                load_matrix_sync(left[i], &of_a[row + 16 * i][step], K + PADDING);
                load_matrix_sync(right[i], &of_b[step][column + 16 * i], N + PADDING);
            }
            for (int i = 0; i < 4; ++i) {
                mma_sync(sums[i / 2][i % 2], left[i / 2], right[i % 2], sums[i / 2][i % 2]);
            }
        }
        __syncthreads();
    }

    c += (size_t(blockIdx.y) * M + row) * n + blockIdx.x * N + column;
    for (int i = 0; i < 4; ++i) {
        fragment<accumulator, 16, 16, 16, half> rounded;
        for (int j = 0; j < rounded.num_elements; ++j) rounded.x[j] = __float2half(sums[i / 2][i % 2].x[j]);
        store_matrix_sync(c + size_t(i / 2) * 16 * n + i % 2 * 16, rounded, n, mem_row_major);
    }
}
