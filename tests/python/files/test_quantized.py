"""Quantised weights and their products, against NumPy and the gguf package."""

import copy
import pickle
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from test_gguf import QUANTIZED, random_blocks, write  # noqa: F401

import lazytensor as lt

EACH_TYPE = pytest.mark.parametrize("kind", QUANTIZED, ids=lambda kind: kind.name)
IS_ROUNDED = pytest.mark.parametrize("rounded", [False, True], ids=["exact", "rounded"])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def to_8_bits(x, run=32):
    runs = x.reshape(-1, run)
    steps = np.max(np.abs(runs) * np.float32(1 / 127), axis=1, keepdims=True)
    return (np.round(runs * (1 / steps)) * steps.astype(np.float64)).reshape(x.shape)


def check_product(x, weight, values, rounded, run=32):
    factor = to_8_bits(x, run) if rounded else x.astype(np.float64)
    result = lt.quantized_matmul(lt.asarray(x), weight, round_activations=rounded)
    error = np.abs(np.asarray(result) - factor @ values.T)
    assert np.all(error <= 2e-6 * (np.abs(factor) @ np.abs(values).T))


@pytest.fixture
def from_blocks(write):  # noqa: F811
    return lambda kind, blocks: (
        lt.load(write({"w": (kind, blocks)}))["w"],
        gguf.dequantize(blocks, kind),
    )


@EACH_TYPE
@pytest.mark.parametrize(("rows", "rounded"), [(1, False), (1, True), (11, True)])
def test_a_product_with_each_type(from_blocks, kind, rows, rounded):
    weight, values = from_blocks(kind, random_blocks(kind, (70, 512)))
    check_product(normal(rows, 512), weight, values, rounded, 16 if kind is Type.Q6_K else 32)


@pytest.mark.parametrize("kind", [Type.Q4_0, Type.Q5_0, Type.Q6_K, Type.Q8_0], ids=str)
def test_the_largest_codes_and_levels_do_not_overflow(from_blocks, kind):
    blocks = random_blocks(kind, (70, 512)).reshape(-1, gguf.GGML_QUANT_SIZES[kind][1])
    codes = slice(0, 192) if kind is Type.Q6_K else slice(2, None)
    blocks[:, codes] = 127 if kind is Type.Q8_0 else 255
    weight, values = from_blocks(kind, blocks.reshape(70, -1))
    for sign in (1, -1):
        check_product(np.full((1, 512), sign, np.float32), weight, values, rounded=True)


@pytest.mark.parametrize("kind", [Type.Q5_1, Type.Q6_K, Type.Q8_0], ids=str)
def test_an_embedding_decodes_the_rows_that_it_names(from_blocks, kind):
    weight, values = from_blocks(kind, random_blocks(kind, (70, 512)))
    indices = np.array([[0, 69, 33], [-1, 31, 32]])
    np.testing.assert_array_equal(lt.quantized_embedding(weight, indices), values[indices])
    with pytest.raises(IndexError, match="70, for an extent of 70"):
        lt.quantized_embedding(weight, indices + 1).tolist()


@pytest.mark.parametrize(("bits", "group"), [(4, 32), (8, 128)])
def test_quantising_errs_by_half_a_step_at_any_magnitude(bits, group):
    values = normal(70, 256) * np.logspace(-30, 30, 70, dtype=np.float32)[:, None]
    values[3], values[4] = 0, 0.3
    weight = lt.quantize(values, bits, group)
    assert (weight.shape, weight.bits) == ((70, 256), bits)
    assert weight.nbytes == 96 * 256 * bits // 8 + 96 * 256 // group * 4
    groups = values.reshape(-1, group)
    span = np.ptp(groups, axis=1) + np.abs(groups.min(axis=1)) / 2**7
    error = np.abs(np.asarray(lt.dequantize(weight)).reshape(groups.shape) - groups).max(axis=1)
    assert np.all(error <= span / (2**bits - 1) * 0.505 + np.abs(groups).max(axis=1) * 2e-7)


@IS_ROUNDED
@pytest.mark.parametrize(
    ("shape", "rows", "group"), [((2, 70, 256), 70, 128), ((32,), 5, 32), ((3, 64), 64, 64)]
)
def test_a_product_of_any_shape(shape, rows, group, rounded):
    weight = lt.quantize(normal(rows, shape[-1]), 4, group)
    check_product(normal(*shape), weight, np.asarray(lt.dequantize(weight)), rounded)


