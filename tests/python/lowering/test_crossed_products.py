"""Winograd's inner product: how far it rounds, and which operands get the plain product's bits."""

import re
import textwrap

import pytest
from assembly import basic_blocks

PRELUDE = """
    import numpy as np, lazytensor as lt

    random = np.random.default_rng(0)
    draw = lambda *shape: random.standard_normal(shape, np.float32)
    tensor = lambda array: lt.asarray(np.ascontiguousarray(array, np.float32), copy=True)

    def plainly(function, *operands):
        with lt.debug.settings(LT_WINOGRAD=False):
            return np.asarray(function(*operands))

    def error(result, x, w):
        '''The worst, over the size that a result has if its row and its column are unrelated.'''
        x, w = np.asarray(x, np.float64), np.asarray(w, np.float64)
        norms = np.linalg.norm(x, axis=-1)[..., None] * np.linalg.norm(w, axis=-2)[..., None, :]
        return np.max(np.abs(result - x @ w) / norms) * np.sqrt(x.shape[-1])

    TOLERANCE = 6e-6
"""


@pytest.fixture(params=["avx2+fadd", "avx512+fadd", "avx512+half"])
def run(request, run_python):
    def run_script(script):
        source = textwrap.dedent(PRELUDE) + textwrap.dedent(script)
        run_python(source, LT_DEVICE="cpu", LT_CPU_FEATURES=request.param)

    return run_script


def test_every_remainder_is_accurate_and_has_the_same_bits_when_kept(run):
    run("""
        shapes = [(17, 192, 192), (28, 197, 208), (37, 512, 227), (45, 514, 401), (70, 1541, 194)]
        shapes += [(32, 768, 3072), (40, 64, 192), (21, 97, 96)]
        for rows, depth, columns in shapes:
            x, w = tensor(draw(rows, depth)), draw(depth, columns)
            for right in tensor(w), tensor(w.T).T:
                first, *later = [np.asarray(x @ right) for _ in range(3)]
                assert error(first, x, w) < TOLERANCE
                plain = plainly(lt.matmul, x, right)
                assert (first != plain)[:16, :96].mean() > 0.5
                for result in later:
                    np.testing.assert_array_equal(result, first)
                # A few rows read the same kept panels, plainly.
                fills = lt.metrics.counter_value("KeptFills")
                np.testing.assert_array_equal(x[:12] @ right, plain[:12])
                assert lt.metrics.counter_value("KeptFills") == fills
    """)


def test_kept_panels_stream_past_the_same_strips(run):
    """Tasks then have several blocks of columns, of which the first or all may be unfit."""
    run("""
        shapes = [(300, 200, 1100), (530, 1100, 650), (24, 2100, 2100), (257, 513, 241)]
        for (rows, depth, columns), unfit in zip(shapes, [400, 64, 0, 241]):
            x, w, shift = draw(rows, depth), draw(depth, columns), draw(rows, columns)
            x[::53], w[3, :unfit] = 0, 0
            left, right, residual = tensor(x), tensor(w.T).T, tensor(shift)
            product = x.astype(np.float64) @ w
            epilogues = [
                (lambda y: lt.maximum(y + residual, 0), np.maximum(product + shift, 0)),
                (lambda y: lt.tanh(y / 64) * 64, np.tanh(product / 64) * 64),
            ]
            for epilogue, expected in epilogues:
                right[0, 0] = float(w[0, 0])  # drops the kept panels
                first, *later = [np.asarray(epilogue(left @ right)) for _ in range(3)]
                np.testing.assert_allclose(first, expected, atol=TOLERANCE * depth**0.5 * 2)
                for result in later:
                    np.testing.assert_array_equal(result, first)
    """)


def test_batches_and_windows(run):
    run("""
        x, w = draw(3, 40, 200), draw(3, 200, 224)
        assert error(np.asarray(tensor(x) @ tensor(w)), x, w) < TOLERANCE

        x, w = draw(2, 32, 21, 21), draw(192, 32, 3, 3)
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, ::2]
        rows = windows.transpose(0, 2, 3, 1, 4, 5).reshape(200, -1)
        last = lambda array: lt.permute_dims(tensor(array.transpose(0, 2, 3, 1)), (0, 3, 1, 2))
        convolve = lambda: lt.permute_dims(lt.nn.conv(last(x), last(w), stride=2), (0, 2, 3, 1))
        result = np.asarray(convolve())
        assert error(result.reshape(200, 192), rows, w.reshape(192, -1).T) < TOLERANCE
        assert (result != plainly(convolve)).mean() > 0.5
    """)


