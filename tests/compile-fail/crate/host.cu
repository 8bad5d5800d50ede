extern "C" void run(float* x, cudaStream_t stream) {}
