// The same five algorithms as in kernels/src/lib.rs, to time those against. These check no bounds
// that the algorithm does not need, and take the launch to be one-dimensional where it is.

constexpr int BLOCK = 256;
constexpr int TILE = 16;
constexpr int ROWS = 8;
constexpr int WARP = 32;

template <typename Combine> __device__ float warp_reduce(float value, Combine combine) {
    for (int mask = WARP / 2; mask > 0; mask /= 2) {
        value = combine(value, __shfl_xor_sync(~0u, value, mask));
    }
    return value;
}

__device__ float warp_sum(float value) {
    return warp_reduce(value, [](float a, float b) { return a + b; });
}

__global__ void saxpy(float a, const float* __restrict__ x, float* __restrict__ y, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void __launch_bounds__(BLOCK) sum(const float* __restrict__ x, size_t n, float* __restrict__ sums) {
    __shared__ float partial[BLOCK / WARP];
    float total = 0;
    for (size_t i = size_t(blockIdx.x) * BLOCK + threadIdx.x; i < n; i += size_t(gridDim.x) * BLOCK) {
        total += x[i];
    }
    total = warp_sum(total);
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = total;
    __syncthreads();
    if (threadIdx.x == 0) {
        total = 0;
        for (int warp = 0; warp < BLOCK / WARP; warp++) total += partial[warp];
        sums[blockIdx.x] = total;
    }
}

__global__ void __launch_bounds__(TILE * TILE) matmul(
    const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int rows, int inner, int columns) {
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float total = 0;
    for (int start = 0; start < inner; start += TILE) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) total += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = total;
}

__global__ void __launch_bounds__(WARP * ROWS) softmax(
    const float* __restrict__ x, float* __restrict__ y, int rows, int columns) {
    int row = blockIdx.x * ROWS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (row >= rows) return;
    x += size_t(row) * columns;
    y += size_t(row) * columns;
    float most = -INFINITY, total = 0;
    for (int i = lane; i < columns; i += WARP) most = fmaxf(most, x[i]);
    most = warp_reduce(most, [](float a, float b) { return fmaxf(a, b); });
    for (int i = lane; i < columns; i += WARP) total += expf(x[i] - most);
    total = warp_sum(total);
    for (int i = lane; i < columns; i += WARP) y[i] = expf(x[i] - most) / total;
}

__global__ void __launch_bounds__(BLOCK) histogram(
    const unsigned char* __restrict__ bytes, size_t n, unsigned* __restrict__ counts) {
    __shared__ unsigned in_block[256];
    in_block[threadIdx.x] = 0;
    __syncthreads();
    for (size_t i = size_t(blockIdx.x) * BLOCK + threadIdx.x; i < n; i += size_t(gridDim.x) * BLOCK) {
        atomicAdd(&in_block[bytes[i]], 1);
    }
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], in_block[threadIdx.x]);
}
