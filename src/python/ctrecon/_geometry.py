from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Shape
from ._errors import InputError
from ._options import Beam, CircularOrbit, Path


def _set_fields(frozen: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(frozen, name, value)


def _zyx(value: ArrayLike, name: str, dtype: type[np.generic], *, one_for_all: bool = True) -> tuple[Any, ...]:
    numbers = np.asarray(value)
    has_three = numbers.shape == (3,) or (one_for_all and numbers.ndim == 0)
    if not has_three or not np.can_cast(numbers.dtype, dtype, "same_kind"):
        what = "three whole numbers" if dtype is np.int64 else "three numbers"
        other_form = ", or one for all" if one_for_all else ""
        raise InputError(f"{name} must be {what} (z, y, x){other_form}, not {value!r}")
    return tuple(np.broadcast_to(numbers, 3).astype(dtype).tolist())


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Geometry:
    """Where every ray of a scan runs. It is a value: it compares, hashes and pickles.

    Each view has twelve `vectors`, in mm: x, y and z of the source, the detector's middle, the step to the next
    column and that to the next row. In a parallel beam the first three are the direction of the rays.
    """

    rows: int
    columns: int
    vectors: NDArray[np.float64]
    beam: Beam

    def __init__(self, rows: int, columns: int, vectors: ArrayLike, beam: Beam = "cone") -> None:
        table = np.array(vectors, np.float64, order="C")
        if table.ndim != 2 or table.shape[1] != 12:
            raise InputError(f"vectors has the shape {table.shape}, but must have (views, 12)")
        table.flags.writeable = False
        _set_fields(self, rows=rows, columns=columns, vectors=table, beam=beam)
        _core.check_geometry(self)
        _set_fields(self, rows=int(rows), columns=int(columns))

    @staticmethod
    def circular(**orbit: Unpack[CircularOrbit]) -> "Geometry":
        """A circle or an arc about z. At angle b the source is at source_to_axis * (sin b, -cos b, 0).

        It needs `rows`, `columns`, `pixel_width` and `angles` in degrees, and for a cone `source_to_axis` and
        `source_to_detector`. It also takes `pixel_height`, `center_column`, `center_row`, `roll` and `beam`.
        """
        return _core.circular(orbit)

    @staticmethod
    def helical(*, feed: float, **orbit: Unpack[CircularOrbit]) -> "Geometry":
        """That orbit, rising by `feed` mm for each 360 degrees, and centered on z = 0."""
        return _core.helical(orbit, feed)

    @staticmethod
    def tilted_axis(*, tilt: float, **orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Laminography: that orbit, with the central ray climbing at `tilt` degrees to the plane z = 0."""
        return _core.tilted_axis(orbit, tilt)

    @property
    def shape(self) -> Shape:
        """Of the projections: (views, rows, columns)."""
        return (len(self.vectors), self.rows, self.columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Geometry):
            return NotImplemented
        return (self.shape, self.beam) == (other.shape, other.beam) and np.array_equal(self.vectors, other.vectors)

    def __hash__(self) -> int:
        return hash((self.shape, self.beam, *self.vectors[0].tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Geometry, (self.rows, self.columns, self.vectors, self.beam)

    def __repr__(self) -> str:
        return f"<Geometry: {self.beam} beam, {len(self.vectors)} views, {self.rows} rows, {self.columns} columns>"


@dataclass(frozen=True, init=False)
class Grid:
    """The voxels of a volume. All three fields are in array order, (z, y, x), and lengths are mm.

    One number may stand for all three of `shape` or of `voxel_size`.
    """

    shape: Shape
    voxel_size: tuple[float, float, float]
    center: tuple[float, float, float]

    def __init__(self, shape: ArrayLike, voxel_size: ArrayLike, center: ArrayLike = (0, 0, 0)) -> None:
        _set_fields(
            self,
            shape=_zyx(shape, "shape", np.int64),
            voxel_size=_zyx(voxel_size, "voxel_size", np.float64),
            center=_zyx(center, "center", np.float64, one_for_all=False),
        )
        _core.check_grid(self)

    def slices(self, start: int, stop: int | None) -> "Grid":
        """Its slices along z from `start` up to but not including `stop`, where they are."""
        return _core.slices(self, slice(start, stop))


def even_angles(views: int, arc: float = 360, start: float = 0) -> NDArray[np.float64]:
    """start + arc * i / views, in degrees."""
    return np.array(_core.even_angles(views, arc, start))


def field_of_view(
    geometry: Geometry,
    *,
    shape: ArrayLike | None = None,
    voxel_size: ArrayLike | None = None,
    center: ArrayLike | None = None,
) -> Grid:
    """The grid that covers what the detector sees, at pixel size / magnification. Each keyword replaces a part."""
    return _core.field_of_view(
        geometry,
        {
            "shape": None if shape is None else _zyx(shape, "shape", np.int64),
            "voxel_size": None if voxel_size is None else _zyx(voxel_size, "voxel_size", np.float64),
            "center": None if center is None else _zyx(center, "center", np.float64, one_for_all=False),
        },
    )


def simulate(geometry: Geometry, *, phantom: Path | None = None) -> NDArray[np.float32]:
    """The exact line integrals of the ellipsoids in a JSON file, or of a head that fills the field of view."""
    return _core.simulate(geometry, phantom)
