// Mixes the bits of each element.
extern "C" __global__ void mix(unsigned* x, unsigned n) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        x[i] = (x[i] ^ x[i] >> 15) * 2654435761u;
    }
}
