#include <driver_types.h>

struct Handle;
struct Work {
    cudaStream_t stream;
    cudaEvent_t done;
};

// Calls back.
extern "C" int notify(const Work* work, Handle* handle, int (*callback)(int), ...) { return callback(1); }
extern "C" int seven() { return 7; }
extern "C" long double extended() { return 1; }
