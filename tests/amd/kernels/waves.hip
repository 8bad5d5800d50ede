#include <hip/hip_runtime.h>

// Each thread gets the number of threads that run in step with it.
extern "C" __global__ void width(unsigned* lanes) { lanes[threadIdx.x] = __popcll(__builtin_amdgcn_ballot_w64(true)); }
