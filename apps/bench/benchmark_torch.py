"""Times calls from PyTorch and the same calls from C++, on workload S and GPU 0.

It fails if a call from PyTorch takes more than 5% longer.

PYTHONPATH=build/python python3 apps/bench/benchmark_torch.py build/ctrecon_bench
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import ctrecon
import ctrecon.torch
import torch

ROUNDS, REPEATS, LIMIT = 3, 41, 1.05
GEOMETRY = ctrecon.Geometry.circular(
    source_to_axis=512,
    source_to_detector=1024,
    rows=256,
    columns=256,
    pixel_width=2,
    angles=ctrecon.even_angles(360),
)
GRID = ctrecon.Grid(256, 1)


def seconds_from_cpp(bench: str, cases: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.json"
        command = [bench, *cases, "--devices", "0", "--repeats", str(REPEATS), "--json", str(path)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return {result["case"]: result["seconds"] for result in json.loads(path.read_text())["results"]}


def seconds_from_python(call: Callable[[], object], repeats: int = REPEATS) -> float:
    """Returns the median time of calls that each end with a wait for the GPU, as the C++ benchmark does."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def seconds_in_a_loop(call: Callable[[], object]) -> float:
    """Returns the time of one call in a loop where the host runs ahead of the GPU, as it does in training."""
    return seconds_from_python(lambda: [call() is None for _ in range(10)], repeats=5) / 10


def main(bench: str) -> int:
    A, fdk = ctrecon.torch.Projector(GRID, GEOMETRY), ctrecon.Fdk(GEOMETRY, GRID, mask="none", devices="0")
    x = (torch.rand(GRID.shape, device="cuda") - 0.5).requires_grad_()
    y = torch.rand(GEOMETRY.shape, device="cuda") + 0.5
    projected = A(x)
    calls: dict[str, tuple[str, Callable[[], object]]] = {
        "forward": ("S:device:forward", lambda: A(x)),
        "adjoint": ("S:device:adjoint", lambda: A.adjoint(y)),
        "backward": ("S:device:adjoint", lambda: torch.autograd.grad(projected, x, y, retain_graph=True)),
        "Fdk": ("S:device", lambda: fdk(y)),
    }

    # C++ and PyTorch take turns, so that a drift of the clock rate affects both.
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        from_cpp = seconds_from_cpp(bench, sorted({case for case, _ in calls.values()}))
        for name, (case, call) in calls.items():
            rounds[name].append((from_cpp[case], seconds_from_python(call)))

    print(f"{torch.cuda.get_device_name(0)}, PyTorch {torch.__version__}")
    ratios = []
    for name, pairs in rounds.items():
        cpp, pytorch = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratios.append(pytorch / cpp)
        print(f"{name:9} C++ {cpp * 1e3:7.3f} ms   PyTorch {pytorch * 1e3:7.3f} ms   {pytorch / cpp - 1:+.1%}")
    for name, (_, call) in calls.items():
        cpp, pytorch = statistics.median(pair[0] for pair in rounds[name]), seconds_in_a_loop(call)
        print(f"{name:9} in a loop          PyTorch {pytorch * 1e3:7.3f} ms   {pytorch / cpp - 1:+.1%}")

    # This times a backward pass that does not involve ctrecon. Each follows as long a wait as the adjoint takes.
    doubled, waits = 2 * x, []
    for _ in range(REPEATS):
        A.adjoint(y)
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.autograd.grad(doubled, x, x.detach(), retain_graph=True)
        waits.append(time.perf_counter() - start)
    print(f"autograd alone takes {statistics.median(waits) * 1e3:.3f} ms")
    return 0 if max(ratios) <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
