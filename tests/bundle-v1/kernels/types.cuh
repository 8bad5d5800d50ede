#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

enum class Mode : signed char { Down = -1, Up = 1 };
struct Tag {};
union Either { float real; int whole; };
struct Node { const Node* next; Mode mode; unsigned small : 3; Either either; float2 pair; short list[3]; };
