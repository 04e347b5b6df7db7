"""Reductions over the pixels and a group of channels, with the channels last."""

import numpy as np
import pytest

import lazytensor as lt


def pass_changed(folder):
    return any("# channel groups" in path.read_text() for path in folder.glob("*.graphs"))


def centred(xp, x, reduction, axes):
    total = getattr(xp, reduction)(x, axis=axes, keepdims=True)
    return x - total, total


@pytest.mark.parametrize(
    ("reduction", "dtype"), [("sum", np.float32), ("max", np.float64), ("min", np.int8)]
)
@pytest.mark.parametrize(
    ("shape", "axes", "is_split"),
    [
        ((2, 301, 8, 3), (1, 3), True),
        ((1, 17, 19, 32, 1, 2), (1, 2, 5), True),
        ((3, 5, 131, 2, 10), (0, 2, 4), True),
        ((1, 130, 2, 128), (1, 3), True),
        ((1, 130, 2, 129), (1, 3), False),
        ((32, 8, 49), (0, 2), False),
        ((2, 301, 8, 3), (1, 2), False),
        ((1, 16, 4, 4), (1, 3), False),
    ],
)
def test_values(shape, axes, is_split, reduction, dtype, tmp_path):
    x = np.random.default_rng(0).integers(-50, 50, shape).astype(dtype)
    with lt.debug.settings(LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="graphs"):
        results = centred(lt, lt.asarray(x), reduction, axes)
        lt.eval(*results)
    for actual, expected in zip(results, centred(np, x, reduction, axes), strict=True):
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)
    assert pass_changed(tmp_path) == (is_split and lt.Device().name == "cpu")
