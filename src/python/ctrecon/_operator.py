import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from . import _core
from ._errors import InputError
from ._geometry import Geometry, Grid


class Operator:
    """The base of Fdk and Projector, whose C++ objects serve one call at a time and cannot be pickled."""

    def __init__(self, grid: Grid, geometry: Geometry, options: Mapping[str, object]) -> None:
        self._grid, self._geometry, self._options = grid, geometry, options
        self._lock = threading.RLock()
        self._is_busy = False
        _operators.add(self)

    @property
    def grid(self) -> Grid:
        return self._grid

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    def __reduce__(self) -> tuple[Any, ...]:
        build: Any = type(self)
        return partial(build, grid=self._grid, geometry=self._geometry, **self._options), ()

    @contextmanager
    def _exclusive_call(self) -> Iterator[None]:
        with self._lock:
            if self._is_busy:
                raise InputError(
                    f"a callback cannot use the {type(self).__name__} that calls it; make a second one"
                )
            try:
                self._is_busy = True
                yield
            finally:
                self._is_busy = False


_operators: weakref.WeakSet[Operator] = weakref.WeakSet()
# A forked child has none of the operators' threads, and their destructors would crash as they joined them. The
# child therefore leaks the operators.
os.register_at_fork(after_in_child=lambda: _core.leak([vars(operator).copy() for operator in _operators]))
