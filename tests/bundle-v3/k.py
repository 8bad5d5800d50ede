import triton
import triton.language as tl


@triton.jit
def double(x, rows):
    tiles = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [16, 64])
    tiles.store([0, 0], 2 * tiles.load([0, 0]))


@triton.jit
def fill(y, N: tl.constexpr):
    tl.store(y + tl.arange(0, N), 1.0)
