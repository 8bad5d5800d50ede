#include <cuda.h>

enum class Mode : unsigned char { Off, On };
struct Tag {};
struct Bits { Mode mode : 2; int count : 9; alignas(8) short late; };
union Either { float real; int whole; };
struct __attribute__((packed)) Squeezed { char tag; float2 pair; };
struct Mapped { float x, y; };
namespace a { struct Params { Either either; }; }
namespace b { struct Params { const Params* next; Mapped mapped; }; }

__global__ void k(Bits bits, Tag, a::Params, const b::Params* params, Squeezed squeezed, const __grid_constant__ CUtensorMap map) {}
