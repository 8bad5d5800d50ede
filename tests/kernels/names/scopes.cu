namespace left { __global__ void pick(int* x) { *x = 1; } }
namespace right { namespace inner { __global__ void pick(int* x) { *x = 2; } } }
namespace { __global__ void anonymous(int* x) { *x = 3; } }
static __global__ void internal(int* x) { *x = 4; }

namespace linkage {
struct alignas(32) Wide { float lanes[8]; };
extern "C" __global__ void flat(const Wide* wide, int* x) { *x = wide->lanes[7]; }
}

__global__ void match(int* type, int self, int stream) { *type = self * stream; }
__global__ void gen(int* x) { *x = 7; }
__global__ void fatbin(int* x) { *x = 8; }