@IS_ROUNDED
@pytest.mark.parametrize("shape", [(0, 3, 32), (2, 0, 32), (2, 3, 0)])
def test_empty_products(shape, rounded):
    items, rows, depth = shape
    weight = lt.quantize(lt.ones((rows, depth)))
    result = lt.quantized_matmul(lt.ones((items, depth)), weight, round_activations=rounded)
    np.testing.assert_array_equal(result, np.zeros((items, rows), np.float32), strict=True)
    assert lt.dequantize(weight).shape == (rows, depth)


@IS_ROUNDED
def test_zeros_stay_zeros_and_a_nan_spoils_only_its_row(rounded):
    x = normal(3, 64)
    x[0], x[1, 7] = 0, np.nan
    result = np.asarray(
        lt.quantized_matmul(x, lt.quantize(normal(64, 64)), round_activations=rounded)
    )
    assert not result[0].any()
    assert np.isnan(result[1]).all()
    assert np.isfinite(result[2]).all()


def test_an_epilogue_may_use_its_position_and_another_dtype():
    weight, x = lt.quantize(normal(64, 64)), normal(64).astype(np.float16)
    result = lt.quantized_matmul(x, weight) + lt.arange(64)
    assert result.dtype is lt.float16
    expected = x @ np.asarray(lt.dequantize(weight)).T + np.arange(64)
    np.testing.assert_allclose(result, expected, atol=0.06)


@IS_ROUNDED
@pytest.mark.parametrize("rows", [1, 40])
def test_a_gated_layer_is_one_launch_and_stores_no_weight(rows, rounded, counters, peak_of):
    gate, up = (lt.quantize(lt.asarray(normal(512, 2048)) + i) for i in range(2))
    x = lt.asarray(normal(rows, 2048))

    def layer():
        first, second = (lt.quantized_matmul(x, w, round_activations=rounded) for w in (gate, up))
        result = lt.nn.silu(first) * second
        del first, second
        lt.eval(result)

    assert peak_of(layer) <= 1.2 * rows * (512 * 4 + 2048 * 1.25) + 1024
    assert counters("KernelLaunches") == 1 + rounded


def test_a_compiled_function_follows_its_weight(counters):
    weights = [lt.quantize(normal(64, 64) + i) for i in range(2)]
    multiply, x = lt.compile(lt.quantized_matmul), lt.asarray(normal(3, 64))
    for weight in weights * 2:
        expected = np.asarray(x) @ np.asarray(lt.dequantize(weight)).T
        np.testing.assert_allclose(multiply(x, weight), expected, atol=1e-4)
    assert counters("lt::quantized_matmul") == 2


def test_bad_arguments_are_named():
    weight = lt.quantize(lt.ones((4, 64)))
    for call, error, message in [
        (lambda: lt.quantize(lt.ones((4, 64)), 3), ValueError, "lt_quantize: bits must be 4 or 8"),
        (lambda: lt.quantize(lt.ones((4, 64)), 4, 16), ValueError, "multiple of 32, not 16"),
        (lambda: lt.quantize(lt.ones((4, 48))), ValueError, "not whole groups of 32"),
        (lambda: lt.quantize(lt.ones((4, 64), dtype=lt.int8)), TypeError, "int8"),
        (lambda: lt.quantized_matmul(lt.ones(32), weight), ValueError, "transpose of .4,64."),
        (lambda: lt.quantized_matmul(lt.ones(64), lt.ones((4, 64))), TypeError, "a Quantized"),
        (lambda: lt.quantized_embedding(lt.quantize(lt.ones(64)), 0), ValueError, "a matrix"),
        (lambda: lt.quantized_embedding(weight, lt.ones(2)), TypeError, "float32"),
        (lambda: pickle.dumps(weight), TypeError, "cannot pickle"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert copy.deepcopy([weight])[0] is weight


@pytest.mark.parametrize(
    "variable", ["LT_CPU_FEATURES=sse", "LT_CPU_FEATURES=avx512", "LT_DEVICE=strict"]
)
def test_the_dot_products_of_other_processors(variable, run_python):
    script = """
        import sys, pytest

        sys.stdout = sys.stderr  # which run_python shows on a failure
        tests = "overflow or (each_type and 11 and (Q8_0 or Q5_K))"
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", sys.argv[1], "-k", tests]))
    """
    run_python(script, Path(__file__), **dict([variable.split("=")]))


@pytest.mark.parametrize("call", [lt.eval, lt.freeze])
def test_what_load_gives_can_be_evaluated_and_frozen(from_blocks, call):
    weight, _ = from_blocks(Type.Q8_0, random_blocks(Type.Q8_0, (2, 32)))
    call({"weight": weight, "bias": lt.asarray([1.0])})
    with pytest.raises(TypeError, match="not 'object'"):
        call([weight, object()])
