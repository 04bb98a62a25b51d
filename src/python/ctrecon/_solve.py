from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from ._arrays import Borrowed, borrow_input, borrow_output
from ._errors import InputError
from ._layout import Layout
from ._options import SolverOptions
from ._projector import Projector

# The solvers run in C++, and never call these methods.
_OWN_METHODS = {name: getattr(Projector, name) for name in ("forward", "adjoint", "_apply")}


def _check_operator(A: Projector) -> None:
    if not isinstance(A, Projector):
        raise TypeError(f"A must be a ctrecon.Projector, not a {type(A).__module__}.{type(A).__name__}")
    for name, own in _OWN_METHODS.items():
        method = getattr(A, name)
        if getattr(method, "__func__", None) is not own or method.__self__ is not A:
            raise InputError(
                f"A has its own {name}, which solve would not call; express the change with weights, support or "
                "proximal_step, or write the iterations with A.forward and A.adjoint"
            )


class _Volume:
    """The caller's x, as the callbacks get it. Each callback ends by waiting for the work that it has enqueued."""

    def __init__(self, borrowed: Borrowed, x: Any) -> None:
        self._borrowed, self._x = borrowed, x

    def proximal_step(self, function: Callable[[Any, float], Any]) -> Callable[[float], None]:
        def call(step: float) -> None:
            result = function(self._x, step)
            if result is not None and result is not self._x:
                shape = tuple(getattr(result, "shape", ()))
                if shape != tuple(self._x.shape):
                    raise InputError(
                        f"proximal_step must return None or an array of the shape {tuple(self._x.shape)}, "
                        f"not one of the shape {shape}"
                    )
                self._x[...] = result.detach() if hasattr(result, "detach") else result
            self._borrowed.wait()

        return call

    def watcher(self, name: str, function: Callable[..., Any], *, with_x: bool) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            answer = function(*arguments, self._x) if with_x else function(*arguments)
            self._borrowed.wait()
            if answer is self._x:
                return None
            if np.ndim(answer) >= 2:
                raise InputError(f"{name} returned a volume, which would be lost; change x in place instead")
            return answer

        return call


def solve(A: Projector, b: Any, x: Any = None, **options: Unpack[SolverOptions]) -> tuple[Any, list[float]]:
    """Solves A x = b. Returns x, and |b - A x| / |b| after each iteration.

    If `x` is given, the solver starts from its values and updates it in place. Otherwise it starts from zeros, in
    an array of the library and on the device of `b`; pwls replaces zeros by a start of its own.

    `method`, `iterations`, `non_negative`, `lower_bound`, `upper_bound`, `subsets`, `tv_weight` and `smoothness`
    are as in `ctrecon iterate`. `weights` has the shape of `b`, and voxels at which `support` is 0 stay 0.
    `proximal_step(x, step)` is called after each update, and changes x in place or returns its new values.
    `on_iteration(iteration, residual)` and `on_volume(iteration, x)` may change x in place, and may return False to
    stop. `on_progress` takes the finished fraction."""
    _check_operator(A)
    measured = borrow_input(b, "b", is_scan=True)
    if x is None:
        x = measured.empty(A.grid.shape)
        x[...] = 0
    target = borrow_output(x, "x")
    volume = _Volume(target, x)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    of_scan, of_volume = Layout.of_scan(A.geometry), Layout.of_volume(A.grid)
    for name, layout in (("weights", of_scan), ("support", of_volume)):
        if name in given:
            given[name] = layout.wrap(borrow_input(given[name], name).export_when_ready())
    for name in given.keys() & {"on_iteration", "on_volume"}:
        given[name] = volume.watcher(name, given[name], with_x=name == "on_volume")
    if "proximal_step" in given:
        given["proximal_step"] = volume.proximal_step(given["proximal_step"])
    with A._exclusive_call():
        arrays = of_scan.wrap(measured.export_when_ready()), of_volume.wrap(target.export_when_ready())
        residuals = A._core.solve(*arrays, {**options, **given})
    return x, residuals
