// `char` has the sign that it has where the program runs, also in a cross build.
extern "C" __global__ void store(char letter, char* out) { *out = letter; }

template <class T> __global__ void widen(T x, int* out) { *out = x; }
