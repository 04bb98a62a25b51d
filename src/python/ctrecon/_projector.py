import math
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import borrow_input, borrow_output
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid
from ._layout import Layout
from ._operator import Operator
from ._options import CallOptions, ProgressCallback, ProjectorOptions

WRONG_VIEWS = "views must be a sequence of one or more indices of views, or None for all"


def list_of_views(views: Any) -> list[int]:
    """Converts `views` to a list of indices. None becomes the empty list, which means all views in C++."""
    if views is None:
        return []
    indices = np.asarray(views.tolist() if hasattr(views, "tolist") else views)
    if indices.ndim != 1 or indices.size == 0 or indices.dtype.kind not in "iu":
        raise InputError(WRONG_VIEWS)
    return list(indices.tolist())


class Projector(Operator):
    """The linear map A from attenuation in 1/mm to line integrals. Build it once and call it often.

    The options are `model`, `precision`, `devices` and `host_memory`.

    An array may have batch dimensions before its own, and a batch of 2D slices takes one launch on a GPU.

    A call returns `out`, or a new array of the input's library on the input's device. `views` lists the views that
    the projections hold, in order, and `accumulate` adds to `out`. A call does not wait for its result if `devices`
    names one GPU, both arrays are on that GPU, and there is no `on_progress`. It then only enqueues its work on the
    current stream of PyTorch or CuPy."""

    def __init__(self, grid: Grid, geometry: Geometry, **options: Unpack[ProjectorOptions]) -> None:
        super().__init__(grid, geometry, options)
        self._core = _core.make_projector(grid, geometry, options)

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self.grid.shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self.geometry.shape

    def forward(self, volume: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Returns the line integrals of a volume."""
        return self._apply(self._core.forward, "volume", volume, out, **options)

    def adjoint(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Backprojects with exactly the weights of `forward`, and so applies its transpose."""
        return self._apply(self._core.adjoint, "projections", projections, out, **options)

    def unmatched_backproject(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Backprojects voxel by voxel, which is faster than `adjoint` and close to it on smooth projections.

        It is not the exact adjoint of any model. In 2D it is `adjoint`, which works voxel by voxel there too."""
        if self.grid.ndim == 2:
            return self.adjoint(projections, out, **options)
        return self._apply(self._core.unmatched_backproject, "projections", projections, out, **options)

    def _apply(
        self,
        operation: Callable[[object, object, int, list[int], bool, int | None, object], None],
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
        layouts = Layout.of_volume(self.grid), Layout.of_scan(self.geometry, len(indices))
        taken, made = layouts if input_name == "volume" else layouts[::-1]
        batch = taken.batch_of(source)
        if out is None:
            if accumulate:
                raise InputError("accumulate needs an array to add to; give it as out")
            out = source.empty((*batch, *made.shape))
        target = borrow_output(out, "out")
        if 0 in batch:
            return out

        # Work on the array library's own stream is ordered before any reuse of the arrays' memory, so it needs no
        # wait.
        stream = source.queue[1] if source.queue and source.queue == target.queue and on_progress is None else None
        if stream is None:
            source.wait()
            target.wait()
        with self._exclusive_call():
            arrays = taken.wrap(source.export(), batch), made.wrap(target.export(), batch)
            operation(*arrays, math.prod(batch), indices, bool(accumulate), stream, on_progress)
        return out
