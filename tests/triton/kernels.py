import triton
import triton.language as tl
from helpers import offsets
from triton.language.extra import libdevice


@triton.jit
def clip(x, y, n, BLOCK: tl.constexpr):
    """Limits each value to the range from -1 to 1."""
    i = offsets(BLOCK)
    tl.store(y + i, tl.minimum(tl.maximum(tl.load(x + i, mask=i < n), -1.0), 1.0), mask=i < n)


@triton.autotune(configs=[triton.Config({"BLOCK": 64})], key=["n"])
@triton.jit
def axpy(a, x, y, bias, n, is_negated, FINISH: tl.constexpr, BLOCK: tl.constexpr = 128):
    i = offsets(BLOCK)
    total = tl.where(is_negated, -a, a) * tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n)
    if bias is not None:
        total += tl.load(bias)
    if FINISH == "sine":
        total = libdevice.sin(total.to(tl.float32))
    tl.store(y + i, total, mask=i < n)


@triton.jit
def softmax(x, y, columns, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    start = tl.program_id(0) * columns
    values = tl.load(x + start + i, mask=i < columns, other=-float("inf"))
    powers = tl.exp(values - tl.max(values))
    tl.store(y + start + i, powers / tl.sum(powers), mask=i < columns)


@triton.jit
def matmul(a, b, c, m, n, k, step, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(1) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(0) * N + tl.arange(0, N)[None, :]
    sums = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows * k + inner[None, :] * step, mask=(rows < m) & (inner[None, :] < k), other=0)
        right = tl.load(b + inner[:, None] * n + columns, mask=(inner[:, None] < k) & (columns < n), other=0)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums.to(tl.float16), mask=(rows < m) & (columns < n))


@triton.jit
def double(x, rows):
    """From Hopper on, each block builds its descriptor in scratch memory."""
    tiles = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [16, 64])
    place = [tl.program_id(0) * 16, 0]
    tiles.store(place, 2 * tiles.load(place))
