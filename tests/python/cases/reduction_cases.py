"""Cases for reductions, scans, sorts, searches and products."""

import numpy as np
from case import Accuracy, Case, Draw

# A shape and the axes to reduce: inner, outer, both, short, and long enough to be split.
REDUCTIONS = [
    ((5, 67), (1,)),
    ((33, 19), (0,)),
    ((4, 5, 19), (0, 2)),
    ((4, 5, 19), (1,)),
    ((4, 5, 19), None),
    ((4, 5), ()),
    ((67, 3), (-1,)),
    ((67, 3), (0,)),
    ((0, 5), (1,)),
    *(((n,), (0,)) for n in (1, 7, 8, 9, 15, 16, 17, 63, 64, 65)),
]
LONG_REDUCTIONS = [((70_001,), None), ((3, 30_001), (1,)), ((30_001, 3), (0,)), ((300, 301), (0,))]
LINES = [((5, 67), 1), ((33, 19), 0), ((4, 5, 19), 1), ((0, 5), 1)]
LINES += [((n,), 0) for n in (1, 7, 8, 9, 15, 16, 17, 63, 64, 65)]
LONG_LINES = [((70_001,), 0), ((300, 301), -1), ((3001, 3), 0)]


def reductions(values=Draw.moderate, *rest, long=True):
    return lambda d: [
        [values(d, *shape), axes, bool(number % 2), *rest]
        for number, (shape, axes) in enumerate(REDUCTIONS + LONG_REDUCTIONS * long)
    ]


def lines(values, *choices, long=True):
    """Calls along one axis, which take the choices of further arguments in turn."""
    return lambda d: [
        [values(d, *shape), axis, *choices[number % len(choices)]]
        for number, (shape, axis) in enumerate(LINES + LONG_LINES * long)
    ]


def reducing(function, *names):
    return lambda x, axes, keepdims, *rest: function(
        x, axis=axes, keepdims=keepdims, **dict(zip(names, rest, strict=True))
    )


def position_of(function):
    def reference(x, axes, keepdims):
        axes = range(x.ndim) if axes is None else sorted(axis % x.ndim for axis in axes)
        kept = [n for axis, n in enumerate(x.shape) if axis not in axes]
        reduced = np.prod([x.shape[axis] for axis in axes], dtype=int)
        flat = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*kept, reduced)
        positions = function(flat, axis=-1)
        return np.expand_dims(positions, tuple(axes)) if keepdims else positions

    return reference


