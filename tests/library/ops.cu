// Host functions with each kind of parameter. None of them needs a GPU.
#include <cuda_fp16.h>

#include <cstdarg>
#include <cstdint>

namespace geometry {
enum class Kind : short { Line = -1, Area = 2 };
struct Shape {
    Kind kind;
    float2 corner;
    double weights[2];
    cudaStream_t stream;
};

// Sums up a shape.
extern "C" double describe(Shape shape, const Shape& other, size_t count, cudaStream_t stream) {
    return int(shape.kind) + shape.corner.y + other.weights[1] + count + (stream == shape.stream);
}
}  // namespace geometry

// These are small enough for registers.
struct Mixed {
    float a;
    double b;
};
struct Pair {
    int first, second;
};
extern "C" Mixed swap(Mixed mixed, Pair pair, __half half) {
    return {float(mixed.b) + pair.second, mixed.a + __half2float(half)};
}

struct Counter;
extern "C" Counter* same_counter(Counter* counter) { return counter; }

struct Unknown;
extern "C" bool is_null(const Unknown* handle, void** place) { return !handle && !*place; }

extern "C" int call(int (*callback)(int), int type) { return callback ? callback(type) : -1; }

extern "C" int64_t sum(int count, ...) {
    va_list terms;
    va_start(terms, count);
    int64_t total = 0;
    while (count--) total += va_arg(terms, int64_t);
    va_end(terms);
    return total;
}

enum self { First, Second };
extern "C" int self(enum self which) { return which; }

extern "C" __host__ __device__ float on_both(float x) { return 2 * x; }

// Rust cannot call these.
struct Counted {
    int copies;
    Counted(const Counted& other) : copies(other.copies + 1) {}
};
extern "C" int by_copy(Counted counted) { return counted.copies; }
struct Gapped {
    float a;
    alignas(8) float b;
};
extern "C" float by_padding(Gapped gapped) { return gapped.b; }
extern "C" long double extended() { return 1; }

// These are no host functions of the library with a C name.
extern "C" __global__ void a_kernel(float* x) { *x = 1; }
extern "C" __device__ float on_the_device(float x) { return x; }
extern "C" inline int is_inline() { return 1; }
extern "C" int only_declared();
int mangled() { return is_inline(); }
