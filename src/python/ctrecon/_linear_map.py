"""The algebra that all operators share, with NumPy's arrays and with PyTorch's tensors."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError


class LinearMap:
    """The base of the operators. A subclass gives `domain_shape`, `range_shape`, `forward` and `adjoint`.

    `shape`, `dtype`, `matvec` and `rmatvec` treat the operator as a matrix that acts on flattened arrays. They are
    what `scipy.sparse.linalg.aslinearoperator` and SciPy's solvers need."""

    dtype = np.dtype(np.float32)

    @property
    def domain_shape(self) -> tuple[int, ...]:
        """The shape of one input, without any batch dimensions."""
        raise NotImplementedError

    @property
    def range_shape(self) -> tuple[int, ...]:
        """The shape of one result, without any batch dimensions."""
        raise NotImplementedError

    # The subclasses name the arguments of these two methods, each in its own way.
    forward: Any
    adjoint: Any

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns of the operator's matrix."""
        return math.prod(self.range_shape), math.prod(self.domain_shape)

    @property
    def T(self) -> "LinearMap":
        """The transpose, whose `forward` is this operator's `adjoint`."""
        return Transposed(self)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.forward(*arguments, **options)

    def __matmul__(self, other: Any) -> Any:
        """Applies the operator to an array or to a flat vector, or joins it to an operator that runs first."""
        if isinstance(other, LinearMap):
            return _Product(self, other)
        return self.matvec(other) if len(getattr(other, "shape", ())) == 1 else self(other)

    def matvec(self, vector: Any) -> Any:
        """Applies the operator to a flattened input, and returns the flattened result."""
        if math.prod(vector.shape) != self.shape[1]:
            raise InputError(
                f"the vector has the shape {tuple(vector.shape)}, but must have {self.shape[1]} values"
            )
        # SciPy passes vectors of integers too, which are no detector counts.
        values = np.asarray(vector) * np.float32(1) if isinstance(vector, np.ndarray) else vector
        return self(values.reshape(self.domain_shape)).reshape(-1)

    def rmatvec(self, vector: Any) -> Any:
        """Works like `matvec`, for the transpose."""
        return self.T.matvec(vector)

    def norm(self, *, tolerance: float = 1e-4, iterations: int = 100) -> float:
        """Estimates the largest singular value, by the Lanczos iteration on A.T @ A.

        The estimate grows toward the true value. The iteration ends once the estimate grows by less than
        `tolerance` times itself. Each iteration applies the operator and its adjoint once."""
        if iterations < 1:
            raise InputError(f"iterations is {iterations}, but must be 1 or more")
        # Positive noise is close to a projector's largest singular vector, and has a part along every other vector.
        vector = self._array_from(np.random.default_rng(0).random(self.domain_shape, np.float32))
        vector = vector / _length(vector)
        previous, diagonal, beside, estimate = 0 * vector, [], [0.0], 0.0
        for _ in range(iterations):
            image = self(vector)
            diagonal.append(_length(image) ** 2)
            tridiagonal = np.diag(diagonal) + np.diag(beside[1:], -1)
            earlier, estimate = estimate, math.sqrt(np.linalg.eigvalsh(tridiagonal)[-1])
            if estimate - earlier <= tolerance * estimate:
                break
            rest = self.adjoint(image) - diagonal[-1] * vector - beside[-1] * previous
            beside.append(_length(rest))
            if beside[-1] == 0:
                break
            previous, vector = vector, rest / beside[-1]
        return estimate

    def _array_from(self, values: NDArray[np.float32]) -> Any:
        """Returns the values as an array that this operator takes."""
        return values


def _length(array: Any) -> float:
    # Dividing by the peak keeps the squares within the range of float32, whatever the unit of length is.
    peak = float(abs(array).max())
    return peak * math.sqrt(float(((array / peak) ** 2).sum())) if peak else 0.0


class Transposed(LinearMap):
    """The transpose of an operator. It shares that operator's buffers."""

    def __init__(self, original: LinearMap) -> None:
        self._original = original

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self._original.range_shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self._original.domain_shape

    @property
    def T(self) -> LinearMap:
        return self._original

    def forward(self, *arguments: Any, **options: Any) -> Any:
        return self._original.adjoint(*arguments, **options)

    def adjoint(self, *arguments: Any, **options: Any) -> Any:
        return self._original(*arguments, **options)

    def _array_from(self, values: NDArray[np.float32]) -> Any:
        return self._original._array_from(values)


class _Product(LinearMap):
    """The operator that applies `first` and then `second`."""

    def __init__(self, second: LinearMap, first: LinearMap) -> None:
        if second.domain_shape != first.range_shape:
            raise InputError(
                f"the operator on the right gives the shape {first.range_shape}, but the one on the left takes "
                f"{second.domain_shape}; check their order, and which is transposed"
            )
        self._first, self._second = first, second

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self._first.domain_shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self._second.range_shape

    def forward(self, given: Any) -> Any:
        return self._second(self._first(given))

    def adjoint(self, given: Any) -> Any:
        return self._first.adjoint(self._second.adjoint(given))

    def _array_from(self, values: NDArray[np.float32]) -> Any:
        return self._first._array_from(values)
