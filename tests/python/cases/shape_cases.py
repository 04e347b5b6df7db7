"""Cases for the ops that create, view, rearrange and index."""

import numpy as np
from c_ops import DTYPES, INT64_MAX, INT64_MIN
from case import Accuracy, Case, Unspecified, is_inexact
from numpy import s_
from numpy.lib.stride_tricks import as_strided, sliding_window_view

SHAPES = [(3, 67), (17,), (), (0, 4), (1,), (70_001,)]
PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def on(shape, *choices):
    """Calls on one tensor of this shape, with each choice of the other arguments."""
    return lambda d: [[d.edgy(*shape), *rest] for rest in choices]


def on_cube(*choices):
    return on((4, 5, 19), *choices)


def shapes(d):
    return [[shape, d.dtype] for shape in SHAPES]


def likes(d):
    return [[d(3, 17), None], [np.ones(33, np.int8), d.dtype]]


def linspace(start, stop, count, endpoint, dtype):
    values = np.linspace(start * 1.0, stop * 1.0, count, endpoint=endpoint)
    return values if is_inexact(dtype) else values.astype(dtype)


def linspace_calls(d):
    choices = [(8, 5, True), (8, 4, False), (66, 67, True), (3, 1, True), (3, 0, True)]
    return [[d.cast(0), d.cast(stop), *rest, d.dtype] for stop, *rest in choices]


def converted(x, dtype):
    x = x if dtype.kind in "cb" else x.real
    # Through float32, which holds every such value: NumPy cannot convert some pairs directly.
    return (x.astype(np.float32) if x.dtype.name == "bfloat16" else x).astype(dtype)


def astype_calls(d):
    """To every dtype. Floats stay in range, as their conversion is unspecified beyond it."""

    def values(target):
        if d.kind in ("float", "complex") and target.kind in "iu":
            return d.cast(abs(d(67)) * 20 if target.kind == "u" else d(67) * 20)
        return d.edgy(67)

    return [[values(target), target] for target in DTYPES]


def bitcast_calls(d):
    targets = [t for t in DTYPES if t.itemsize == d.dtype.itemsize and t.kind not in "bc"]
    return [[d.edgy(3, 67), target] for target in targets if target != d.dtype]


def pad(x, widths, mode, value):
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + list(np.reshape(widths, (-1, 2)))
    options = {"constant_values": value} if value is not None else {}
    padded = np.pad(x, np.maximum(pairs, 0), PAD_MODES[mode], **options)
    return padded[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in pairs)]


def pad_calls(d):
    filled = [[d(3, 5, 19), (1, 2, 3, 0), "constant", d()]]
    others = [[d(3, 5, 19), (2, 1, 4, 17), mode, None] for mode in reversed(PAD_MODES)]
    return [*filled, *others, [d(5, 19), (-1, 2, 3, -4), "constant", None]]


def subscripts(d):
    return [
        s_[1:, d.indices(5, 7), ::-2],
        s_[..., None, 2, 1:18],
        s_[d.indices(4, 3, 1), :, d.indices(19, 6)],
        (d.mask(4, 5),),
        s_[:, d.mask(5), 3],
        s_[1, :, d.indices(19, 33).astype(np.int32)],
        s_[3:1, :],
        s_[-1, -2, -3],
    ]


def assignments(d):
    return [[x := d(4, 5, 19), index, d(*x[index].shape)] for index in subscripts(d)]


def put(x, index, values, accumulate=False):
    return combined(x, index, values, np.add if accumulate else None)


def combined(x, index, values, ufunc):
    x = x.copy()
    if ufunc:
        ufunc.at(x, index, values)
    else:
        x[index] = values
    return x


def along(indices, axis):
    index = list(np.indices(indices.shape))
    index[axis] = indices
    return tuple(index)


def scatter(x, indices, values, axis, combine=None):
    return combined(x, along(indices, axis), values, combine and getattr(np, combine))


def dynamic_update(x, values, start, axis):
    result = x.copy()
    np.moveaxis(result, axis, 0)[start : start + values.shape[axis]] = np.moveaxis(values, axis, 0)
    return result


