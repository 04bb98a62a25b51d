"""How 2D arrays and batches reach the C++ library, which takes only 3D arrays."""

import math
from dataclasses import dataclass

from ._arrays import Borrowed
from ._geometry import Geometry
from ._grid import Grid


@dataclass(frozen=True)
class Reshaped:
    """An exported array. The bindings check that it has the shape `expected`, and then view it with the 3D `shape`.
    `axes` names its last axes in a message."""

    exported: object
    expected: tuple[int, ...]
    shape: tuple[int, ...]
    axes: str


@dataclass(frozen=True)
class Layout:
    """The shape of one volume or of one scan, as the caller sees it and as the C++ library does."""

    shape: tuple[int, ...]
    shape_in_3d: tuple[int, ...]
    axes: str

    @staticmethod
    def of_volume(grid: Grid) -> "Layout":
        if grid.ndim == 2:
            return Layout(grid.shape, (1, *grid.shape), "(y, x)")
        return Layout(grid.shape, grid.shape, "(z, y, x)")

    @staticmethod
    def of_scan(geometry: Geometry, views: int | None = None) -> "Layout":
        """`views` is the number of views in use, and by default all are."""
        shape = (views or geometry.shape[0], *geometry.shape[1:])
        if geometry.ndim == 2:
            return Layout(shape, (shape[0], 1, shape[1]), "(view, column)")
        return Layout(shape, shape, "(view, row, column)")

    def batch_of(self, borrowed: Borrowed) -> tuple[int, ...]:
        """Returns the dimensions that an array has before those of one item."""
        return tuple(getattr(borrowed.array, "shape", ()))[: -len(self.shape)]

    def wrap(self, exported: object, batch: tuple[int, ...] = ()) -> Reshaped:
        first, *others = self.shape_in_3d
        return Reshaped(exported, (*batch, *self.shape), (math.prod(batch) * first, *others), self.axes)
