import triton
import triton.language as tl


@triton.jit
def gemm(a, b, c, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """c = a b, for row-major matrices whose sides are multiples of the tile's."""
    rows = tl.program_id(1) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(0) * N + tl.arange(0, N)[None, :]
    steps = tl.arange(0, K)
    left = a + rows * k + steps[None, :]
    right = b + steps[:, None] * n + columns
    sums = tl.zeros((M, N), tl.float32)
    for _ in range(0, k, K):
        sums = tl.dot(tl.load(left), tl.load(right), sums)
        left += K
        right += K * n
    tl.store(c + rows * n + columns, sums.to(tl.float16))
