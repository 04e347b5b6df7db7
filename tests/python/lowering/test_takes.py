"""Gathers from a feature map that has its channels last."""

import numpy as np
import pytest

import lazytensor as lt

ROWS = np.array([3, 0, 5, 5, 1])

PICKS = {
    "rows": lambda y, i: y[:, :, i],
    "columns": lambda y, i: y[..., i],
    "channels": lambda y, i: y[:, i],
    "images": lambda y, i: y[i % 2],
    "pixels": lambda y, i: y[:, :, i, i[::-1]],
    "a_table_of_pixels": lambda y, i: y[:, :, i[:, None], i],
    "parts_of_rows": lambda y, i: y[:, :, i, :3],
    "parts_that_divide_a_row": lambda y, i: y[:, :, i, :4],
    "every_other_channel": lambda y, i: y[:, ::2, i],
    "apart": lambda y, i: y[:, i, :, i],
    "backwards": lambda y, i: y[:, :, ::-1][:, :, i],
    "other_rows": lambda y, i: y.reshape((2, 16, 8, 6))[:, :, i],
    "parts_of_other_rows": lambda y, i: y.reshape((2, 16, 8, 6))[:, :, i, :4],
}


@pytest.mark.parametrize("is_also_padded", [False, True])
@pytest.mark.parametrize("name", PICKS)
def test_values(name, is_also_padded):
    generator = np.random.default_rng(0)
    x = generator.integers(-3, 4, (2, 16, 6, 8)).astype(np.float32)
    weight = generator.integers(-3, 4, (16, 16)).astype(np.float32)
    y = lt.nn.conv(lt.asarray(x), lt.asarray(weight[..., None, None]))
    later = lt.nn.conv(y, lt.ones((16, 16, 3, 3)), padding=int(is_also_padded))
    picked = PICKS[name](y, lt.asarray(ROWS)) + 1
    del y
    lt.eval(picked, later)
    expected = PICKS[name](np.einsum("nchw,oc->nohw", x, weight), ROWS) + 1
    np.testing.assert_array_equal(np.asarray(picked), expected, strict=True)
