enum class Mode : signed char { Once = -1, Twice = 1 };

template <typename Value, Mode MODE>
__global__ void store(Value* out, Value value) {
    *out = MODE == Mode::Twice ? 2 * value : value;
}

extern "C" __global__ void clear_f32(float* out) { *out = 0; }
extern "C" __global__ void clear_u8(unsigned char* out) { *out = 0; }
