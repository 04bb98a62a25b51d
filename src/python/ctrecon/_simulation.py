"""Simulates scans of phantoms, which are sums of ellipsoids."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid
from ._options import Path, SimulateFileOptions, SimulateOptions

Phantom: TypeAlias = Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _core_phantom(phantom: Phantom) -> _core.Phantom:
    if isinstance(phantom, str | bytes | os.PathLike):
        return _core.read_phantom(phantom)

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(
                f"a phantom is a JSON file or a list of ellipsoids, and holds no {type(value).__name__}"
            )
        return value.tolist()

    try:
        contents = phantom if isinstance(phantom, Mapping) else {"ellipsoids": phantom}
        text = json.dumps(contents, default=plain, allow_nan=False)
    except ValueError:
        raise InputError("the numbers of a phantom must be finite") from None
    return _core.parse_phantom(text)


def _phantom_or_head(phantom: Phantom | None, geometry: Geometry) -> _core.Phantom:
    return _core.head_phantom(geometry) if phantom is None else _core_phantom(phantom)


def head_phantom(geometry: Geometry) -> list[dict[str, Any]]:
    """Returns the ellipsoids of the head that `simulate` uses by default. It fills the field of view.

    As in a phantom's file, each has a `center`, `semi_axes` and a `rotation` as (x, y, z), and an `attenuation`."""
    return _core.head_phantom(geometry).ellipsoids()


def voxelize(phantom: Phantom, grid: Grid) -> NDArray[np.float32]:
    """Returns a phantom's mean attenuation within each voxel, in 1/mm, as the ground truth for a reconstruction.

    A 2D grid gets the phantom's section at z = 0, which is what a 2D geometry sees."""
    core, section = _core_phantom(phantom), grid
    if getattr(grid, "ndim", 3) == 2:
        slab = grid._in_3d()
        section = Grid(slab.shape, np.multiply(slab.voxel_size, (1e-6, 1, 1)), slab.center, slab.rotation)
    return _core.voxelize(core, section).reshape(grid.shape)


def simulate(
    geometry: Geometry, *, phantom: Phantom | None = None, **options: Unpack[SimulateOptions]
) -> NDArray[np.float32]:
    """Returns the line integrals of a phantom. They are exact unless `photons` is given.

    `phantom` is a JSON file of ellipsoids, or the list of them. The default is `head_phantom(geometry)`.

    `photons` is what a pixel counts on average with nothing in the beam. Each line integral is then
    -ln(N / photons) for a Poisson count N, where a count of 0 is taken as a half. `seed` chooses the noise."""
    return _core.simulate(_phantom_or_head(phantom, geometry), geometry, options).reshape(geometry.shape)


def simulate_counts(
    geometry: Geometry, *, phantom: Phantom | None = None, **options: Unpack[SimulateOptions]
) -> tuple[NDArray[np.uint16], NDArray[np.uint16], NDArray[np.uint16]]:
    """Returns the frames, the flats and the darks that `simulate_to_file` writes. It needs `photons`."""
    stacks = _core.simulate_counts(_phantom_or_head(phantom, geometry), geometry, options)
    frames, flats, darks = (stack.astype(np.uint16).reshape(-1, *geometry.shape[1:]) for stack in stacks)
    return frames, flats, darks


def simulate_to_file(
    geometry: Geometry, output: Path, *, phantom: Phantom | None = None, **options: Unpack[SimulateFileOptions]
) -> None:
    """Writes a phantom's scan as an HDF5 scan file, which need not fit in memory.

    It takes the options of `simulate`, and `overwrite`, `sync` and `strict`. With `photons`, the file holds uint16
    counts with flats and darks."""
    core = _phantom_or_head(phantom, geometry)
    if isinstance(phantom, str | os.PathLike) and os.path.exists(output) and os.path.samefile(phantom, output):
        raise InputError("the output would destroy the phantom; choose another name for it")
    _core.simulate_to_file(core, geometry, output, options)
