// Templates and families as real code has them.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

// Adds `by` to the first TILE elements, or subtracts it.
template <typename T, int TILE, bool NEGATE>
__global__ void shift(const T* x, T* y, T by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = i >= TILE ? x[i] : NEGATE ? x[i] - by : x[i] + by;
}

namespace ops {
enum class Rounding : unsigned char { Down, Nearest = 4, Up };

template <typename From, typename To, Rounding MODE, unsigned SCALE = 2>
__global__ void convert(const From* x, To* y, const float* offset) {
    float value = float(x[threadIdx.x]) * SCALE + *offset;
    y[threadIdx.x] = MODE == Rounding::Down ? floorf(value)
                     : MODE == Rounding::Up ? ceilf(value)
                                            : rintf(value);
}
}  // namespace ops

struct Double {
    __device__ float operator()(float x) const { return 2 * x; }
};
struct Add {
    float amount;
    __device__ float operator()(float x) const { return x + amount; }
};
template <typename Op>
__global__ void apply(Op op, float* x) {
    x[threadIdx.x] = op(x[threadIdx.x]);
}

struct RowMajor {};
struct ColumnMajor {};
template <typename Layout>
__global__ void stride(int* out, int rows, int columns) {
    *out = std::is_same<Layout, RowMajor>::value ? columns : rows;
}

template <typename T>
struct Wider {
    using type = float;
};
template <>
struct Wider<float> {
    using type = double;
};
template <typename T>
__global__ void total(const T* x, typename Wider<T>::type* sum, int n) {
    for (int i = 0; i < n; i++) *sum += float(x[i]);
}

template <int N>
struct Weights {
    int values[N];
};
template <int N>
__global__ void last_weight(Weights<N> weights, int* out) {
    *out = weights.values[N - 1];
}

template <typename... Ts>
__global__ void sum_of(double* out, Ts... terms) {
    *out = (0.0 + ... + terms);
}

template <int... SIZES>
__global__ void volume(int* out) {
    *out = (1 * ... * SIZES);
}

template <typename T, typename = std::enable_if_t<std::is_arithmetic<T>::value>>
__global__ void size_of(int* out) {
    *out = sizeof(T);
}
template <>
__global__ void size_of<char>(int* out) {
    *out = -1;
}

namespace {
template <typename T>
__global__ void fill(T* x, T value) {
    x[threadIdx.x] = value;
}
}  // namespace

// A host wrapper causes these instances, and the build script names none of them.
extern "C" void fill_both(float* x, short* y, cudaStream_t stream) {
    fill<<<1, 4, 0, stream>>>(x, 1.0f);
    fill<<<1, 4, 0, stream>>>(y, short(1));
}

__global__ void mark(int* out) { *out = 1; }
__global__ void mark(int* out, long long value) { *out = value; }
template <typename T>
__global__ void mark(int* out, const T* value) {
    *out = *value;
}

#define AFFINE(T, NAME)                                      \
    extern "C" __global__ void NAME(size_t n, T* x, T mul) { \
        if (threadIdx.x < n) x[threadIdx.x] *= mul;          \
    }
AFFINE(float, affine_f32)
AFFINE(__half, affine_f16)
AFFINE(unsigned char, affine_u8)
AFFINE(float, affine_slow_f32)

#define CAST(FROM, TO, NAME) \
    extern "C" __global__ void NAME(const FROM* x, TO* y) { y[threadIdx.x] = x[threadIdx.x]; }
CAST(float, __nv_bfloat16, cast_f32_bf16)
CAST(float, float, cast_f32_f32)
CAST(__nv_bfloat16, float, cast_bf16_f32)

extern "C" __global__ void block_bytes_q4_0(const void* blocks, int* out) { *out = 18; }
extern "C" __global__ void block_bytes_q8_0(const void* blocks, int* out) { *out = 34; }
