// Defined in horner.cu.
__device__ int horner(int x);

// y[i] is the polynomial at i.
__global__ void curve(int* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = horner(i);
}
