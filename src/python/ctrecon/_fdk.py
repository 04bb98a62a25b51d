from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import borrow_input, borrow_output
from ._files import Scan, core_of
from ._geometry import Geometry, Grid, grid_options
from ._operator import Operator
from ._options import FdkFileOptions, FdkOptions, Format, Outcome, Path, PlanOptions


class Fdk(Operator):
    """FDK reconstruction (Feldkamp, Davis and Kress 1984) of arrays. Build it once and call it often.

    It takes the options of `fdk`."""

    def __init__(self, geometry: Geometry, grid: Grid, **options: Unpack[FdkOptions]) -> None:
        super().__init__(grid, geometry, options)  # the stored options keep on_progress alive
        self._core = _core.make_fdk(geometry, grid, options)

    def __call__(self, line_integrals: Any, out: Any = None) -> Any:
        """Reconstructs the volume in 1/mm or in Hounsfield units, and waits until it is complete.

        Returns `out`, or a new array of the input's library on the input's device."""
        source = borrow_input(line_integrals, "line_integrals", is_scan=True)
        out = source.empty(self.grid.shape) if out is None else out
        with self._exclusive_call():
            self._core.run(source.export_when_ready(), borrow_output(out, "out").export_when_ready())
        return out


def grid_around_object(
    scan: Scan,
    *,
    voxel_size: ArrayLike | None = None,
    center: ArrayLike | None = None,
    rotation: ArrayLike | None = None,
) -> Grid:
    """Returns the smallest grid that holds the scanned object with a small margin, as `--size auto` does.

    It reads a sample of the frames, and runs on the CPU. The keywords are those of `field_of_view`. If the scan
    shows no object, the grid holds the field of view."""
    return _core.grid_around_object(core_of(scan), grid_options(None, voxel_size, center, rotation))


def fdk(scan: Scan, grid: Grid, **options: Unpack[FdkOptions]) -> NDArray[np.float32]:
    """Reconstructs a scan by filtered backprojection, and returns the volume in 1/mm as a NumPy array.

    The options are `filter`, `cutoff`, `mask`, `extend_rows`, `limited_angle`, `precision`, `devices`,
    `host_memory` and `on_progress`. With `hounsfield`, the attenuation of water in 1/mm, the volume is in
    Hounsfield units."""
    return _core.fdk(core_of(scan), grid, options)


def fdk_to_file(scan: Scan, grid: Grid, output: Path, **options: Unpack[FdkFileOptions]) -> Outcome:
    """Reconstructs into a file; neither the scan nor the volume has to fit in memory.

    It takes the options of `fdk` and of `write_volume`, and also `resume` and `shard`. A shard is (index, count).
    Returns "done", "already-done", or "shard-done" while other shards are unfinished."""
    return _core.fdk_to_file(core_of(scan), grid, output, options)


def plan(scan: Scan, grid: Grid, **options: Unpack[PlanOptions]) -> str:
    """Describes how `fdk_to_file` would split the job, without reading any frames.

    It takes the options of `fdk`, and also `format` and `machine`. `machine` is a file with the JSON of
    `describe_devices`."""
    return _core.plan(core_of(scan), grid, options)


def describe_devices(*, format: Format = "text") -> str:
    """Describes this machine's GPUs and CPU, with their memory, limits and measured speed."""
    return _core.describe_devices(format)
