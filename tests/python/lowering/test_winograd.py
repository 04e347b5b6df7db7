"""Winograd's method: how far it rounds, and that LT_WINOGRAD=off gives the direct sums."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lazytensor as lt

TOLERANCE = 1e-5  # of the largest output

# Images, channels, outputs, height, width. Most leave partial patches, vectors and tiles.
SHAPES = [
    (1, 64, 64, 28, 28),
    (2, 33, 47, 29, 18),
    (3, 16, 100, 13, 31),
    (1, 130, 17, 22, 23),
    (8, 256, 48, 7, 7),
]


@pytest.fixture(autouse=True)
def on_the_cpu():
    if lt.Device().name != "cpu":
        pytest.skip("only the CPU has the schedule")


def operands(shape, draw):
    images, channels, outputs, height, width = shape
    shapes = (images, channels, height, width), (outputs, channels, 3, 3)
    return [draw(shape).astype(np.float32) for shape in shapes]


def in_float64(x, weight):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, weight.astype(np.float64), optimize=True)


def convolve(x, weight, allows_winograd):
    with lt.debug.settings(LT_WINOGRAD=allows_winograd):
        return np.array(lt.nn.conv(lt.asarray(x), lt.asarray(weight), padding=1))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_error_is_small_beside_the_largest_output(shape):
    x, weight = operands(shape, np.random.default_rng(0).standard_normal)
    expected, actual = in_float64(x, weight), convolve(x, weight, True)
    np.testing.assert_allclose(actual, expected, 0, TOLERANCE * abs(expected).max())


def small_integers(shape):
    return np.random.default_rng(0).integers(-50, 51, shape)


def test_switching_it_off_at_run_time_makes_small_integers_exact():
    x, weight = operands(SHAPES[0], small_integers)
    expected = in_float64(x, weight)
    for allows_winograd in (True, False, True, False):
        assert np.array_equal(convolve(x, weight, allows_winograd), expected) != allows_winograd


@pytest.mark.parametrize("allows_winograd", [False, True])
def test_a_compiled_function_follows_the_setting_of_each_call(allows_winograd):
    arrays = operands(SHAPES[0], small_integers)
    x, weight = (lt.asarray(array, copy=True) for array in arrays)
    function = lt.compile(lambda x, weight: lt.nn.conv(x, weight, padding=1))
    expected = in_float64(*arrays)
    for setting in (allows_winograd, not allows_winograd):
        with lt.debug.settings(LT_WINOGRAD=setting):
            assert np.array_equal(np.asarray(function(x, weight)), expected) != setting


def test_partial_patches_take_in_nothing_from_around_the_image():
    x, weight = operands((2, 32, 32, 27, 25), small_integers)
    padded = np.pad(x.transpose(0, 2, 3, 1), [(0, 0), (1, 1), (1, 1), (0, 0)])
    framed = lt.asarray(np.pad(padded, 4, constant_values=np.nan))
    image = lt.permute_dims(framed[4:-4, 4:-4, 4:-4, 4:-4], (0, 3, 1, 2))
    expected, actual = in_float64(x, weight), np.asarray(lt.nn.conv(image, lt.asarray(weight)))
    np.testing.assert_allclose(actual, expected, 0, TOLERANCE * abs(expected).max())


@pytest.mark.parametrize("shape", [(4, 200, 130, 13, 15), (4, 70, 216, 15, 16)], ids=str)
def test_a_weight_that_the_run_overwrites_is_transformed_in_the_tasks(shape):
    x, weight = operands(shape, np.random.default_rng(0).standard_normal)
    image, changing = lt.asarray(x), lt.asarray(weight, copy=True)
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        result = lt.nn.conv(image, changing, padding=1)
        changing *= 2
        lt.eval(result, changing)
    kernels = lt.debug.kernel_report()
    assert "winograd" in kernels
    assert "winograd_filters" not in kernels
    assert np.array_equal(np.asarray(result), convolve(x, weight, True))
    expected = in_float64(x, weight)
    np.testing.assert_allclose(np.asarray(result), expected, 0, TOLERANCE * abs(expected).max())


def test_the_environment_switches_it_off(run_python):
    script = """
        import numpy as np, lazytensor as lt

        x, weight = np.random.default_rng(0).integers(-50, 51, (2, 64, 64, 28, 28)).astype("f")
        y = np.asarray(lt.nn.conv(lt.asarray(x[:1]), lt.asarray(weight[..., :3, :3].copy())))
        print(np.array_equal(y, np.round(y)))
    """
    assert run_python(script, LT_WINOGRAD="off").stdout == "True\n"
    assert run_python(script, LT_WINOGRAD="on").stdout == "False\n"
