// What the parts of a split source must share or keep apart: a function that is not inlined, a
// constant table, libdevice's own, and a string literal for each kernel.
static const __device__ int table[] = {10, 20, 30};
static __device__ __noinline__ double wave(double x, int factor) { return sinf(x * factor); }

#define KERNEL(N) __global__ void k##N(double* x) { *x = wave(*x, N) + table[int(*x)] + "no" #N[int(*x)]; }
KERNEL(1) KERNEL(2) KERNEL(3) KERNEL(4) KERNEL(5) KERNEL(6)