def scatters(*combines):
    def calls(d):
        layouts = [((5, 19), (9, 19), 0), ((5, 19), (4, 33), 1), ((67,), (200,), 0)]
        return [
            [d(*shape), d.indices(shape[axis], *size, negative=False), d(*size), axis, *combine]
            for shape, size, axis in layouts
            for combine in [[name] for name in combines] or [[]]
        ]

    return calls


def gathers(*layouts):
    return lambda d: [
        [d.edgy(*shape), d.indices(shape[axis or 0], *size), axis] for shape, size, axis in layouts
    ]


def joins(*axes):
    return lambda d: [[[d.edgy(3, 17) for _ in range(3)], axis] for axis in axes]


def take_slice(x, axis, start, stop, step):
    return x[(s_[:],) * (axis % x.ndim) + (s_[start:stop:step],)]


def strided_view(x, shape, strides, offset):
    return as_strided(x.ravel()[offset:], shape, [stride * x.itemsize for stride in strides])


CASES = {
    "empty": Case(Unspecified, shapes),
    "zeros": Case(np.zeros, shapes),
    "ones": Case(np.ones, shapes),
    "full": Case(np.full, lambda d: [[(3, 67), d(), None], [(17,), 1, d.dtype]]),
    "empty_like": Case(lambda x, dtype: Unspecified(x.shape, dtype or x.dtype), likes),
    "zeros_like": Case(np.zeros_like, likes),
    "ones_like": Case(np.ones_like, likes),
    "full_like": Case(np.full_like, lambda d: [[d(3, 17), 1, None], [d.mask(33), d(), d.dtype]]),
    "arange": Case(
        lambda *bounds: np.arange(*bounds[:3]).astype(bounds[3]),
        lambda d: [[*bounds, d.dtype] for bounds in [(0, 67, 1), (100, 3, -3), (5, 5, 1)]],
    ),
    "arange_f64": Case(
        lambda *bounds: np.arange(*bounds[:3]).astype(bounds[3]),
        lambda d: [[*bounds, d.dtype] for bounds in [(1.0, 66.5, 2.0), (9.0, 0.5, -1.0)]],
    ),
    "linspace": Case(linspace, linspace_calls, Accuracy.SCALED),
    "eye": Case(np.eye, lambda d: [[5, 19, 2, d.dtype], [17, 17, 0, d.dtype], [9, 4, -3, d.dtype]]),
    "tril": Case(np.tril, on_cube([0], [3], [-2], [40])),
    "triu": Case(np.triu, on_cube([0], [3], [-2], [40])),
    "meshgrid": Case(
        lambda vectors, xy: np.meshgrid(*vectors, indexing="xy" if xy else "ij"),
        lambda d: [[[d(3), d(17)], True], [[d(3), d(17), d(2)], False]],
    ),
    "copy": Case(np.copy, lambda d: [[d.edgy(*shape)] for shape in SHAPES]),
    "stop_gradient": Case(np.copy, on((3, 67), [])),
    "astype": Case(converted, astype_calls, runs_all_calls=True),
    "bitcast": Case(lambda x, dtype: x.view(dtype), bitcast_calls),
    "assign": Case(
        lambda x, values: put(x, ..., values),
        lambda d: [[d(3, 67), d.edgy(3, 67)], [d(3, 67), d(67)], [d(17), d.mask(17)], [d(9), 1]],
    ),
    "reshape": Case(np.reshape, on_cube([(20, 19)], [(19, -1, 2)], [(-1,)])),
    "view": Case(np.reshape, on_cube([(2, 2, 5, 19)], [(4, 1, -1, 19)])),
    "permute_dims": Case(np.permute_dims, on_cube([(2, 0, 1)], [(1, 0, 2)], [(0, -1, 1)])),
    "swapaxes": Case(np.swapaxes, on_cube([0, 2], [1, -3], [1, 1])),
    "matrix_transpose": Case(
        np.matrix_transpose, lambda d: [[d(2, 33, 67)], [d(16, 16)], [d(300, 500)], [d(3, 1000)]]
    ),
    "moveaxis": Case(np.moveaxis, on_cube([(0,), (-1,)], [(0, 1), (2, 0)])),
    "broadcast_to": Case(np.broadcast_to, on((5, 1), [(3, 5, 17)], [(5, 1)], [(5, 0)])),
    "broadcast_arrays": Case(
        lambda arrays: np.broadcast_arrays(*arrays), lambda d: [[[d(5, 1), d(17), d()]]]
    ),
    "expand_dims": Case(np.expand_dims, on((3, 17), [(0,)], [(1, -1)])),
    "squeeze": Case(np.squeeze, on((1, 3, 1, 17), [(0,)], [None], [(0, -2)])),
    "flip": Case(np.flip, on_cube([(-1,)], [(0, 1)], [None])),
    "slice": Case(
        take_slice,
        on_cube([2, 1, 18, 1], [-1, INT64_MAX, INT64_MIN, -3], [0, -3, 99, 2], [1, 4, 2, 1]),
    ),
    "select": Case(lambda x, axis, index: x.take(index, axis), on_cube([1, 3], [-1, -2])),
    "unstack": Case(lambda x, axis: np.unstack(x, axis=axis), on_cube([0], [1], [-1])),
    "diagonal": Case(np.diagonal, on_cube([0, 1, 2], [-1, 0, 1], [3, 0, -1], [1, 2, 1])),
    "unfold": Case(
        lambda x, axis, size, step: take_slice(
            sliding_window_view(x, size, axis), axis, None, None, step
        ),
        on_cube([2, 3, 2], [1, 5, 1], [0, 2, 1]),
    ),
    "as_strided": Case(
        strided_view, on_cube([(6, 17), (3, 2), 5], [(3, 4), (0, 1), 0]), needs_layout=True
    ),
    "concat": Case(
        lambda arrays, axis: np.concat(arrays, axis=axis),
        lambda d: [
            [[d(3, 17), d(3, 1), d(3, 0), d(3, 40)], 1],
            [[d(3, 2), d(3, 0)], 1],
            [[d.edgy(19, 1), d.edgy(19, 1)], 1],
            *joins(0, None)(d),
        ],
    ),
    "stack": Case(np.stack, joins(0, -1, 1)),
    "roll": Case(np.roll, on_cube([(3,), (2,)], [(-1, 27), (0, 1)], [(7,), None], [(2,), (0, 2)])),
    "tile": Case(np.tile, on((3, 17), [(2, 3)], [(2,)], [(2, 1, 2)], [(0, 1)])),
    "repeat": Case(
        np.repeat, lambda d: on((3, 17), [3, 1], [np.array([2, 0, 5]), 0], [2, None])(d)
    ),
    "pad": Case(pad, pad_calls),
    "index": Case(lambda x, index: x[index], lambda d: [[d(4, 5, 19), s] for s in subscripts(d)]),
    "index_assign": Case(put, assignments),
    "index_put": Case(
        put,
        lambda d: [[*call, accumulate] for call in assignments(d) for accumulate in (True, False)],
        Accuracy.SCALED,
    ),
    "take": Case(
        np.take, gathers(((9, 19), (2, 5), 0), ((3, 50), (33,), 1), ((5, 7), (17,), None))
    ),
    "take_along_axis": Case(
        np.take_along_axis, gathers(((5, 19), (5, 33), 1), ((5, 19), (7, 1), 0))
    ),
    "gather": Case(
        lambda x, indices, axis: x[along(indices, axis)],
        gathers(((5, 19), (4, 33), 1), ((5, 19), (7, 17), 0)),
    ),
    "scatter": Case(scatter, scatters()),
    "scatter_add": Case(lambda *call: scatter(*call, "add"), scatters(), Accuracy.SCALED),
    "scatter_reduce": Case(
        scatter, scatters("maximum", "multiply", "minimum", "add"), Accuracy.SCALED
    ),
    "dynamic_slice": Case(
        lambda x, start, length, axis: x.take(start + np.arange(length), axis),
        on_cube((np.array(3), 2, 1), (np.array(5), 0, -2)),
    ),
    "dynamic_update": Case(dynamic_update, lambda d: [[d(4, 5, 19), d(4, 2, 19), np.array(3), 1]]),
    "embedding": Case(
        lambda weight, indices: weight[indices],
        lambda d: [[d(11, width), d.indices(11, 2, 7, negative=False)] for width in (33, 64, 1)],
    ),
}
