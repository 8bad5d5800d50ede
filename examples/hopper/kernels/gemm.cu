#include <cuda.h>
#include <cuda_bf16.h>
#include <stdint.h>

constexpr int TILE = 64;

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// A wgmma operand: rows of 128 swizzled bytes, in groups of eight that are 1024 bytes apart.
__device__ uint64_t operand(const __nv_bfloat16* start) {
    return (shared_address(start) & 0x3ffff) >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define EIGHT(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])

// Computes `c = a * transpose(b)`, with `a` of `m` by `k` and `b` of `n` by `k` elements.
//
// Each block makes a 64 by 64 tile of `c`. The two blocks of a cluster need the same tile of `b`,
// so each loads half of it for both. The maps' boxes are 64 by 64 for `a` and 32 by 64 for `b`.
__global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(128)
gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c, unsigned n, unsigned k) {
    __shared__ alignas(1024) __nv_bfloat16 a_tile[TILE * TILE], b_tile[TILE * TILE];
    __shared__ uint64_t arrived;
    const uint32_t barrier = shared_address(&arrived), row = blockIdx.x * TILE, column = blockIdx.y * TILE;
    const uint32_t half = blockIdx.x % 2 * TILE / 2;
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(barrier) : "memory");
    }

    float d[32] = {};
    for (unsigned start = 0; start < k; start += TILE) {
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "n"(sizeof a_tile + sizeof b_tile) : "memory");
        }
        // Both blocks have finished with the previous tiles.
        sync_cluster();
        if (threadIdx.x == 0) {
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                         ::"r"(shared_address(a_tile)), "l"(&a), "r"(start), "r"(row), "r"(barrier) : "memory");
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
                         ::"r"(shared_address(b_tile + half * TILE)), "l"(&b), "r"(start), "r"(column + half), "r"(barrier), "h"(uint16_t(3)) : "memory");
        }
        for (uint32_t done = 0; !done;) {
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(done) : "r"(barrier), "r"(start / TILE % 2) : "memory");
        }
        __syncwarp();
        for (int step = 0; step < TILE; step += 16) {
            asm volatile("wgmma.fence.sync.aligned;"
                         "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
                         "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
                         "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                         : EIGHT(d, 0), EIGHT(d, 8), EIGHT(d, 16), EIGHT(d, 24)
                         : "l"(operand(a_tile + step)), "l"(operand(b_tile + step)) : "memory");
        }
    }
    // Neither block may leave while its copy to the other is under way.
    sync_cluster();

    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (int i = 0; i < 32; ++i) {
        c[(row + warp * 16 + lane / 4 + i % 4 / 2 * 8) * n + column + i / 4 * 8 + lane % 4 * 2 + i % 2] = d[i];
    }
}
