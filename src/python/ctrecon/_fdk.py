import math
from collections.abc import Callable
from typing import Any, Unpack

from . import _core
from ._arrays import Borrowed, borrow_input, borrow_output
from ._geometry import Geometry
from ._grid import Grid
from ._layout import Layout
from ._operator import Operator
from ._options import FdkOptions


class Fdk(Operator):
    """FDK reconstruction (Feldkamp, Davis and Kress 1984) of arrays. Build it once and call it often.

    It takes the options of `fdk`. With `extend_rows=False` and without `hounsfield` it is linear, and then also has
    `adjoint`, `T` and `norm`.

    An array may have batch dimensions before its own. A call waits until its result is complete. It returns `out`,
    or a new array of the input's library on the input's device."""

    def __init__(self, geometry: Geometry, grid: Grid, **options: Unpack[FdkOptions]) -> None:
        super().__init__(grid, geometry, options)  # the stored options keep on_progress alive
        self._core = _core.make_fdk(geometry, grid, options)

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self.geometry.shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self.grid.shape

    def forward(self, line_integrals: Any, out: Any = None) -> Any:
        """Reconstructs the volume in 1/mm or in Hounsfield units."""
        source = borrow_input(line_integrals, "line_integrals", is_scan=True)
        return self._apply(self._core.run, source, Layout.of_scan(self.geometry), out, Layout.of_volume(self.grid))

    def adjoint(self, volume: Any, out: Any = None) -> Any:
        """Applies the transpose of the reconstruction. This is not a projection: its rows are ramp filtered."""
        source = borrow_input(volume, "volume")
        return self._apply(
            self._core.adjoint, source, Layout.of_volume(self.grid), out, Layout.of_scan(self.geometry)
        )

    def _apply(
        self,
        operation: Callable[[object, object, int], None],
        source: Borrowed,
        given: Layout,
        out: Any,
        made: Layout,
    ) -> Any:
        batch = given.batch_of(source)
        out = source.empty((*batch, *made.shape)) if out is None else out
        target = borrow_output(out, "out")
        if 0 not in batch:
            with self._exclusive_call():
                arrays = given.wrap(source.export_when_ready(), batch), made.wrap(target.export_when_ready(), batch)
                operation(*arrays, math.prod(batch))
        return out
