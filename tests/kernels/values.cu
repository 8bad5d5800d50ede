#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "shared.cuh"

struct alignas(16) Mixed {
    bool flag;
    float4 vector;
    size_t count;
};

enum class Mode : uint8_t { Off, On = 200 };
enum Plain { Negative = -3, Zero = 0 };
struct Tag {};

struct Base { int id; };
struct Derived : Base, Tag {
    unsigned low : 3;
    int wide : 20;
    Mode mode : 8;
    alignas(16) short grid[2][3];
    union { int whole; float real; };
};

struct __attribute__((packed)) Packed { char tag; double value; };
struct Node { const Node* next; const float* weights; int value; };
struct OnlyPointedTo { char tag; double value; struct { short x, y; } at; };
struct Incomplete;
struct Ray { float3 origin; float length; };

__global__ void mixed(char c, Mixed m, double* out) {
    double all[] = {double(c), double(m.flag), m.vector.x, m.vector.y, m.vector.z, m.vector.w, double(m.count)};
    memcpy(out, all, sizeof all);
}

__global__ void scalars(bool b, signed char c, unsigned short s, long l, ptrdiff_t d, __int128 wide, Plain p, Tag, Mode m, double* out) {
    double all[] = {double(b), double(c), double(s), double(l), double(d), double(int(wide >> 100)), double(p), double(m)};
    memcpy(out, all, sizeof all);
}

__global__ void small_floats(__half h, const __nv_bfloat16* b, __half2 pair, __nv_fp8_e4m3 e4, const __nv_fp8_e5m2* e5, float* out) {
    float all[] = {h, *b, pair.x, pair.y, float(e4), float(*e5)};
    memcpy(out, all, sizeof all);
}

__global__ void vectors(char3 c, ushort2 s, const double2* d, dim3 shape, longlong3 l, double* out) {
    double all[] = {double(c.z), double(s.y), d[1].y, double(shape.y), double(l.z)};
    memcpy(out, all, sizeof all);
}

__global__ void derived(Derived d, Packed p, double* out) {
    double all[] = {double(d.id), double(d.low), double(d.wide), double(d.mode), double(d.grid[1][2]), d.real, double(p.tag), p.value};
    memcpy(out, all, sizeof all);
}

__global__ void pointers(const void* bytes, const float* const* rows, const int& in, int& out, void* copy, const float (&three)[3], Incomplete*) {
    out = in + ((const unsigned char*)bytes)[1] + rows[1][2] + three[2];
    *(short*)copy = 77;
}

__global__ void walk(Node first, float* total) {
    for (const Node* node = &first; node; node = node->next) *total += node->value * node->weights[0];
}

// It never looks inside the struct, so only a probe can learn its members.
__global__ void copy_pointed(const OnlyPointedTo* from, char* to) { memcpy(to, (const void*)from, 24); }

__global__ void widest(const Interval* intervals, int n, Interval* out) {
    for (int i = 0; i < n; ++i) {
        if (intervals[i].high - intervals[i].low > out->high - out->low) *out = intervals[i];
    }
}

__global__ void advance(Ray ray, float3* end) { *end = {ray.origin.x + ray.length, ray.origin.y, ray.origin.z}; }

__global__ void sample(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float* out) {
    out[0] = tex2D<float>(texture, 1.5f, 1.5f);
    out[1] = surf2Dread<float>(surface, 3 * sizeof(float), 0);
}
