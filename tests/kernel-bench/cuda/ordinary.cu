// Twins of the kernels in Rust. They assume aligned buffers, and most assume sizes that fill their blocks.

#include <cuda_fp16.h>
#include <cuda_bf16.h>

extern "C" __global__ void __launch_bounds__(256) stencil(const float* __restrict__ x, float* y, int rows, int cols) {
    __shared__ float t[36 * 12];
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 432; i += 256) {
        unsigned r = blockIdx.y * 8 + i / 36 - 2, c = blockIdx.x * 32 + i % 36 - 2;
        t[i] = r < rows && c < cols ? x[(size_t)r * cols + c] : 0.f;
    }
    __syncthreads();
    int at = (threadIdx.y + 2) * 36 + threadIdx.x + 2, r = blockIdx.y * 8 + threadIdx.y,
        c = blockIdx.x * 32 + threadIdx.x;
    if (r < rows && c < cols)
        y[(size_t)r * cols + c] = .4f * t[at] + .1f * (t[at - 1] + t[at + 1] + t[at - 36] + t[at + 36]) +
                                  .05f * (t[at - 2] + t[at + 2] + t[at - 72] + t[at + 72]);
}

extern "C" __global__ void __launch_bounds__(256) scan(const unsigned* __restrict__ x, unsigned* y) {
    __shared__ unsigned s[8];
    size_t i = blockIdx.x * 256ull + threadIdx.x;
    int lane = threadIdx.x % 32, w = threadIdx.x / 32;
    uint4 v = ((const uint4*)x)[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    unsigned run = v.w;
    for (int d = 1; d < 32; d *= 2) {
        unsigned b = __shfl_up_sync(~0u, run, d);
        if (lane >= d) run += b;
    }
    if (lane == 31) s[w] = run;
    __syncthreads();
    unsigned b = run - v.w;
    for (int k = 0; k < w; k++) b += s[k];
    ((uint4*)y)[i] = make_uint4(v.x + b, v.y + b, v.z + b, v.w + b);
}

__device__ float2 block_sum(float a, float b) {
    __shared__ float2 s[8];
    for (int d = 16; d; d /= 2) {
        a += __shfl_xor_sync(~0u, a, d);
        b += __shfl_xor_sync(~0u, b, d);
    }
    if (threadIdx.x % 32 == 0) s[threadIdx.x / 32] = {a, b};
    __syncthreads();
    a = b = 0;
    for (int w = 0; w < 8; w++) {
        a += s[w].x;
        b += s[w].y;
    }
    return {a, b};
}

template <class T>
__device__ void layer_norm(const T* __restrict__ x, T* y, int n) {  // any multiple of 16 bytes
    constexpr int V = 16 / sizeof(T);
    struct alignas(16) P {
        T v[V];
    };
    const P* px = (const P*)(x + (size_t)blockIdx.x * n);
    P* py = (P*)(y + (size_t)blockIdx.x * n);
    float a = 0, b = 0;
    for (int c = threadIdx.x; c < n / V; c += 256) {
        P p = px[c];
        for (int j = 0; j < V; j++) {
            float v = p.v[j];
            a += v;
            b += v * v;
        }
    }
    float2 t = block_sum(a, b);
    float m = t.x / n, s = rsqrtf(t.y / n - m * m + 1e-5f);
    for (int c = threadIdx.x; c < n / V; c += 256) {
        P p = px[c];
        for (int j = 0; j < V; j++) p.v[j] = T(((float)p.v[j] - m) * s);
        py[c] = p;
    }
}

extern "C" __global__ void __launch_bounds__(256) layer_norm_f32(const float* __restrict__ x, float* y, int n) {
    layer_norm(x, y, n);
}

extern "C" __global__ void __launch_bounds__(256) layer_norm_f16(const __half* __restrict__ x, __half* y, int n) {
    layer_norm(x, y, n);
}

extern "C" __global__ void __launch_bounds__(256)
    layer_norm_bf16(const __nv_bfloat16* __restrict__ x, __nv_bfloat16* y, int n) {
    layer_norm(x, y, n);
}

extern "C" __global__ void __launch_bounds__(256) transpose(const float* __restrict__ x, float* y, int xr, int xc) {
    __shared__ float t[32][33];
    for (int k = 0; k < 32; k += 8) {
        int r = blockIdx.x * 32 + threadIdx.y + k, c = blockIdx.y * 32 + threadIdx.x;
        if (r < xr && c < xc) t[threadIdx.y + k][threadIdx.x] = x[(size_t)r * xc + c];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 8) {
        int r = blockIdx.y * 32 + threadIdx.y + k, c = blockIdx.x * 32 + threadIdx.x;
        if (r < xc && c < xr) y[(size_t)r * xr + c] = t[threadIdx.x][threadIdx.y + k];
    }
}

extern "C" __global__ void __launch_bounds__(256)
    histogram(const float* __restrict__ x, size_t n, unsigned* counts, int nb) {
    extern __shared__ unsigned bins[];
    for (int i = threadIdx.x; i < nb; i += 256) bins[i] = 0;
    __syncthreads();
    for (size_t i = blockIdx.x * 256ull + threadIdx.x; i < n / 4; i += gridDim.x * 256ull) {
        float4 v = ((const float4*)x)[i];
        for (float f : {v.x, v.y, v.z, v.w}) atomicAdd(bins + min((unsigned)(f * nb), nb - 1u), 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < nb; i += 256) atomicAdd(counts + i, bins[i]);
}

extern "C" __global__ void __launch_bounds__(256) compact(const float* __restrict__ x, float* out, unsigned* count) {
    __shared__ unsigned s[2];
    if (threadIdx.x < 2) s[threadIdx.x] = 0;
    __syncthreads();
    float4 q = ((const float4*)x)[blockIdx.x * 256ull + threadIdx.x];
    float v[4] = {q.x, q.y, q.z, q.w};
    unsigned b[4], total = 0, lane = threadIdx.x % 32;
    for (int j = 0; j < 4; j++) total += __popc(b[j] = __ballot_sync(~0u, v[j] > .5f));
    unsigned at = __shfl_sync(~0u, lane == 0 ? atomicAdd(s, total) : 0, 0);
    __syncthreads();
    if (threadIdx.x == 0) s[1] = atomicAdd(count, s[0]);
    __syncthreads();
    at += s[1];
    for (int j = 0; j < 4; j++) {
        if (v[j] > .5f) out[at + __popc(b[j] & ((1u << lane) - 1))] = v[j];
        at += __popc(b[j]);
    }
}

struct alignas(16) F4 {
    float v[4];
};

extern "C" __global__ void __launch_bounds__(256)
    sgemm(const float* __restrict__ a, const float* __restrict__ b, float* c, size_t inner, size_t n) {
    __shared__ F4 sa[256], sb[256];
    int tx = threadIdx.x, ty = threadIdx.y, t = ty * 16 + tx;
    float acc[8][8] = {};
    for (size_t k0 = 0; k0 < inner; k0 += 8) {
        F4 fa = *(const F4*)(a + (blockIdx.y * 128 + t / 2) * inner + k0 + t % 2 * 4),
           fb = *(const F4*)(b + (k0 + t / 32) * n + blockIdx.x * 128 + t % 32 * 4);
        __syncthreads();
        sa[t] = fa;
        sb[t] = fb;
        __syncthreads();
        _Pragma("unroll") for (int h = 0; h < 2; h++) {
            F4 ra[8];
            _Pragma("unroll") for (int i = 0; i < 8; i++) ra[i] = sa[(i * 16 + ty) * 2 + h];
            _Pragma("unroll") for (int k = 0; k < 4; k++) {
                F4 rb[2] = {sb[(h * 4 + k) * 32 + tx], sb[(h * 4 + k) * 32 + 16 + tx]};
                _Pragma("unroll") for (int i = 0; i < 8; i++) _Pragma("unroll") for (int j = 0; j < 8; j++) acc[i][j] +=
                    ra[i].v[k] * rb[j / 4].v[j % 4];
            }
        }
    }
    _Pragma("unroll") for (int i = 0; i < 8; i++) _Pragma("unroll") for (int h = 0; h < 2; h++) *
        (F4*)(c + (blockIdx.y * 128 + i * 16 + ty) * n + blockIdx.x * 128 + h * 64 + tx * 4) =
        F4{{acc[i][h * 4], acc[i][h * 4 + 1], acc[i][h * 4 + 2], acc[i][h * 4 + 3]}};
}

struct alignas(16) Record {
    float v[32];
};

extern "C" __global__ void gather(const float* __restrict__ x, float* y) {
    size_t i = blockIdx.x * 256ull + threadIdx.x;
    ((Record*)y)[i] = ((const Record*)x)[i ^ 1];
}

extern "C" __global__ void chunks(const float* __restrict__ x, float* y, size_t n) {
    size_t i = (blockIdx.x * 256ull + threadIdx.x) * 4;
    for (size_t j = i; j < i + 4 && j < n; j++) y[j] = x[j];
}
