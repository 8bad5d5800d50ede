extern "C" __global__ void halve(float* x, float divisor) { *x /= divisor; }
extern "C" __global__ void text(char* out) { memcpy(out, TEXT, sizeof TEXT); }
