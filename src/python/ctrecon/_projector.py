from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Shape, borrow_input, borrow_output
from ._errors import InputError
from ._geometry import Geometry, Grid
from ._operator import Operator
from ._options import CallOptions, ProgressCallback, ProjectorOptions


def list_of_views(views: Any) -> list[int]:
    """Converts `views` to a list of indices. None becomes the empty list, which means all views in C++."""
    if views is None:
        return []
    indices = np.asarray(views.tolist() if hasattr(views, "tolist") else views)
    if indices.ndim != 1 or indices.size == 0 or indices.dtype.kind not in "iu":
        raise InputError("views must be a sequence of one or more indices of views, or None for all")
    return list(indices.tolist())


def projections_shape(geometry: Geometry, views: list[int]) -> Shape:
    return (len(views), geometry.rows, geometry.columns) if views else geometry.shape


class Projector(Operator):
    """The linear map A from attenuation in 1/mm to line integrals. Build it once and call it often.

    The options are `model`, `precision`, `devices` and `host_memory`.

    A call returns `out`, or a new array of the input's library on the input's device. `views` lists the views that
    the projections hold, in order, and `accumulate` adds to `out`. A call does not wait for its result if `devices`
    names one GPU, both arrays are on that GPU, and there is no `on_progress`. It then only enqueues its work on the
    current stream of PyTorch or CuPy."""

    def __init__(self, grid: Grid, geometry: Geometry, **options: Unpack[ProjectorOptions]) -> None:
        super().__init__(grid, geometry, options)
        self._core = _core.make_projector(grid, geometry, options)

    def forward(self, volume: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Returns the line integrals of a volume."""
        return self._apply(self._core.forward, "volume", volume, out, **options)

    def adjoint(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Backprojects with exactly the weights of `forward`, and so applies its transpose."""
        return self._apply(self._core.adjoint, "projections", projections, out, **options)

    def unmatched_backproject(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Backprojects voxel by voxel, which is faster than `adjoint` and close to it on smooth projections.

        It is not the exact adjoint of any model."""
        return self._apply(self._core.unmatched_backproject, "projections", projections, out, **options)

    def _apply(
        self,
        operation: Callable[[object, object, list[int], bool, int | None, object], None],
        input_name: str,
        given: Any,
        out: Any,
        *,
        views: ArrayLike | None = None,
        accumulate: bool = False,
        on_progress: ProgressCallback | None = None,
        **others: object,
    ) -> Any:
        for name in others:
            raise TypeError(f"there is no option '{name}' here; the options are views, accumulate, on_progress")
        indices = list_of_views(views)
        source = borrow_input(given, input_name)
        if out is None:
            if accumulate:
                raise InputError("accumulate needs an array to add to; give it as out")
            projects = input_name == "volume"
            out = source.empty(projections_shape(self.geometry, indices) if projects else self.grid.shape)
        target = borrow_output(out, "out")

        # Work on the array library's own stream is ordered before any reuse of the arrays' memory, so it needs no
        # wait.
        stream = source.queue[1] if source.queue and source.queue == target.queue and on_progress is None else None
        if stream is None:
            source.wait()
            target.wait()
        with self._exclusive_call():
            operation(source.export(), target.export(), indices, bool(accumulate), stream, on_progress)
        return out