def sometimes_nan(calls):
    def with_nan(d):
        result = calls(d)
        for x, *_ in result[::2] if d.kind == "float" else []:
            x.flat[x.size // 2 :: 101] = np.nan
        return result

    return with_nan


def logsumexp(x, axis, keepdims):
    return np.log(np.sum(np.exp(x), axis=axis, keepdims=keepdims))


def running(function):
    return lambda x, axis, initial: function(x, axis=axis, include_initial=initial)


def diff(x, axis, order, prepend, append):
    ends = {"prepend": prepend, "append": append}
    return np.diff(x, order, axis, **{k: end for k, end in ends.items() if end is not None})


def argsort(x, axis, descending):
    if not descending:
        return np.argsort(x, axis, stable=True)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def sort(x, axis, descending):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def topk(x, k, axis, largest):
    indices = argsort(x, axis, largest).take(range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def searchsorted(ordered, values, right, sorter):
    side = "right" if right else "left"
    if ordered.ndim == 1:
        return np.searchsorted(ordered, values, side, sorter)
    return np.array([np.searchsorted(*pair, side) for pair in zip(ordered, values, strict=True)])


def searchsorted_calls(d):
    x, rows = d.tied(33), d(3, 17)
    return [
        [np.sort(x), np.append(x[:9], d(10)), False, None],
        [x, d(3, 17), True, np.argsort(x)],
        [np.sort(rows), rows, True, None],
    ]


def ties(d):
    return [[d.tied(5, 19)], [d.tied(67)], [d.tied(0)], [d.tied(3, 1, 700)]]


def unique(x, *fields):
    values, first, inverse, counts = np.unique(x, True, True, True, equal_nan=False)
    results = {"values": values, "first": first, "inverse": inverse, "counts": counts}
    return [results[field] for field in ("values", *fields)]


def pairs(*layouts):
    return lambda d: [[d(*a), d(*b), *rest] for a, b, *rest in layouts]


MATMULS = [
    ((13, 35), (35, 67)),
    ((2, 1, 5, 17), (3, 17, 17)),
    ((17, 17), (17, 17)),
    ((67,), (67,)),
    ((67,), (67, 35)),
    ((35, 67), (67,)),
    ((2, 0), (0, 3)),
    ((9, 1), (1, 33)),
    ((70, 33), (33, 3)),
    ((3, 2000), (2000, 5)),
    ((150, 530), (530, 135)),
    *(((n, n), (n, n)) for n in (1, 7, 16, 64, 65)),
]
EINSUMS = {
    "bij,bkj->bik": [(2, 5, 17), (2, 19, 17)],
    "ii->i": [(17, 17)],
    "...ij,jk": [(2, 5, 17), (17, 3)],
    "ij,jk,kl->li": [(3, 17), (17, 5), (5, 9)],
    "i,j->ij": [(5,), (19,)],
    "ijk->j": [(4, 5, 19)],
}


def summed(reference, calls, floats_integers=False):
    return Case(reference, calls, Accuracy.SCALED, floats_integers)


def ordered(reference, calls):
    """Through float64, which orders NaN as NumPy's bfloat16 does not, and rounds nothing."""
    return Case(reference, calls, Accuracy.SAME_VALUE)


CASES = {
    "sum": summed(reducing(np.sum), reductions(Draw.summands)),
    "prod": summed(reducing(np.prod), reductions(Draw.factors, long=False)),
    "mean": summed(reducing(np.mean), reductions(Draw.summands), floats_integers=True),
    "var": summed(reducing(np.var, "ddof"), reductions(Draw.moderate, 0), floats_integers=True),
    "std": summed(reducing(np.std, "ddof"), reductions(Draw.moderate, 0.5), floats_integers=True),
    "max": ordered(reducing(np.max), sometimes_nan(reductions())),
    "min": ordered(reducing(np.min), sometimes_nan(reductions())),
    "argmax": ordered(position_of(np.argmax), sometimes_nan(reductions(Draw.tied))),
    "argmin": ordered(position_of(np.argmin), sometimes_nan(reductions(Draw.tied))),
    "all": ordered(reducing(np.all), reductions(Draw.sparse_zeros)),
    "any": ordered(reducing(np.any), reductions(Draw.mostly_zeros)),
    "count_nonzero": ordered(reducing(np.count_nonzero), reductions(Draw.tied)),
    "logsumexp": summed(reducing(logsumexp), reductions(), floats_integers=True),
    "cumulative_sum": summed(running(np.cumulative_sum), lines(Draw.summands, [False], [True])),
    "cumulative_prod": summed(
        running(np.cumulative_prod), lines(Draw.factors, [False], [True], long=False)
    ),
    "cumulative_max": ordered(np.maximum.accumulate, sometimes_nan(lines(Draw.moderate, []))),
    "cumulative_min": ordered(np.minimum.accumulate, sometimes_nan(lines(Draw.moderate, []))),
    "diff": summed(
        diff, lambda d: [[d(5, 67), 1, 1, None, None], [d(5, 19), 0, 2, d(1, 19), d(2, 19)]]
    ),
    "sort": ordered(sort, lines(Draw.edgy, [False], [True])),
    "argsort": ordered(argsort, lines(Draw.edgy, [False], [True])),
    "topk": ordered(
        topk, lambda d: [[d.edgy(5, 67), 4, 1, True], [d(33, 5), 33, 0, False], [d(9), 0, 0, True]]
    ),
    "searchsorted": ordered(searchsorted, searchsorted_calls),
    "isin": ordered(
        lambda x, candidates, invert: np.isin(x, candidates, invert=invert),
        lambda d: [[x := d(5, 19), x[0, :3], False], [x, x[1:], True], [x, d(0), False]],
    ),
    "nonzero": ordered(lambda x: np.array(np.nonzero(x)), ties),
    "unique_values": ordered(unique, ties),
    "unique_counts": ordered(lambda x: unique(x, "counts"), ties),
    "unique_inverse": ordered(lambda x: unique(x, "inverse"), ties),
    "unique_all": ordered(lambda x: unique(x, "first", "inverse", "counts"), sometimes_nan(ties)),
    "matmul": summed(np.matmul, pairs(*MATMULS)),
    "vecdot": summed(
        lambda a, b, axis: np.vecdot(a, b, axis=axis),
        pairs(((5, 67), (67,), -1), ((17, 19), (17, 1), -2)),
    ),
    "tensordot": summed(
        lambda a, b, *axes: np.tensordot(a, b, axes),
        pairs(((3, 5, 17), (17, 19, 3), (0, 2), (2, 0)), ((5,), (3, 17), (), ())),
    ),
    "einsum": summed(
        lambda equation, operands: np.einsum(equation, *operands),
        lambda d: [[equation, [d(*s) for s in shapes]] for equation, shapes in EINSUMS.items()],
    ),
    "linear": summed(
        lambda x, weight, bias: x @ weight.T if bias is None else x @ weight.T + bias,
        lambda d: [[d(2, 7, 35), d(67, 35), d(67)], [d(35), d(19, 35), None]],
    ),
}
