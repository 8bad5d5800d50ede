// Kernels for contracts, and for a texture.

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

// Each thread computes one element. It reads four elements of `a` at once.
template <typename T, int SIDE>
__global__ void product(const T* a, const T* b, T* c, int m, int n, int k) {
    struct alignas(16) Four { T at[4]; };
    int row = blockIdx.y * SIDE + threadIdx.y, column = blockIdx.x * SIDE + threadIdx.x;
    if (row >= m || column >= n) return;
    T sum = 0;
    for (int i = 0; i < k; i += 4) {
        Four left = *reinterpret_cast<const Four*>(a + row * k + i);
        for (int j = 0; j < 4; j++) sum += left.at[j] * b[(i + j) * n + column];
    }
    c[row * n + column] = sum;
}

// Each block reverses one row, through shared memory. Only the grid says how many rows there are.
extern "C" __global__ void reverse(float* x, const float* bias, const size_t* strides, size_t columns) {
    extern __shared__ float row[];
    x += blockIdx.x * (strides ? *strides : columns);
    for (size_t i = threadIdx.x; i < columns; i += blockDim.x) row[i] = x[i];
    __syncthreads();
    for (size_t i = threadIdx.x; i < columns; i += blockDim.x) x[i] = row[columns - 1 - i] + (bias ? bias[i] : 0);
}

#define TWICE(T, NAME) \
    extern "C" __global__ void NAME(T* x, unsigned n) { \
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x; \
        if (i < n) x[i] *= 2; \
    }
TWICE(float, twice_f32)
TWICE(int, twice_i32)

// Thread `i` samples at `places[i]`.
extern "C" __global__ void sample(cudaTextureObject_t texture, const float2* places, float* found) {
    found[threadIdx.x] = tex2D<float>(texture, places[threadIdx.x].x, places[threadIdx.x].y);
}

extern "C" __global__ void sample_volume(cudaTextureObject_t texture, float x, float y, float z, uint2* found) {
    *found = tex3D<uint2>(texture, x, y, z);
}
