"""Products with LT_BFLOAT16_DOTS, on the driver's software form of the instruction."""

import textwrap

PRELUDE = """
    import numpy as np, lazytensor as lt

    def bfloat16(array):
        tensor = lt.astype(lt.asarray(np.ascontiguousarray(array, np.float32)), lt.bfloat16)
        lt.eval(tensor)
        return tensor

    def read(tensor):
        return np.asarray(lt.astype(tensor, lt.float32))
"""


def run(run_python, script, features):
    source = textwrap.dedent(PRELUDE) + textwrap.dedent(script)
    run_python(source, LT_DEVICE="cpu", LT_CPU_FEATURES=features)


def test_every_layout_sums_small_integers_exactly(run_python):
    script = """
        lt.debug.set_setting("LT_BFLOAT16_DOTS", True)
        draw = lambda *shape: np.random.default_rng(shape).integers(-1, 2, shape)
        for depth in (33, 64, 1061):
            x, w = draw(37, depth), draw(depth, 53)
            x[:, 0], w[0] = 1, 1
            exact = x @ w
            # A subnormal times a large number would show, unless dot products flush it.
            x, w = x.astype(np.float32), w.astype(np.float32)
            x[:, 0], w[0] = 2.0**-127, 2.0**127
            spaced = bfloat16(np.repeat(x, 2, axis=1))[:, ::2]
            plain, turned = bfloat16(w), bfloat16(w.T).T
            for left, right in (bfloat16(x), turned), (bfloat16(x.T).T, plain), (spaced, plain):
                for _ in range(3):  # the later runs have kept panels
                    np.testing.assert_array_equal(read(left @ right), exact - 1)
    """
    run(run_python, script, "avx512+bf16")


def test_the_setting_picks_the_instructions_order_and_flushing(run_python):
    script = """
        x, w = np.zeros((2, 40, 40))
        # In order, 2^24 + 1 rounds the 1 away. Pairs add their second product first.
        x[0, :4], w[:4, 0] = [2**24, 0, 1, -(2**24)], 1
        # The product of two normal numbers is subnormal.
        x[1, 5], w[5, 1] = 2.0**-64, 2.0**-64
        x, w = bfloat16(x), bfloat16(w)
        multiply = lt.compile(lambda x: x @ w)
        for is_on in (None, True, False, True):
            with lt.debug.settings(**({} if is_on is None else {"LT_BFLOAT16_DOTS": is_on})):
                for result in [read(f(x)) for f in (multiply, lambda x: x @ w) for _ in range(3)]:
                    assert (result[0, 0], result[1, 1]) == ((1, 0) if is_on else (0, 2.0**-128))
    """
    run(run_python, script, "sse+bf16")