def test_the_error_follows_each_row_and_column_whatever_their_sizes(run):
    run("""
        x, w = draw(64, 384), draw(384, 256)
        spiked = x.copy()
        spiked[:, 7] *= 1e6
        one_each = np.eye(64, 384) * x
        sizes = lambda *shape: 10 ** random.uniform(-12, 12, shape)
        for left in x * sizes(64, 1), x * sizes(384), np.abs(x), x + 100, spiked, one_each:
            for right in w * sizes(256), np.abs(w):
                left, right = tensor(left), tensor(right)
                result, plain = np.asarray(left @ right), plainly(lt.matmul, left, right)
                bound = max(TOLERANCE, 2 * error(plain, left, right))
                assert error(result, left, right) < bound
                assert (result != plain).mean() > 0.5
    """)


def test_unfit_operands_get_the_plain_bits(run):
    run("""
        x, w = draw(32, 384), draw(384, 192)

        def changed(array, index, value):
            array = array.copy()
            array[index] = value
            return array

        distances = np.subtract.outer(random.uniform(size=384), random.uniform(size=192))
        assert (np.asarray(tensor(x) @ tensor(w)) != plainly(lt.matmul, tensor(x), tensor(w))).any()
        unfit_columns = [
            np.eye(384, 192),
            np.triu(w, -150),
            w * (draw(384, 192) > 0),
            np.exp(-12 * np.abs(distances)),
            changed(w, 5, w[5] * 1e-3),
            changed(w, np.s_[9, ::8], 0),
            changed(w, np.s_[9, ::8], np.inf),
            changed(w, np.s_[9, ::8], np.nan),
            w * 1e-30,
            w * 1e30,
        ]
        unfit_rows = [
            np.eye(32, 384),
            np.round(x * 1000),
            changed(x, np.s_[::8], 0),
            changed(x, np.s_[::8, 3], -np.inf),
            changed(x, np.s_[::8, 3], np.nan),
            x * 1e-40,
            x * 1e-25,
            x * 5e37,
        ]
        for left, right in [(x, v) for v in unfit_columns] + [(v, w / 100) for v in unfit_rows]:
            left, right = tensor(left), tensor(right)
            np.testing.assert_array_equal(left @ right, plainly(lt.matmul, left, right))

        np.testing.assert_array_equal(tensor(x) @ tensor(np.eye(384)), x)
        np.testing.assert_array_equal(tensor(np.eye(384)) @ tensor(w), w)
        x = tensor(draw(200, 300))
        gram = np.asarray(x @ x.T)
        np.testing.assert_array_equal(gram, gram.T)
    """)


def test_the_bits_do_not_depend_on_the_threads(run_python):
    """Some strips and some panels are unfit, and each cut puts them in other tasks."""
    script = """
        import hashlib
        x, w = draw(301, 700), draw(700, 1000)
        x[::37], w[5, 300:700] = 0, 0
        x, w = tensor(x), tensor(w)
        for _ in range(3):
            print(hashlib.sha256(np.asarray(x @ w)).hexdigest())
    """
    source = textwrap.dedent(PRELUDE) + textwrap.dedent(script)
    variables = {"LT_DEVICE": "cpu", "LT_CPU_FEATURES": "avx512+fadd"}
    outputs = [run_python(source, LT_NUM_THREADS=n, **variables).stdout for n in ("1", "3", "16")]
    assert len(set("".join(outputs).split())) == 1


@pytest.mark.parametrize(("features", "broadcasts"), [("avx512+fadd", 48), ("avx512+half", 0)])
def test_a_round_is_its_arithmetic_and_its_loads(features, broadcasts, run_python, tmp_path):
    """On Zen 4, broadcasts of their own make it slower than the plain product."""
    script = "np.asarray(lt.maximum(tensor(draw(64, 256)) @ tensor(draw(256, 256)), 0))"
    dump = {"LT_DUMP_DIR": str(tmp_path), "LT_DUMP_STAGES": "assembly"}
    source = textwrap.dedent(PRELUDE) + script
    run_python(source, LT_DEVICE="cpu", LT_CPU_FEATURES=features, **dump)
    (path,) = tmp_path.glob("matmul_*.s")
    (tile,) = (block for block in basic_blocks(path) if block.count("vsubps") == 32)
    assert tile.count("vaddps") == 32
    assert len(re.findall(r"vfn?madd", tile)) == 64
    if "zmm" in tile:  # 16 registers are too few for it
        assert tile.count("vbroadcastss") == broadcasts
        assert not re.search(r"zmm.*%rsp|%rsp.*zmm|vxorps", tile)
