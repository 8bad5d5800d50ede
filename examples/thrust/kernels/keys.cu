// Fills the keys with values that are far from sorted.
extern "C" __global__ void scramble(unsigned* keys, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) keys[i] = i * 2654435761u;
}
