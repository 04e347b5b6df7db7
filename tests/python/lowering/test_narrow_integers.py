"""Elementwise work on bools and on integers of 8 and 16 bits, which fills whole registers."""

import re

import numpy as np
import pytest

import lazytensor as lt


def draw(shape, dtype, seed):
    return np.random.default_rng(seed).integers(-(2**15), 2**15, shape).astype(dtype)


def every_operator(xp, x, y, column):
    mixed = xp.where(x < y, xp.maximum(x * y, column), abs(x - 3) ^ -y) + xp.minimum(~x, y)
    return (mixed << (y & 3)) | (x >> (y & 7)), (x <= column) != (mixed == y)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_rows_of_every_length_around_a_register(dtype):
    for length in [*range(28, 37), 63, 64, 65, 127, 128, 200, 40_003]:
        arrays = draw((3, length), dtype, 0), draw(length, dtype, 1), draw((3, 1), dtype, 2)
        results = every_operator(lt, *map(lt.asarray, arrays))
        lt.eval(*results)
        for result, expected in zip(results, every_operator(np, *arrays), strict=True):
            np.testing.assert_array_equal(result, expected)


def test_a_write_in_place_keeps_to_its_view():
    x, y = draw((5, 300), np.int16, 0), draw((5, 300), np.int8, 1)
    tensor = lt.asarray(x, copy=True)
    for target, other in ((tensor, lt.asarray(y)), (x, y)):
        target[1:4, 3:250] += other[1:4, 7:254]
        target[:, 200:290] = 7
    np.testing.assert_array_equal(tensor, x)


def test_results_that_outgrow_the_caches():
    x = np.resize(draw(100_003, np.uint8, 0), 40_000_003)
    assert np.array_equal(lt.asarray(x)[1:] + 5, x[1:] + 5)


@pytest.mark.parametrize("features", ["", "sse"])
def test_the_widest_registers_are_loaded_and_stored_whole(features, run_python, tmp_path):
    script = """
        import numpy as np, lazytensor as lt

        for dtype in (np.int8, np.int16, np.bool_):
            x, y = np.random.default_rng(0).integers(-2, 2, (2, 1001)).astype(dtype)
            assert np.array_equal(lt.maximum(lt.asarray(x), lt.asarray(y)), np.maximum(x, y))
        print(lt.debug.device_report())
    """
    dumps = tmp_path / "dumps"
    dumping = {"LT_DUMP_DIR": str(dumps), "LT_DUMP_STAGES": "assembly"}
    done = run_python(script, LT_DEVICE="cpu", LT_CPU_FEATURES=features, **dumping)
    bits = re.search(r"registers of (\d+) bits", done.stdout)[1]
    register = {"128": "xmm", "256": "ymm", "512": "zmm"}[bits]
    kernels = [path.read_text() for path in dumps.glob("*.s")]
    assert len(kernels) == 3
    for assembly in kernels:
        assert re.search(rf"mov(dqu\d*|ups)\s+%{register}\d+, -?\d*\(%r(?!sp)", assembly)
