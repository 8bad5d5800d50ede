"""Times PyTorch's attention. Each line of input names a backend, 1 if it is causal, and a number of launches."""

import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

BACKENDS = {"flash": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}


def main() -> None:
    shape = [int(side) for side in sys.argv[1:]]
    q, k, v = (torch.empty(shape, device="cuda", dtype=torch.float16).uniform_(-1, 1) for _ in range(3))
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        backend, is_causal, launches = line.split()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        with sdpa_kernel(BACKENDS[backend]):
            # The first launch keeps the GPU busy while the timed ones are queued.
            for launch in range(int(launches) + 1):
                scaled_dot_product_attention(q, k, v, is_causal=is_causal == "1")
                if launch == 0:
                    start.record()
        end.record()
        end.synchronize()
        print(start.elapsed_time(end) * 1000 / int(launches), flush=True)


main()
