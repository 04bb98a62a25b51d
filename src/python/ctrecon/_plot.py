"""Draws a geometry with matplotlib, which is imported only when it is needed."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid, check_dimensions

Points = NDArray[np.float64]
_POINTS_PER_EDGE = 33


def _unit_rows(directions: Points) -> Points:
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _detector_points(geometry: Geometry, vectors: Points, columns: Points, rows: Points) -> Points:
    """Returns the positions of pixels, which are counted from the detector's middle. `vectors` are those of one
    view, or of each pixel's own."""
    source, middle, column_step, row_step = np.split(np.atleast_2d(vectors), 4, axis=1)
    flat: Points = middle + columns[:, None] * column_step + rows[:, None] * row_step
    if not (radius := geometry.detector_radius):
        return flat

    def along(direction: Points, offset: Points) -> Points:
        return np.asarray(np.sum(direction * offset, axis=1, keepdims=True))

    normal = _unit_rows(np.cross(column_step, row_step))
    outward = normal * np.sign(along(normal, middle - source))
    across = _unit_rows(np.cross(row_step, outward))
    bend = along(across, flat - source) / radius
    return np.asarray(flat + radius * ((np.sin(bend) - bend) * across + (np.cos(bend) - 1) * outward))


def _grid_edges(grid: Grid) -> list[Points]:
    """Returns the two ends of each edge of the grid's box, as x, y and in 3D also z."""
    half_edges = grid.axes * np.multiply(grid.shape, grid.voxel_size)[:, None] / 2
    corners = itertools.combinations(itertools.product((-1, 1), repeat=grid.ndim), 2)
    ends = [np.array(pair) for pair in corners if np.count_nonzero(np.subtract(*pair)) == 1]
    return [(grid.center + signs @ half_edges)[:, ::-1] for signs in ends]


def _new_axes(ndim: int) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        error.add_note("Geometry.plot needs matplotlib; install it with: pip install matplotlib")
        raise
    return pyplot.figure(layout="constrained").add_subplot(projection="3d" if ndim == 3 else None)


def plot_geometry(geometry: Geometry, grid: Grid | None, view: int, ax: Any) -> Any:
    ndim = geometry.ndim
    if grid is not None:
        check_dimensions(grid, geometry)
    vectors = geometry._in_3d().vectors
    shown = vectors[view]
    ax = _new_axes(ndim) if ax is None else ax
    if (ax.name == "3d") != (ndim == 3):
        raise InputError(f"a {ndim}D geometry needs {ndim}D axes; only 3D ones are made with projection='3d'")

    def draw(points: Any, *style: str, **options: object) -> None:
        ax.plot(*np.atleast_2d(points)[:, :ndim].T, *style, **options)

    # The outline runs along the first row's outer edge, and back along the last row's.
    edge = np.linspace(-0.5, 0.5, _POINTS_PER_EDGE) * geometry.columns
    rows = np.repeat([-0.5, 0.5, -0.5], [_POINTS_PER_EDGE, _POINTS_PER_EDGE, 1]) * geometry.rows
    outline = _detector_points(geometry, shown, np.concatenate([edge, edge[::-1], edge[:1]]), rows)
    corners = outline[[0, _POINTS_PER_EDGE - 1, _POINTS_PER_EDGE, -2]]
    if geometry.beam == "cone":
        draw(vectors[:, :3], ".", color="C1", markersize=3, label="source")
        draw(shown[:3], "o", color="C1")
        rays = [[shown[:3], corner] for corner in corners]
    else:
        reach = 0.6 * np.linalg.norm(corners[2] - corners[0]) * shown[:3] / np.linalg.norm(shown[:3])
        draw(
            vectors[:, 3:6] - np.linalg.norm(reach) * _unit_rows(vectors[:, :3]),
            ".",
            color="C1",
            markersize=3,
            label="side that the rays come from",
        )
        rays = [[corner - reach, corner + reach] for corner in corners]
    for ray in rays:
        draw(ray, color="C1", linewidth=0.6)
    middles = _detector_points(geometry, vectors, np.zeros(len(vectors)), np.zeros(len(vectors)))
    draw(middles, ".", color="C0", markersize=2, label="detector's middle")
    draw(outline, color="C0", linewidth=2, label=f"detector in view {view}")
    draw(corners[0], "s", color="C0", markersize=5, label="first pixel")
    for number, ends in enumerate(_grid_edges(grid) if grid is not None else []):
        draw(ends, color="C2", label=None if number else "grid")

    ax.set(**{f"{axis}label": f"{axis} (mm)" for axis in "xyz"[:ndim]})
    if ndim == 3:
        # Equal scales in a cube keep the labels of a flat scan apart.
        ax.set_box_aspect((1, 1, 1))
    ax.set_aspect("equal", adjustable="datalim")
    ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, frameon=False)
    return ax
