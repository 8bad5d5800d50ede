// Computes `c = a * b` for row-major matrices of `m` by `k` and `k` by `n` elements.
// Each block of `TILE` by `TILE` threads makes one tile of `c`.
template <typename T, int TILE>
__global__ void __launch_bounds__(TILE * TILE) tiled(const T* a, const T* b, T* c, unsigned m, unsigned n, unsigned k) {
    __shared__ T a_tile[TILE][TILE], b_tile[TILE][TILE];
    unsigned x = threadIdx.x, y = threadIdx.y;
    unsigned row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    T sum = 0;
    for (unsigned start = 0; start < k; start += TILE) {
        a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}
