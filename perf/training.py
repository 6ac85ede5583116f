"""The tuned native RPROP training, beside NumPy with OpenBLAS doing the same training on the same cores."""

import json
import statistics
import time

import numpy as np
from common import socsweep
from threadpoolctl import threadpool_info

PATTERNS, LAYERS, EPOCHS, REPEATS = 65_536, (16, 64, 64, 1), 30, 3


def numpy_training() -> tuple[float, float]:
    """The seconds and the last error. Buffers are reused, as a careful user would."""
    random = np.random.default_rng(1)
    values = [np.ones((PATTERNS, size), np.float32) for size in LAYERS]
    values[0][:] = random.uniform(-1, 1, values[0].shape)
    targets = 0.9 * values[0][:, :1] * values[0][:, 1:2]
    deltas, slopes = ([np.empty_like(layer) for layer in values[1:]] for _ in range(2))
    shapes = [(LAYERS[at] + 1, LAYERS[at + 1]) for at in range(3)]
    weights = [(random.uniform(-1, 1, shape) / shape[0] ** 0.5).astype(np.float32) for shape in shapes]
    steps, previous, changes = ([np.full(shape, fill, np.float32) for shape in shapes] for fill in (0.01, 0, 0))
    ones, start = np.ones((1, PATTERNS), np.float32), time.perf_counter()
    for _ in range(EPOCHS):
        for at, layer in enumerate(weights):
            np.matmul(values[at], layer[:-1], out=values[at + 1])
            values[at + 1] += layer[-1]
            np.tanh(values[at + 1], out=values[at + 1])
        error = float(np.mean(np.subtract(values[3], targets, out=deltas[2]) ** 2))
        for at in (2, 1, 0):
            deltas[at] *= np.subtract(1, np.square(values[at + 1], out=slopes[at]), out=slopes[at])
            gradient = np.vstack([values[at].T @ deltas[at], ones @ deltas[at]])
            if at:
                np.matmul(deltas[at], weights[at][:-1].T, out=deltas[at - 1])
            agreement = gradient * previous[at]
            steps[at] = (
                (steps[at] * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)).clip(1e-6, 50).astype(np.float32)
            )
            changes[at] = np.where(agreement < 0, -changes[at], -np.sign(gradient) * steps[at])
            previous[at] = np.where(agreement < 0, 0, gradient)
            weights[at] += changes[at]
    return time.perf_counter() - start, error


def main() -> None:
    design = ["variant=arm", "native=tuned", f"patterns={PATTERNS}", f"epochs={EPOCHS}"]
    ours = json.loads(socsweep("bench", "rprop", *design, "--repeats", REPEATS, "--json"))
    runs = [numpy_training() for _ in range(REPEATS + 1)][1:]
    peer = statistics.median(seconds for seconds, _ in runs)
    blas = ", ".join(f"{i['internal_api']} {i['architecture']} x {i['num_threads']}" for i in threadpool_info())
    print(f"socsweep: {ours['total_s']:.2f} s, last error {ours['last_error']:.4f}")
    print(f"NumPy {np.__version__} ({blas}): {peer:.2f} s, last error {runs[0][1]:.4f}")
    print(f"NumPy takes {peer / ours['total_s']:.2f} x as long")


if __name__ == "__main__":
    main()
