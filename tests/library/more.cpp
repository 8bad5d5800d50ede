// Each platform has its own rules for these: which structs go in which registers, and the sign of `char`.
extern "C" int more(int x) { return x + 1; }

struct Floats {
    float x, y, z;
};
struct Bytes {
    unsigned char a, b, c;
};
struct Large {
    long long first, second, third;
};
struct alignas(16) Aligned {
    float a, b, c, d;
};

extern "C" Floats turn(Floats v) { return {v.y, v.z, v.x}; }
extern "C" Bytes reverse(Bytes v) { return {v.c, v.b, v.a}; }
extern "C" Large spread(int first, Large v, Aligned w) { return {first + v.third, v.first, (long long)w.d}; }
extern "C" int widen_on_host(char letter) { return letter; }
extern "C" char first_letter(const char* text) { return *text; }
extern "C" long negate(long x) { return -x; }
