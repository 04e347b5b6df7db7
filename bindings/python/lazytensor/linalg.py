"""The Array API's linear algebra. Each function takes a batch of matrices on the last two axes.

Decompositions and solvers run on LAPACK. They compute their arguments and wait, and count as
`fallback::linalg_<name>`. A singular matrix is a ValueError where NumPy raises LinAlgError.
"""

from __future__ import annotations

import functools
import importlib.util
import math
import os
from typing import Literal, NamedTuple

from ._arguments import Integers, choice, enum, integer, integers, real_number, string
from ._convert import handle_of, operand
from ._dtype import DType, dtype_code
from ._library import Handle, c, check, read_text
from ._products import matmul, tensordot, vecdot
from ._record import record_several
from ._tensor import Operand, Tensor, wrap
from ._views import diagonal as _diagonal
from ._views import matrix_transpose

__all__ = [  # noqa: RUF022 (grouped by subject)
    "matmul", "tensordot", "vecdot", "outer", "cross", "matrix_power", "matrix_transpose",
    "diagonal", "trace", "vector_norm", "matrix_norm",
    "solve", "inv", "pinv", "det", "slogdet", "matrix_rank",
    "cholesky", "qr", "eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals",
]  # fmt: skip

_NORM_KINDS = {
    "fro": "frobenius",
    "nuc": "nuclear",
    2: "max_singular",
    -2: "min_singular",
    1: "max_column",
    -1: "min_column",
    math.inf: "max_row",
    -math.inf: "min_row",
}


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


@functools.cache
def _use_installed_lapack() -> None:
    """Names the OpenBLAS that pip installs with this package, unless LT_LAPACK names another."""
    spec = importlib.util.find_spec("scipy_openblas32")
    if spec and spec.origin and not read_text(c.lt_setting_get, b"LT_LAPACK"):
        path = os.path.join(os.path.dirname(spec.origin), "lib", "libscipy_openblas.so")
        check(c.lt_setting_set(b"LT_LAPACK", string(path)))


def _matrix(x: Operand) -> Handle:
    """The argument of an op that may need LAPACK."""
    _use_installed_lapack()
    return handle_of(x)


def outer(x1: Operand, x2: Operand, /) -> Tensor:
    """The matrix of the products of the elements of two vectors."""
    column, row = wrap(handle_of(x1)), wrap(handle_of(x2))
    if column.ndim != 1 or row.ndim != 1:
        raise ValueError(f"outer: {column.shape} and {row.shape} should both be vectors")
    return column[:, None] * row


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    """The cross product along an axis of extent 3."""
    return wrap(c.lt_linalg_cross(handle_of(x1), handle_of(x2), integer(axis)))


def matrix_power(x: Operand, n: int, /) -> Tensor:
    """`x` multiplied by itself. A negative power is that of the inverse."""
    return wrap(c.lt_linalg_matrix_power(_matrix(x), integer(n)))


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """A view of a diagonal."""
    return _diagonal(x, offset=offset)


def trace(x: Operand, /, *, offset: int = 0, dtype: DType | None = None) -> Tensor:
    """The sum of a diagonal, in the same dtype as sum."""
    return wrap(c.lt_linalg_trace(handle_of(x), integer(offset), dtype_code(dtype)))


def vector_norm(
    x: Operand, /, *, axis: Integers | None = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """sum(abs(x) ** ord) ** (1 / ord). Infinities give extremes, and 0 counts what is not zero."""
    return wrap(c.lt_linalg_vector_norm(handle_of(x), real_number(ord), *integers(axis), keepdims))


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    """The norm "fro" or "nuc", or that of order 1, 2 or inf, or with a minus its least form."""
    if ord not in _NORM_KINDS:
        raise ValueError(f"ord must be one of {', '.join(map(repr, _NORM_KINDS))}, not {ord!r}")
    kind = enum("ord", _NORM_KINDS[ord], "lt_norm_kind")
    return wrap(c.lt_linalg_matrix_norm(_matrix(x), kind, keepdims))


def solve(x1: Operand, x2: Operand, /) -> Tensor:
    """The x of x1 @ x = x2, where x2 is one vector or else matrices."""
    return wrap(c.lt_linalg_solve(_matrix(x1), handle_of(x2)))


def inv(x: Operand, /) -> Tensor:
    """The inverse."""
    return wrap(c.lt_linalg_inv(_matrix(x)))


def pinv(x: Operand, /, *, rtol: Operand | None = None) -> Tensor:
    """The pseudo-inverse, without the singular values up to `rtol` times the largest."""
    return wrap(c.lt_linalg_pinv(_matrix(x), None if rtol is None else operand(rtol)))


def matrix_rank(x: Operand, /, *, rtol: Operand | None = None) -> Tensor:
    """How many singular values are above `rtol` times the largest."""
    return wrap(c.lt_linalg_matrix_rank(_matrix(x), None if rtol is None else operand(rtol)))


def det(x: Operand, /) -> Tensor:
    """The determinant."""
    return wrap(c.lt_linalg_det(_matrix(x)))


def slogdet(x: Operand, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*record_several("lt_linalg_slogdet", 2, _matrix(x)))


def cholesky(x: Operand, /, *, upper: bool = False) -> Tensor:
    """The lower L of x = L @ conj(L).mT, or its adjoint."""
    return wrap(c.lt_linalg_cholesky(_matrix(x), upper))


def qr(x: Operand, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """x = Q @ R, with orthonormal columns in Q and an upper triangle in R."""
    is_complete = choice("mode", mode, ("reduced", "complete"))
    return QRResult(*record_several("lt_linalg_qr", 2, _matrix(x), is_complete))


def eigh(x: Operand, /) -> EigResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns."""
    return EigResult(*record_several("lt_linalg_eigh", 2, _matrix(x)))


def eigvalsh(x: Operand, /) -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix."""
    return wrap(c.lt_linalg_eigvalsh(_matrix(x)))


def eig(x: Operand, /) -> EigResult:
    """The eigenvalues and unit eigenvectors of a square matrix, as complex numbers."""
    return EigResult(*record_several("lt_linalg_eig", 2, _matrix(x)))


def eigvals(x: Operand, /) -> Tensor:
    """The eigenvalues of a square matrix, as complex numbers."""
    return wrap(c.lt_linalg_eigvals(_matrix(x)))


def svd(x: Operand, /, *, full_matrices: bool = True) -> SVDResult:
    """x = U @ diag(S) @ Vh, with S descending."""
    return SVDResult(*record_several("lt_linalg_svd", 3, _matrix(x), full_matrices))


def svdvals(x: Operand, /) -> Tensor:
    """The singular values, descending."""
    return wrap(c.lt_linalg_svdvals(_matrix(x)))
