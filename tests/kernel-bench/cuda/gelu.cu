// What follows cuBLAS where nothing is fused: adds a bias to each row and applies GELU, 16 bytes at a time.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ float gelu(float x) {
    float tanh;
    asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(x * (0.7978846f + 0.035677408f * x * x)));
    return 0.5f * x + 0.5f * x * tanh;
}

template <class T> struct alignas(16) Eight {
    T values[8];
};

template <class T> __global__ void bias_and_gelu(T* c, const float* __restrict__ bias, unsigned columns) {
    unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
    Eight<T> piece = *reinterpret_cast<Eight<T>*>(c + first);
    Eight<float> added = *reinterpret_cast<const Eight<float>*>(bias + first % columns);
    for (int i = 0; i < 8; i++) {
        piece.values[i] = T(gelu(float(piece.values[i]) + added.values[i]));
    }
    *reinterpret_cast<Eight<T>*>(c + first) = piece;
}
