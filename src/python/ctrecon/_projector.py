from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Shape, borrow_input, borrow_output
from ._errors import InputError
from ._geometry import Geometry, Grid
from ._operator import Operator
from ._options import CallOptions, ProgressCallback, ProjectorOptions, SolverOptions


def list_of_views(views: Any) -> list[int]:
    """Empty for all of them, as in C++."""
    if views is None:
        return []
    indices = np.asarray(views.tolist() if hasattr(views, "tolist") else views)
    if indices.ndim != 1 or indices.size == 0 or indices.dtype.kind not in "iu":
        raise InputError("views must be a sequence of one or more indices of views, or None for all")
    return list(indices.tolist())


def projections_shape(geometry: Geometry, views: list[int]) -> Shape:
    return (len(views), geometry.rows, geometry.columns) if views else geometry.shape


class Projector(Operator):
    """The linear map A from attenuation in 1/mm to line integrals, built once and called often.

    The options are `model`, `precision`, `devices` and `host_memory`.

    A call returns `out`, or a new array in the library and place of its input. `views` picks the views that the
    projections hold, in their order, and `accumulate` adds to `out`. With both arrays on the one GPU of `devices`
    and no `on_progress`, a call only enqueues work on the current stream of PyTorch or CuPy.
    """

    def __init__(self, grid: Grid, geometry: Geometry, **options: Unpack[ProjectorOptions]) -> None:
        super().__init__(grid, geometry, options)
        self._core = _core.make_projector(grid, geometry, options)

    def forward(self, volume: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """The line integrals of a volume."""
        return self._apply(self._core.forward, "volume", volume, out, **options)

    def adjoint(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """The transpose of `forward`, with its very weights."""
        return self._apply(self._core.adjoint, "projections", projections, out, **options)

    def unmatched_backproject(self, projections: Any, out: Any = None, **options: Unpack[CallOptions]) -> Any:
        """Faster than `adjoint`, and near it on smooth projections. It is the adjoint of no model."""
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

        # On its library's own stream, the work also comes before any reuse of the arrays' memory.
        stream = source.queue[1] if source.queue and source.queue == target.queue and on_progress is None else None
        if stream is None:
            source.wait()
            target.wait()
        with self._turn():
            operation(source.export(), target.export(), indices, bool(accumulate), stream, on_progress)
        return out


def solve(A: Projector, b: Any, x: Any = None, **options: Unpack[SolverOptions]) -> tuple[Any, list[float]]:
    """Solves A x = b. Returns x, and |b - A x| / |b| after each iteration.

    It starts from the values in `x` and updates them in place, or from zeros in the library and place of `b`.
    The options are `method`, `iterations`, `non_negative`, `subsets`, `tv_weight`, `on_iteration` and
    `on_progress`.
    """
    if not isinstance(A, Projector):
        raise TypeError(f"A must be a ctrecon.Projector, not a {type(A).__module__}.{type(A).__name__}")
    measured = borrow_input(b, "b", is_scan=True)
    if x is None:
        x = measured.empty(A.grid.shape)
        x[...] = 0
    with A._turn():
        residuals = A._core.solve(measured.export_when_ready(), borrow_output(x, "x").export_when_ready(), options)
    return x, residuals
