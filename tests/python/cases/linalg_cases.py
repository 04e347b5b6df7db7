"""Cases for linear algebra and Fourier transforms, against NumPy."""

import numpy as np
from case import Accuracy, Case, is_inexact, widened

SQUARES = [(2, 5, 5), (7, 7), (1, 1), (0, 0), (0, 3, 3), (2, 1, 3, 3)]
OBLONGS = [(2, 7, 4), (3, 6), (5, 5), (1, 1), (0, 3), (0, 4, 2)]
ORDERS = {"frobenius": "fro", "nuclear": "nuc", "max_singular": 2, "min_singular": -2}
ORDERS |= {"max_column": 1, "min_column": -1, "max_row": np.inf, "min_row": -np.inf}
# Every radix, first and later; lengths that are no whole vectors; and primes, by convolution.
LENGTHS = [60, 131, 1, 2, 4, 7, 11, 24, 26, 28, 30, 32, 169, 262, 512, 1000, 1134, 4096]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def separated(d, *shape):
    """Matrices whose singular values, and eigenvalues, are near 1, 1.25, 1.5 and so on."""
    diagonal = np.eye(*shape[-2:]) * (1 + np.arange(shape[-1]) / 4)
    return d.cast(diagonal + widened(d(*shape), True) / 16)


def hermitian(d, *shape):
    x = widened(separated(d, *shape), True)
    return d.cast((x + adjoint(x)) / 2)


def shuffled(d, *shape):
    """Such that solving it has to pivot."""
    return separated(d, *shape)[..., ::-1, :].copy()


def on(matrices, shapes, *choices):
    return lambda d: [[matrices(d, *shape), *rest] for shape in shapes for rest in choices or [[]]]


def phases(vectors):
    """Of the largest element of each column."""
    if not vectors.size:
        return np.ones((*vectors.shape[:-2], 1, vectors.shape[-1]), vectors.dtype)
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2)
    return largest / np.abs(largest)


def settled_eigenpairs(values, vectors=None):
    order = np.argsort(widened(values, False).real + np.imag(widened(values, False)) / 3, -1)
    values = np.take_along_axis(values, order, -1)
    if vectors is None:
        return [values]
    vectors = np.take_along_axis(vectors, order[..., None, :], -1)
    return values, vectors / phases(vectors)


def settled_svd(u, s, vh):
    """The vectors past the singular values are arbitrary, but for being orthonormal."""
    k, u, vh = s.shape[-1], u.copy(), vh.copy()
    for basis in (u, vh.swapaxes(-1, -2)):
        wide = widened(basis, False)
        basis[..., k:] = (
            np.eye(*basis.shape[-2:])[:, : basis.shape[-1]] @ (adjoint(wide) @ wide)[..., k:]
        )
    turn = phases(u[..., :k])
    u[..., :k] /= turn
    vh[..., :k, :] *= turn.swapaxes(-1, -2)
    return u, s, vh


def solved(reference, calls, settle=lambda *results: results):
    def settled(*arguments):
        results = reference(*arguments)
        return settle(*results if isinstance(results, tuple) else [results])

    return Case(settled, calls, Accuracy.SOLVED, settle=settle)


def solve_calls(d):
    shapes = [((2, 5, 5), (5, 3)), ((7, 7), (7,)), ((3, 3), (2, 3, 1)), ((3, 3), (3, 0))]
    return [[shuffled(d, *a), d(*b)] for a, b in shapes]


def pseudo_calls(d):
    return [*on(separated, OBLONGS[:4], [None])(d), [separated(d, 2, 5, 4), 0.65]]


def power_calls(d):
    if not is_inexact(d.dtype):
        return [[d(2, 3, 3), power] for power in (3, 0, 1)]
    return on(separated, SQUARES[:2], [5], [-2], [0], [1])(d)


