"""Convolutions whose groups share vectors. Small integers make every sum exact."""

import numpy as np
import pytest
import torch
from test_guard_pages import beside_guard_page

import lazytensor as lt

# The images, the groups, their width, the pixels, the window, and the options.
CASES = [
    (2, 32, 4, (13, 17), (3, 3), {"padding": 1}),
    (1, 13, 2, (19, 23), (3, 3), {"padding": 1, "stride": 2}),
    (3, 5, 4, (5, 6), (3, 3), {"padding": 1}),
    (1, 7, 8, (15, 20), (5, 2), {"padding": 2, "dilation": 2}),
    (2, 3, 8, (14, 14), (3, 1), {"padding": 1}),
    (1, 3, 16, (14, 15), (3, 3), {"padding": 1}),
    (1, 2, 16, (12, 12), (7, 7), {"padding": 3}),
    (2, 9, 4, (41,), (9,), {"padding": 4}),
    (1, 6, 4, (4, 5, 9), (2, 3, 3), {"padding": 1}),
]


@pytest.fixture(autouse=True)
def direct_sums():
    with lt.debug.settings(LT_WINOGRAD=False):
        yield


def operands(images, groups, width, pixels, window):
    draw = np.random.default_rng(0).integers
    shapes = (images, groups * width, *pixels), (groups * width, width, *window)
    return [draw(-3, 4, shape).astype(np.float32) for shape in shapes]


def reference(x, weight, **options):
    return getattr(torch.nn.functional, f"conv{x.ndim - 2}d")(x, weight, **options)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values_and_gradients(case):
    *sizes, options = case
    arrays, options = operands(*sizes), options | {"groups": sizes[1]}
    leaves = [torch.tensor(array, requires_grad=True) for array in arrays]
    expected = reference(*leaves, **options)
    cotangent = np.random.default_rng(1).integers(-3, 4, expected.shape).astype(np.float32)
    expected.backward(torch.from_numpy(cotangent))
    tensors = [lt.asarray(array, copy=True) for array in arrays]
    for _ in range(3):  # the later runs have kept weights
        result, pull_back = lt.vjp(lambda x, w: lt.nn.conv(x, w, **options), *tensors)
        np.testing.assert_array_equal(result, expected.detach().numpy())
        for actual, leaf in zip(pull_back(lt.asarray(cotangent)), leaves, strict=True):
            np.testing.assert_array_equal(actual, leaf.grad.numpy())


@pytest.mark.parametrize(("groups", "width"), [(8, 2), (13, 2), (4, 4), (7, 4)])
@pytest.mark.parametrize("side", [6, 12], ids=["short lines", "sliding"])
def test_a_tile_reads_only_its_own_groups(groups, width, side):
    """Not past the end of the image, and not so that a NaN reaches the next group."""
    x, weight = operands(2, groups, width, (side, side), (3, 3))
    x[0, width, 2, 2] = np.nan
    last = lt.from_dlpack(beside_guard_page(x.transpose(0, 2, 3, 1), at_end=True), copy=False)
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        turned = lt.permute_dims(last, (0, 3, 1, 2))
        result = np.asarray(lt.nn.conv(turned, lt.asarray(weight), groups=groups))
    expected = reference(torch.from_numpy(x), torch.from_numpy(weight), groups=groups)
    np.testing.assert_array_equal(result, expected.numpy())
    assert ("depthwise" in lt.debug.kernel_report()) == (lt.Device().name == "cpu")
