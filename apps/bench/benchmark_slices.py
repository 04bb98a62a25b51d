"""Times the operators on GPU 0 for a batch of 2D fan-beam slices, and FDK's adjoint on workload S.

PYTHONPATH=build/python python3 apps/bench/benchmark_slices.py
"""

from functools import partial

import ctrecon
import ctrecon.torch
import torch
from benchmark_torch import GEOMETRY, GRID, seconds_from_python

FAN = ctrecon.Geometry.fan(
    columns=768, pixel_width=2, angles=ctrecon.even_angles(720), source_to_axis=1024, source_to_detector=2048
)
IMAGE = ctrecon.Grid((512, 512), 1)


def report(name: str, A: ctrecon.torch.Projector | ctrecon.torch.Fdk, batch: int) -> None:
    x = torch.rand(batch, *A.domain_shape, device="cuda")
    forward = seconds_from_python(partial(A, x), repeats=9)
    adjoint = seconds_from_python(partial(A.adjoint, A(x)), repeats=9)
    print(f"{name:16} batch of {batch:2}   forward {forward * 1e3:8.2f} ms   adjoint {adjoint * 1e3:8.2f} ms")


def main() -> None:
    print(f"{torch.cuda.get_device_name(0)}, PyTorch {torch.__version__}")
    for batch in (1, 64):
        for model in ("interpolated", "siddon", "footprint"):
            report(f"2D {model}", ctrecon.torch.Projector(IMAGE, FAN, model=model), batch)
        report("2D Fdk", ctrecon.torch.Fdk(FAN, IMAGE), batch)
    report("Fdk of S", ctrecon.torch.Fdk(GEOMETRY, GRID), 1)


if __name__ == "__main__":
    main()