def vector_norm_calls(d):
    choices = [(2, (1,)), (3, None), (1, (0,)), (np.inf, (1,)), (-np.inf, (0,)), (0, (1,))]
    choices += [(-1, (0, 1)), (0.5, ())]
    return [[d(5, 19), order, axes, bool(i % 2)] for i, (order, axes) in enumerate(choices)]


def vector_norm(x, order, axes, keepdims):
    if axes == ():
        return np.abs(x)
    return np.linalg.vector_norm(x, ord=order, axis=axes, keepdims=keepdims)


def transform(name):
    def reference(x, sizes, axes, norm):
        return getattr(np.fft, name)(x, sizes, axes, norm)

    def calls(d):
        several = [
            [d(4, 6, 5), None, None, "ortho"],
            [d(4, 6, 5), (9, 4), (2, 0), "forward"],
            [d(40, 3), (45,), (0,), "backward"],
            [d(0, 4), None, (1,), "backward"],
        ]
        lengths = [[d(3, n), (n,), (-1,), "backward"] for n in LENGTHS]
        return [lengths[0], *several[1:3], several[0], several[3], *lengths[1:]]

    return Case(reference, calls, Accuracy.SCALED, floats_integers=True)


def as_complex(function):
    return lambda x: function(x.astype(complex))


CASES = {
    "linalg_cross": Case(
        lambda a, b, axis: np.linalg.cross(a, b, axis=axis),
        lambda d: [[d(5, 3), d(3), -1], [d(2, 3, 7), d(3, 1), -2]],
        Accuracy.SCALED,
    ),
    "linalg_trace": Case(
        lambda x, offset: np.linalg.trace(x, offset=offset),
        lambda d: [[d(2, 5, 7), offset] for offset in (0, 2, -1, 9)],
        Accuracy.SCALED,
    ),
    "linalg_matrix_power": solved(np.linalg.matrix_power, power_calls),
    "linalg_vector_norm": Case(vector_norm, vector_norm_calls, Accuracy.SCALED),
    "linalg_matrix_norm": solved(
        lambda x, kind, keepdims: np.linalg.matrix_norm(x, ord=ORDERS[kind], keepdims=keepdims),
        lambda d: [[d(2, 7, 4), kind, bool(i % 2)] for i, kind in enumerate(ORDERS)],
    ),
    "linalg_solve": solved(np.linalg.solve, solve_calls),
    "linalg_inv": solved(np.linalg.inv, on(shuffled, SQUARES)),
    "linalg_det": solved(np.linalg.det, on(shuffled, SQUARES)),
    "linalg_slogdet": solved(np.linalg.slogdet, on(shuffled, SQUARES)),
    "linalg_cholesky": solved(
        lambda x, upper: np.linalg.cholesky(x, upper=upper), on(hermitian, SQUARES, [False], [True])
    ),
    "linalg_qr": solved(
        lambda x, complete: np.linalg.qr(x, "complete" if complete else "reduced"),
        on(separated, OBLONGS, [False], [True]),
    ),
    "linalg_eigh": solved(np.linalg.eigh, on(hermitian, SQUARES), settled_eigenpairs),
    "linalg_eigvalsh": solved(np.linalg.eigvalsh, on(hermitian, SQUARES)),
    "linalg_eig": solved(as_complex(np.linalg.eig), on(separated, SQUARES), settled_eigenpairs),
    "linalg_eigvals": solved(
        as_complex(np.linalg.eigvals), on(separated, SQUARES), settled_eigenpairs
    ),
    "linalg_svd": solved(np.linalg.svd, on(separated, OBLONGS, [False], [True]), settled_svd),
    "linalg_svdvals": solved(np.linalg.svdvals, on(separated, OBLONGS)),
    "linalg_pinv": solved(lambda x, rtol: np.linalg.pinv(x, rtol=rtol), pseudo_calls),
    "linalg_matrix_rank": solved(lambda x, rtol: np.linalg.matrix_rank(x, rtol=rtol), pseudo_calls),
    **{name: transform(name) for name in ("fftn", "ifftn", "rfftn", "irfftn")},
}
