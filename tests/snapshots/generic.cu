enum class Phase { Off, On };
struct Negate {};

// Applies an operation to one tile.
template <typename T, typename Op, int TILE, Phase PHASE>
__global__ void apply(const T* x, T* y, Op op) {}

template <typename T> struct Sum { T total; };
template <typename T> __global__ void reduce(const T* x, Sum<T>* sum) {}

extern "C" __global__ void fill_f32(float* x, float value) {}
extern "C" __global__ void fill_u8(unsigned char* x, unsigned char value) {}
