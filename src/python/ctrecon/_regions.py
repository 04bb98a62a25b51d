"""The classes that return any region of a volume or a scan on demand."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid, check_dimensions
from ._operator import Exclusive
from ._options import ArrayRegion, FdkOptions, Path, ResidentOptions, ScanOptions
from ._scan import recipe_of


def samples_of(
    read: Callable[[object, int], NDArray[np.float32]], region: ArrayRegion | None, step: int
) -> NDArray[np.float32]:
    """Calls `read` with three slices and the step. As in NumPy, an index in place of a slice drops its axis."""
    if region is None:
        return read(np.s_[:, :, :], step)
    advice = "region must be three slices or indices in array order, such as numpy.s_[40, 10:90, :]"
    if not isinstance(region, tuple) or len(region) != 3:
        raise TypeError(advice)
    try:
        box = tuple(part if isinstance(part, slice) else slice(operator.index(part), part + 1) for part in region)
    except TypeError:
        raise TypeError(advice) from None
    return read(box, step).squeeze(tuple(axis for axis, part in enumerate(region) if not isinstance(part, slice)))


class ResidentScan(Exclusive):
    """Keeps a scan on the devices, and reconstructs any plane or box of it by FDK, again and again.

    It takes the path and the options of `open_scan`, and the options of `fdk`. `devices`, `host_memory` and
    `on_progress` hold for the life of the object. `on_progress` is called with a fraction of 0 while a call works,
    so it serves only to cancel that call.

    A `region` is three slices or indices in array order, such as `numpy.s_[40, 10:90, :]`, and by default the whole
    array. With a `step`, only every so many elements along each axis are returned."""

    def __init__(self, path: Path | Sequence[Path], **options: Unpack[ResidentOptions]) -> None:
        super().__init__()
        self._recipe = recipe_of(path, options)
        paths, keywords = self._recipe.paths, self._recipe.keywords
        self._on_progress = options.get("on_progress")  # The C++ object only borrows this function.
        self._core: _core.ResidentScan | None = _core.make_resident_scan(paths[0], paths[1:], keywords)

    def update(self, **changes: object) -> None:
        """Changes the named options, and returns those that are given as None to their defaults.

        The other options stay as `scan_options` and `fdk_options` show them, so an estimate that became a number is
        not repeated. If the changes are refused, the earlier options stay."""
        if fixed := sorted(changes.keys() & {"devices", "host_memory", "on_progress"}):
            raise TypeError(f"{fixed[0]} cannot be updated; make a new ResidentScan")
        with self._open_core() as core:
            core.update({**core.scan_options(), **core.fdk_options(), **changes})

    def reconstruct(self, grid: Grid, region: ArrayRegion | None = None, *, step: int = 1) -> NDArray[np.float32]:
        """Returns a region of the volume that `fdk` gives with `precision="exact"`, as (z, y, x).

        It computes only the voxels that it returns. For a whole large volume, `fdk` is faster."""
        with self._open_core() as core:
            if getattr(grid, "ndim", 3) == 2:
                check_dimensions(grid, core.geometry())
            return samples_of(partial(core.reconstruct, grid), region, step)

    def line_integrals(self, region: ArrayRegion | None = None, *, step: int = 1) -> NDArray[np.float32]:
        """Returns corrected line integrals as (view, row, column), after the crop and all binning."""
        with self._open_core() as core:
            return samples_of(core.line_integrals, region, step)

    def raw_frames(self, region: ArrayRegion | None = None, *, step: int = 1) -> NDArray[np.float32]:
        """Reads stored frames as (view, row, column). They are transposed and flipped, but not corrected."""
        with self._open_core() as core:
            return samples_of(core.raw_frames, region, step)

    @property
    def scan_options(self) -> ScanOptions:
        """The keywords with which `open_scan` gives this scan. An estimate appears as its result, where a number
        can express that."""
        with self._open_core() as core:
            return core.scan_options()

    @property
    def fdk_options(self) -> FdkOptions:
        """The keywords for `fdk` and `fdk_to_file` that differ from their defaults, except `on_progress`."""
        with self._open_core() as core:
            return core.fdk_options()

    @property
    def geometry(self) -> Geometry:
        """The geometry that `open_scan` gives with `scan_options`. It does not include `binning`."""
        with self._open_core() as core:
            return core.geometry()

    @property
    def binning(self) -> int:
        """The further binning with which the scan fits the devices. Above 1, the voxels are blurred."""
        with self._open_core() as core:
            return core.binning()

    @property
    def notices(self) -> list[str]:
        """The notices and warnings that hold for the present options and the last grid. Each is logged only when it
        first appears."""
        with self._open_core() as core:
            return core.notices()

    def close(self) -> None:
        """Frees the memory on the devices, as the end of a `with` block does. The object is then unusable."""
        with self._exclusive_call():
            core, self._core = self._core, None
            if core is not None:
                core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _open_core(self) -> Iterator[_core.ResidentScan]:
        with self._exclusive_call():
            if self._core is None:
                raise InputError("this ResidentScan is closed; make a new one")
            yield self._core


class VolumeFile(Exclusive):
    """A volume of any size, in any format that ctrecon writes. Only the voxels that are asked for are read."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._core = _core.open_volume(path)

    def read(self, region: ArrayRegion | None = None, *, step: int = 1) -> NDArray[np.float32]:
        """Returns every `step`-th voxel of a region along each axis. The region is three slices or indices along z,
        y and x. Integer voxels become the values that they stand for."""
        with self._exclusive_call():
            return samples_of(self._core.read, region, step)

    @property
    def grid(self) -> Grid:
        return self._core.grid()

    @property
    def units(self) -> str:
        """The units, such as "1/mm" or "HU". The text is empty if the file names none."""
        return self._core.units()

    @property
    def warnings(self) -> list[str]:
        """The warnings that the volume was made with."""
        return self._core.warnings()
