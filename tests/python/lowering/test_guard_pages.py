"""Tiles and vectors overhang their operands on purpose, and must read nothing beyond them.

Each operand here is borrowed memory that ends, or begins, at a page that cannot be read.
"""

import ctypes
import mmap
import signal

import numpy as np
import pytest
from test_contractions import (
    LAYOUTS,
    attention,
    factors,
    normal,
    product,
    reference_convolution,
    whole_numbers,
)

import lazytensor as lt
from lazytensor import nn

PAGE = mmap.PAGESIZE
PROT_NONE = 0


def beside_guard_page(array, at_end):
    """A copy between two guard pages, which touches the later one or the earlier one."""
    room = -(-array.nbytes // PAGE) * PAGE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * PAGE), np.uint8)
    for guard in memory[:PAGE], memory[-PAGE:]:
        address, length = ctypes.c_void_p(guard.ctypes.data), ctypes.c_size_t(PAGE)
        assert ctypes.CDLL(None).mprotect(address, length, PROT_NONE) == 0
    start = PAGE + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def check_beside_guard_pages(function, *arrays):
    expected = function(np, *(array.astype(np.float64) for array in arrays))
    for at_end in True, False:
        tensors = [lt.from_dlpack(beside_guard_page(x, at_end), copy=False) for x in arrays]
        result = np.asarray(function(lt, *tensors))
        np.testing.assert_allclose(result, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("at_end", [True, False])
def test_a_kernel_that_reads_one_element_too_many_faults(at_end, run_python):
    script = f"""
        import resource, sys
        sys.path.insert(0, sys.argv[1].rpartition("/")[0])
        from test_guard_pages import beside_guard_page, lt, np

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        array = beside_guard_page(np.ones(100, np.float32), {at_end})[:: {1 if at_end else -1}]
        for length in 100, 101:
            view = np.lib.stride_tricks.as_strided(array, (length,))
            print(lt.sum(lt.from_dlpack(view, copy=False)).item(), flush=True)
    """
    assert run_python(script, __file__, status=-signal.SIGSEGV).stdout == "100.0\n"


@pytest.mark.parametrize("transposed", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_products(transposed, dtype):
    sizes = [(1, 33, 17), (3, 70, 91), (9, 3, 5), (47, 33, 97), (91, 70, 3), (3, 13, 21, 19)]
    if dtype == np.float32:
        sizes += [(131, 1101, 291), (13, 701, 1101), (1, 1301, 2501), (9, 20_011, 21)]
    for extents in sizes:
        check_beside_guard_pages(product(transposed), *factors(transposed, *extents, dtype=dtype))


@pytest.mark.parametrize("extents", [(47, 33, 97), (3, 60, 91), (501, 60, 7)], ids=str)
def test_the_operands_of_an_epilogue(extents):
    def layer(xp, a, b, bias, scale, residual):
        return xp.maximum(a @ b + bias, 0) * scale + residual

    m, _, n = extents
    others = whole_numbers(n), whole_numbers(m, 1), whole_numbers(m, n)
    check_beside_guard_pages(layer, *factors("", *extents), *others)


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize(
    ("image", "weight", "options"),
    [
        ((1, 32, 14, 14), (32, 32, 3, 3), {}),
        ((2, 67, 15, 13), (71, 67, 3, 3), {}),
        ((1, 33, 37, 41), (35, 33, 3, 3), {}),
        ((1, 33, 13, 11), (41, 33, 3, 3), {"stride": 2}),
        ((1, 3, 37, 41), (17, 3, 7, 7), {"stride": 2}),
        ((2, 33, 9, 9), (51, 33, 1, 1), {}),
        ((1, 33, 15, 15), (51, 33, 1, 1), {"stride": 2}),
        ((2, 12, 17, 19), (33, 4, 3, 2), {"dilation": 2, "groups": 3}),
        ((2, 35, 17, 19), (35, 1, 3, 3), {"groups": 35}),
        ((1, 35, 15, 37), (35, 1, 3, 3), {"groups": 35, "stride": 2}),
        ((1, 19, 7, 7), (19, 1, 5, 5), {"groups": 19}),
        ((2, 10, 101), (21, 10, 5), {"stride": 3}),
    ],
    ids=str,
)
def test_convolutions(image, weight, options, padding):
    def layer(xp, x, weight, bias):
        convolve = nn.conv if xp is lt else reference_convolution
        return convolve(x, weight, padding=padding, **options) + bias

    shapes = image, weight, (weight[0],) + (1,) * (len(image) - 2)
    check_beside_guard_pages(layer, *(whole_numbers(*shape) for shape in shapes))


@pytest.mark.parametrize("queries", [1, 151])
def test_attention(queries):
    arrays = normal(3, queries, 27), normal(3, 133, 27), normal(3, 133, 21)
    check_beside_guard_pages(attention, *arrays)


@pytest.mark.parametrize(
    ("window", "options", "dtype"),
    [
        ((3, 3), {}, np.float32),
        ((3, 3), {"stride": 2}, np.float16),
        ((2, 5), {"stride": 2}, np.float64),
        ((7, 7), {}, np.float32),
        ((3, 3), {"stride": 2, "dilation": 2}, np.float32),
        ((3, 1), {}, np.float32),
        ((2, 8), {}, np.float32),
    ],
    ids=str,
)
def test_depthwise_strips_slide_to_the_ends_of_lines(window, options, dtype):
    def layer(xp, pixels, weight):
        convolve = nn.conv if xp is lt else reference_convolution
        result = convolve(xp.moveaxis(pixels, -1, 1), weight, groups=weight.shape[0], **options)
        return xp.moveaxis(xp.maximum(result, 0), 1, -1)

    reach = (window[1] - 1) * options.get("dilation", 1) + 1
    for outputs, channels in (6, 16), (7, 19), (8, 3), (15, 200), (100, 16):
        width = (outputs - 1) * options.get("stride", 1) + reach
        shapes = (2, 11, width, channels), (channels, 1, *window)
        check_beside_guard_pages(layer, *(whole_numbers(*shape, dtype=dtype) for shape in shapes))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda xp, weight: xp.flip(weight, axis=(2, 3)),
        lambda xp, weight: xp.flip(xp.moveaxis(weight, 0, 1), axis=(2, 3)),
        lambda xp, weight: xp.moveaxis(weight, 2, 3),
    ],
    ids=["flipped", "for a gradient", "transposed taps"],
)
def test_winograds_weights_in_any_order(arrange):
    def layer(xp, x, weight):
        convolve = nn.conv if xp is lt else reference_convolution
        return convolve(x, arrange(xp, weight), padding=1)

    check_beside_guard_pages(layer, normal(2, 37, 20, 20), normal(37, 37, 3, 3))


@pytest.mark.parametrize(
    ("channels", "side", "stride"), [(3, 7, 2), (4, 8, 2), (5, 7, 1), (7, 6, 1)], ids=str
)
@pytest.mark.parametrize("flipped", [(), (0,), (1, 2)], ids=["forwards", "batch", "pixels"])
def test_winograds_pixels_of_fewer_channels_than_a_vector(channels, side, stride, flipped):
    def layer(xp, pixels, weight, later):
        convolve = nn.conv if xp is lt else reference_convolution
        x = xp.moveaxis(xp.flip(pixels, axis=flipped), -1, 1)
        return convolve(convolve(x, weight, stride=stride), later)

    size = 23 * stride + side
    shapes = (2, size, size, channels), (64, channels, side, side), (8, 64, 1, 1)
    check_beside_guard_pages(layer, *(normal(*shape) for shape in shapes))


@pytest.mark.parametrize(("channels", "outputs"), [(45, 61), (100, 70)])
def test_winograds_gradient_of_a_weight(channels, outputs):
    def gradient(xp, x, weight):
        x = xp.moveaxis(x, 3, 1)
        if xp is lt:
            return lt.grad(lambda weight: lt.sum(nn.conv(x, weight) ** 2) / 2)(weight)
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
        slopes = reference_convolution(x, weight)
        return np.einsum("nchwij,nohw->ocij", windows, slopes, optimize=True)

    arrays = normal(3, 23, 16, channels), normal(outputs, channels, 3, 3)
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        check_beside_guard_pages(gradient, *arrays)
    assert "winograd_gradient" in lt.debug.kernel_report()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
@pytest.mark.parametrize(("rows", "length"), [(37, 5), (300, 9), (531, 17), (70, 32)])
def test_short_rows_that_are_joined_once_transposed(rows, length, dtype):
    def update(xp, turned, x, y, scale):
        return xp.abs(x - xp.moveaxis(turned, 1, 2) * scale) + y

    shapes = (3, length, rows), (3, rows, length), (rows, length), (3, 1, 1)
    arrays = (np.clip(whole_numbers(*shape), -9, 9).astype(dtype) for shape in shapes)
    check_beside_guard_pages(update, *arrays)


@pytest.mark.parametrize("length", [8, 71, 300])
def test_a_depthwise_layer_at_the_head_of_a_chain(length):
    def layer(xp, steps, weight):
        convolve = nn.conv if xp is lt else reference_convolution
        result = xp.moveaxis(convolve(xp.moveaxis(steps, 2, 1), weight, groups=24), 1, 2)
        return result - xp.max(result, axis=2, keepdims=True)

    check_beside_guard_pages(layer, whole_numbers(1, length + 2, 24), whole_numbers(24, 1, 3))


@pytest.mark.parametrize("dtype", [np.bool, np.int8, np.int16, np.float16])
@pytest.mark.parametrize("shape", [(1003, 5), (257, 7), (64, 11)], ids=str)
def test_short_rows_of_narrow_elements(shape, dtype):
    x = whole_numbers(*shape).astype(dtype)
    check_beside_guard_pages(lambda xp, x: xp.count_nonzero(x, axis=1), x)
    check_beside_guard_pages(lambda xp, x: xp.count_nonzero(x[::-1], axis=1), x)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("step", [2, 3, 4])
def test_steps_that_end_with_a_whole_vector(step, dtype):
    check_beside_guard_pages(lambda _, x: x[::step] + 1, np.arange(63 * step + 1).astype(dtype))


@pytest.mark.parametrize("step", [-4, -3, -2])
@pytest.mark.parametrize("count", [16, 37, 64])
def test_steps_backwards(step, count):
    check_beside_guard_pages(lambda _, x: x[::step] + 1, whole_numbers((1 - count) * step + 1))
