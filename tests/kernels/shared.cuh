#pragma once
#include <stddef.h>
#include <stdint.h>

struct Interval {
    float low, high;
};

__device__ inline size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
