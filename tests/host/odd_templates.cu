// Templates with rare kinds of parameter. A host function causes all their instances.
#include <cuda_fp16.h>
#include <cstdint>
#include <cstddef>
#include <type_traits>
#include <array>

template <class F> __global__ void each(F f, int n) { f(n); }
__device__ float sq(float x) { return x * x; }
__device__ float id(float x) { return x; }
template <float (*F)(float)> __global__ void map(float* x) { *x = F(*x); }
template <class T> struct Plus {};
template <class T> struct Mul {};
template <template <class> class Op, class T> __global__ void tt(T* x) {}
template <auto V> __global__ void any(int* x) {}
template <char C, signed char S, unsigned short U, long L, size_t N> __global__ void ints(int* x) {}
template <class T> struct Outer { enum class In : unsigned long long { X = ~0ull }; };
template <Outer<int>::In V> __global__ void nested(int*) {}
namespace { struct Hidden { int a; }; enum Anon { P, Q };
template <class T, Anon V> __global__ void hid(T t) {} }
template <class T, int N> __global__ void arr(T (*x)[N], const T& r, T* __restrict__ const* pp) {}
template <class It> __global__ void iter(It first, It last) {}
template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> __global__ void sf(T* x) {}
template <class T, std::enable_if_t<!std::is_integral<T>::value, int> = 0> __global__ void sf(T* x) {}
template <class T> __global__ std::enable_if_t<(sizeof(T) > 2)> ret(T* x) {}
template <class T, int N> __global__ void expr(std::array<T, (N < 3) + N> a, T* o) {}
template <class... P> __global__ void ptrs(int n, P*... p) {}
template <class T> __global__ void vp(T* x, void* any) {}
template <class T> __global__ void sz(T n, const __grid_constant__ Hidden h) {}
template <class T, T V> __global__ void typed(T* x) {}
template <class T, typename std::enable_if<true, T>::type* = nullptr> __global__ void np(T* x) {}
template <class T> static __global__ void st(volatile T* x, Plus<T>) {}
inline namespace v1 { template <bool B> __global__ void match(int self) {} }
template <class T> __global__ void unused_names(T*, int) {}

void go(float* p) {
    int k = 3;
    each<<<1, 1>>>([=] __device__ (int i) { p[i] = k; }, 1);
    each<<<1, 1>>>([] __device__ (int i) {}, 1);
    each<<<1, 1>>>([=] __host__ __device__ (int i) { p[i] = 1; }, 1);
    map<sq><<<1, 1>>>(p);
    map<id><<<1, 1>>>(p);
    tt<Plus><<<1, 1>>>(p);
    tt<Mul><<<1, 1>>>(p);
    any<1><<<1, 1>>>(0);
    any<true><<<1, 1>>>(0);
    any<2u><<<1, 1>>>(0);
    ints<'a', -3, 65535, -5, 7><<<1, 1>>>(0);
    nested<Outer<int>::In::X><<<1, 1>>>(0);
    hid<Hidden, Q><<<1, 1>>>(Hidden{});
    arr<float, 2><<<1, 1>>>(0, *p, 0);
    arr<float, 3><<<1, 1>>>(0, *p, 0);
    iter<<<1, 1>>>(p, p);
    iter<<<1, 1>>>((const double*)p, (const double*)p);
    iter<<<1, 1>>>(1, 2);
    sf<<<1, 1>>>(p);
    sf<<<1, 1>>>((int*)p);
    ret<<<1, 1>>>(p);
    expr<float, 2><<<1, 1>>>({}, p);
    expr<float, 5><<<1, 1>>>({}, p);
    ptrs<<<1, 1>>>(1, p, (const int*)p);
    ptrs<<<1, 1>>>(1);
    vp<void><<<1, 1>>>(p, p);
    vp<const float><<<1, 1>>>(p, p);
    vp<__half2><<<1, 1>>>(0, p);
    sz<<<1, 1>>>(size_t(1), Hidden{});
    sz<<<1, 1>>>(int64_t(1), Hidden{});
    typed<int, 3><<<1, 1>>>(0);
    typed<unsigned char, 200><<<1, 1>>>(0);
    np<<<1, 1>>>(p);
    st<<<1, 1>>>(p, {});
    match<true><<<1, 1>>>(1);
    unused_names<<<1, 1>>>(p, 1);
}
