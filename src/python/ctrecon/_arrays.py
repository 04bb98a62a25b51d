"""Arrays of other libraries, as the C++ library borrows them. It checks again what it is handed."""

import sys
from typing import Any

import numpy as np

from ._errors import InputError

Shape = tuple[int, int, int]

# From DLPack: the device types of host memory, and the two special values of `stream` for CUDA.
_HOST_DEVICES = (1, 3)
_NO_ORDERING, _DEFAULT_STREAM = -1, 1


class Borrowed:
    """A NumPy array. The subclasses say what differs for other libraries."""

    # A GPU's index, and the stream on which the array's library works there just now.
    queue: tuple[int, int] | None = None

    def __init__(self, array: Any) -> None:
        self.array = array

    def kind(self) -> str:
        """As NumPy's dtype.kind."""
        return str(self.array.dtype.kind)

    def dense(self) -> Any:
        """The array itself if it is float32 and C-contiguous, and else a copy that is."""
        return np.require(self.array, np.float32, ["C", "A"])

    def empty(self, shape: Shape) -> Any:
        """A new array, in the same place and of the same library."""
        return np.empty(shape, np.float32)

    def export(self) -> object:
        """For work on the stream of `queue`."""
        return self.array

    def wait(self) -> None:
        """Until that stream is idle."""

    def export_when_ready(self) -> object:
        """For work on the default stream, which follows the work that is there already."""
        if self.queue and self.queue[1] != 0:
            self.wait()
        return self.export()

    def will_be_written(self) -> None:
        pass


class _Tensor(Borrowed):
    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array)
        self._torch = torch = sys.modules["torch"]
        if array.requires_grad and torch.is_grad_enabled():
            raise InputError(f"{name} requires a gradient, which would be lost; detach it, or use ctrecon.torch")
        if array.layout != torch.strided or not (array.is_cuda or array.is_cpu):
            raise InputError(f"{name} must be a dense tensor on the CPU or on a CUDA device; convert it first")
        if array.is_cuda:
            self._stream = torch.cuda.current_stream(array.device)
            self.queue = (array.device.index, self._stream.cuda_stream)

    def kind(self) -> str:
        return "f" if self.array.is_floating_point() else "c" if self.array.is_complex() else "i"

    def dense(self) -> Any:
        return self.array.float().contiguous().resolve_neg()

    def empty(self, shape: Shape) -> Any:
        return self._torch.empty(shape, dtype=self._torch.float32, device=self.array.device)

    def export(self) -> object:
        # Unlike __dlpack__, this takes a tensor on any device, and leaves the order of the streams to us.
        return self._torch.to_dlpack(self.array.detach())

    def wait(self) -> None:
        if self.queue:
            self._stream.synchronize()

    def will_be_written(self) -> None:
        if self.array.is_neg():  # DLPack has no place for that flag
            raise InputError("the output is a negated view of another tensor; give one with its own memory")
        # So that autograd notices if it has saved the old values.
        self._torch.autograd.graph.increment_version(self.array)


class _CupyArray(Borrowed):
    def __init__(self, array: Any) -> None:
        super().__init__(array)
        self._cupy = sys.modules["cupy"]
        with array.device:
            self._stream = self._cupy.cuda.get_current_stream()
        self.queue = (array.device.id, self._stream.ptr)

    def dense(self) -> Any:
        with self.array.device:
            return self._cupy.ascontiguousarray(self.array, dtype=np.float32)

    def empty(self, shape: Shape) -> Any:
        with self.array.device:
            return self._cupy.empty(shape, np.float32)

    def export(self) -> object:
        with self.array.device:
            return self.array.__dlpack__(stream=_NO_ORDERING)

    def wait(self) -> None:
        with self.array.device:
            self._stream.synchronize()


class _OtherGpuArray(Borrowed):
    """DLPack alone can neither convert nor allocate, nor tell when memory is reused. So calls wait."""

    def kind(self) -> str:
        return "f"  # the C++ library refuses it otherwise

    def dense(self) -> Any:
        return self.array

    def export(self) -> object:
        try:  # only this version can say that an array is read-only
            return self.array.__dlpack__(stream=_DEFAULT_STREAM, max_version=(1, 0))
        except TypeError:
            return self.array.__dlpack__(stream=_DEFAULT_STREAM)


def _is_instance(array: object, module: str, class_name: str) -> bool:
    """It imports nothing, as there can be no array of a library that is not imported."""
    return isinstance(array, getattr(sys.modules.get(module), class_name, ()))


def _borrow(array: Any, name: str) -> Borrowed | None:
    if isinstance(array, np.ndarray):
        if np.ma.isMaskedArray(array):
            raise InputError(f"{name} is a masked array, whose mask would be ignored; fill it first")
        return Borrowed(array)
    if _is_instance(array, "torch", "Tensor"):
        return _Tensor(array, name)
    if _is_instance(array, "cupy", "ndarray"):
        return _CupyArray(array)
    if hasattr(array, "__dlpack_device__"):
        is_on_host = array.__dlpack_device__()[0] in _HOST_DEVICES
        return Borrowed(np.from_dlpack(array)) if is_on_host else _OtherGpuArray(array)
    return None


def borrow_input(array: Any, name: str, *, is_scan: bool = False) -> Borrowed:
    """Converts the array if it must. Integers in a scan are most likely counts, and are refused."""
    borrowed = _borrow(array, name) or Borrowed(np.asarray(array))
    if borrowed.kind() not in "fiub":
        raise InputError(f"{name} must be an array of real numbers, not of {borrowed.array.dtype}")
    if is_scan and borrowed.kind() != "f":
        raise InputError(
            f"{name} holds integers, but must hold line integrals; for counts, give -log(counts / flat), "
            "or read them with open_scan"
        )
    borrowed.array = borrowed.dense()
    return borrowed


def borrow_output(array: Any, name: str) -> Borrowed:
    borrowed = _borrow(array, name)
    if borrowed is None:
        raise InputError(f"{name} is written in place, so it must be an array, not a {type(array).__name__}")
    borrowed.will_be_written()
    return borrowed
