"""Adapts arrays of NumPy, PyTorch, CuPy and DLPack for the C++ library, which checks each array again."""

import sys
from typing import Any

import numpy as np

from ._errors import InputError

Shape = tuple[int, ...]

# DLPack defines these values: the device types of host memory, and two special CUDA values of `stream`.
_HOST_DEVICES = (1, 3)
_NO_ORDERING, _DEFAULT_STREAM = -1, 1


class Borrowed:
    """A caller's NumPy array. The subclasses override what differs for other libraries."""

    # For an array on a GPU: the GPU's index, and the current stream of the array's library on that GPU.
    queue: tuple[int, int] | None = None

    def __init__(self, array: Any) -> None:
        self.array = array

    def kind(self) -> str:
        """Returns the kind of number, as a letter of NumPy's dtype.kind."""
        return str(self.array.dtype.kind)

    def dense(self) -> Any:
        """Returns the array itself if it is float32 and C-contiguous, and otherwise a converted copy."""
        return np.require(self.array, np.float32, ["C", "A"])

    def empty(self, shape: Shape) -> Any:
        """Returns an uninitialized array of this array's library, on its device."""
        return np.empty(shape, np.float32)

    def export(self) -> object:
        """Returns the object to pass to C++, for work on the stream in `queue`."""
        return self.array

    def wait(self) -> None:
        """Waits until the stream in `queue` is idle."""

    def export_when_ready(self) -> object:
        """Like `export`, for work on the default stream. If the array's stream is another one, it waits for it
        first."""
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
        # Unlike __dlpack__, to_dlpack takes a tensor on any device, and leaves the ordering of streams to the
        # caller.
        return self._torch.to_dlpack(self.array.detach())

    def wait(self) -> None:
        if self.queue:
            self._stream.synchronize()

    def will_be_written(self) -> None:
        if self.array.is_neg():  # DLPack cannot express PyTorch's negation flag
            raise InputError("the output is a negated view of another tensor; give one with its own memory")
        # A new version number lets autograd notice if it has saved the old values.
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
    """A GPU array that is known only through DLPack.

    DLPack can neither convert nor allocate an array, and does not tell when its memory is reused. A call on such an
    array therefore waits for its result."""

    def kind(self) -> str:
        return "f"  # the C++ library checks the real type

    def dense(self) -> Any:
        return self.array

    def export(self) -> object:
        try:  # only DLPack 1.0 and later can mark an array as read-only
            return self.array.__dlpack__(stream=_DEFAULT_STREAM, max_version=(1, 0))
        except TypeError:
            return self.array.__dlpack__(stream=_DEFAULT_STREAM)


def _is_instance(array: object, module: str, class_name: str) -> bool:
    """Tests an array's class without importing its library. If the library is not imported, no such array
    exists."""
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
    """Borrows an input, converted to dense float32 if needed. Integers in a scan are refused as probable counts."""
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
