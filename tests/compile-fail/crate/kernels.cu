#include <cuda_fp16.h>

enum class Mode : unsigned char { Off, On };
struct Tag {};
struct Point { float x, y; };
struct Size { float width, height; };
struct Node { const float* weights; };
struct Flags { unsigned low : 3; short count; };

__device__ float table[4];
__constant__ const int fixed = 7;

extern "C" __global__ void saxpy(float a, const float* x, float* y, unsigned n) {}
__global__ void clear(void* bytes, size_t size) {}
__global__ void small(__half h) {}
__global__ void vector(float4 v) {}
__global__ void shift(Point by) {}
__global__ void resize(Size to) {}
__global__ void select(Tag, Mode mode) {}
__global__ void walk(Node node, Flags flags) { table[0] = fixed; }

template <int N> __global__ void tiled(int* out) {}
template __global__ void tiled<8>(int*);
template <class T, Mode M> __global__ void scale(const T* x, T* y, T by) {}
template <class A, class B> __global__ void convert(const A* x, B* y) {}
template <class... T> __global__ void print(T... values) {}
extern "C" __global__ void fill_f32(float* x) {}
extern "C" __global__ void fill_f64(double* x) {}
__global__ void zero(int* x) {}
__global__ void zero(float* x) {}
