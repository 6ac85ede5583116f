"""The tuned OpenCL product beside cuBLAS. Needs an NVIDIA GPU and PyTorch; not part of CI.

Usage: python perf/gpu.py PATH_TO_SOCSWEEP
"""

import importlib
import json
import statistics
import subprocess
import sys

SIZE = 4096


def cublas_gflops() -> float:
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = (torch.rand(SIZE, SIZE, device="cuda") * 2 - 1 for _ in range(2))
    seconds = []
    for _ in range(25):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        torch.matmul(a, b)
        end.record()
        torch.cuda.synchronize()
        seconds.append(start.elapsed_time(end) / 1e3)
    return float(2e-9 * SIZE**3 / statistics.median(seconds[5:]))


def main() -> None:
    command = [sys.argv[1], "bench", "matmul", "kernel=tuned", f"matrix_size={SIZE}", "--repeats", "11", "--json"]
    ours = json.loads(subprocess.check_output(command))
    peer = cublas_gflops()
    print(f"{ours['opencl_device']}: tuned {ours['gflops']:.0f} GFLOP/s, cuBLAS {peer:.0f}")
    print(f"ratio {ours['gflops'] / peer:.2f}; largest error {ours['max_error']:.1e}")


if __name__ == "__main__":
    main()
