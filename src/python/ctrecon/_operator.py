import copy
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from . import _core
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid, check_dimensions
from ._linear_map import LinearMap


class Exclusive:
    """The base of the classes whose C++ objects serve one call at a time."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_busy = False
        _owners.add(self)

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


class Operator(Exclusive, LinearMap):
    """The base of Fdk and Projector. Their C++ objects cannot be pickled, so unpickling builds new ones."""

    def __init__(self, grid: Grid, geometry: Geometry, options: Mapping[str, object]) -> None:
        super().__init__()
        check_dimensions(grid, geometry)
        self._grid, self._geometry = grid, geometry
        # A pickle must have the values that the operator was built with, even if the caller changes an array later.
        self._options = {name: value if callable(value) else copy.copy(value) for name, value in options.items()}

    @property
    def grid(self) -> Grid:
        return self._grid

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    def __reduce__(self) -> tuple[Any, ...]:
        build: Any = type(self)
        return partial(build, grid=self._grid, geometry=self._geometry, **self._options), ()


_owners: weakref.WeakSet[Exclusive] = weakref.WeakSet()
# A forked child has none of the C++ objects' threads, and their destructors would crash as they joined them. The
# child therefore leaks the objects.
os.register_at_fork(after_in_child=lambda: _core.leak([vars(owner).copy() for owner in _owners]))
