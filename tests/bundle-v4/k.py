import os

import triton
import triton.language as tl

FILL = tl.constexpr(float(os.getenv("FILL", "3" if os.path.exists("fill.txt") else "1")))


@triton.jit
def double(x: tl.tensor, rows: tl.tensor) -> None:
    tiles = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [16, 64])
    tiles.store([0, 0], 2 * tiles.load([0, 0]))


@triton.jit
def fill(y: tl.tensor, N: tl.constexpr) -> None:
    tl.store(y + tl.arange(0, N), FILL)
