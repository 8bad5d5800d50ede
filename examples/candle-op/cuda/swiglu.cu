// The gate of a transformer's feed-forward layer, in one pass.
extern "C" __global__ void swiglu(const float* gate, const float* up, float* out, size_t n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}
