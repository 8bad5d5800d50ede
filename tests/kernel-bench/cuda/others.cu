// Twins of the kernels in kernels/src/others.rs.

__device__ unsigned place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void __launch_bounds__(256) gravity(const float* __restrict__ packed, float* __restrict__ pulls, unsigned n) {
    __shared__ float4 near[256];
    const float4* bodies = (const float4*)packed;
    float4 own = place() < n ? bodies[place()] : float4{}, pull = {};
    for (unsigned first = 0; first < n; first += 256) {
        __syncthreads();
        near[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : float4{};
        __syncthreads();
        for (float4 other : near) {
            float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            float closeness = rsqrtf(x * x + y * y + z * z + 0.01f);
            float weight = other.w * closeness * closeness * closeness;
            pull = {pull.x + x * weight, pull.y + y * weight, pull.z + z * weight, 0};
        }
    }
    if (place() < n) ((float4*)pulls)[place()] = pull;
}

__global__ void sparse_product(const unsigned* __restrict__ starts, const unsigned* __restrict__ columns,
                               const float* __restrict__ values, const float* __restrict__ x, float* __restrict__ y, unsigned rows) {
    if (place() >= rows) return;
    float total = 0;
    for (unsigned i = starts[place()]; i < starts[place() + 1]; i++) total += values[i] * x[columns[i]];
    y[place()] = total;
}

__global__ void __launch_bounds__(256) sort(const unsigned* __restrict__ x, unsigned* __restrict__ y) {
    __shared__ unsigned keys[256];
    unsigned i = threadIdx.x, key = x[place()];
    for (int stage = 1; stage <= 8; stage++) {
        for (int step = stage - 1; step >= 0; step--) {
            __syncthreads();
            keys[i] = key;
            __syncthreads();
            unsigned other = keys[i ^ (1 << step)];
            key = (i >> step) % 2 == (i >> stage) % 2 ? min(key, other) : max(key, other);
        }
    }
    y[place()] = key;
}

__global__ void resize(const float* __restrict__ x, int side, float step, float* __restrict__ y, int new_side) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = place();
    if (row >= new_side || column >= new_side) return;
    float down = row * step, across = column * step;
    int top = down, left = across;
    auto at = [&](int r, int c) { return r < side && c < side ? x[size_t(r) * side + c] : 0.f; };
    float a = at(top, left), b = at(top, left + 1), c = at(top + 1, left), d = at(top + 1, left + 1);
    float upper = a + (b - a) * (across - left), lower = c + (d - c) * (across - left);
    y[size_t(row) * new_side + column] = upper + (lower - upper) * (down - top);
}

__global__ void philox(unsigned seed, unsigned* out, unsigned n) {
    if (place() >= n) return;
    uint4 state = {place(), 0, 0, 0};
    uint2 key = {seed, 0};
    for (int round = 0; round < 10; round++) {
        unsigned long long first = state.x * 0xd2511f53ull, second = state.z * 0xcd9e8d57ull;
        state = {unsigned(second >> 32) ^ state.y ^ key.x, unsigned(second), unsigned(first >> 32) ^ state.w ^ key.y, unsigned(first)};
        key = {key.x + 0x9e3779b9, key.y + 0xbb67ae85};
    }
    ((uint4*)out)[place()] = state;
}
