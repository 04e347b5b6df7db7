"""Products with a factor that is the same all along one of its own axes."""

import numpy as np
import pytest

import lazytensor as lt


def integers(*shape):
    return np.random.default_rng(len(shape)).integers(-3, 4, shape).astype(np.float32)


PRODUCTS = {
    "ones_first": lambda xp, w, v: xp.ones((70, 40), dtype=w.dtype) @ w,
    "ones_last": lambda xp, w, v: w.mT @ xp.full((40, 70), 3, dtype=w.dtype),
    "only_fills": lambda xp, w, v: xp.ones((5, 9), dtype=w.dtype) @ xp.ones((9, 7), dtype=w.dtype),
    "equal_rows": lambda xp, w, v: xp.broadcast_to(v, (70, 40)) @ w,
    "equal_columns": lambda xp, w, v: xp.broadcast_to(v[:, None], (40, 40)) @ w,
    "equal_matrices": lambda xp, w, v: xp.broadcast_to(w.mT, (3, 50, 40)) @ w,
    "epilogue": lambda xp, w, v: xp.maximum(xp.broadcast_to(v, (40, 40)) @ w, w),
    "nested": lambda xp, w, v: xp.broadcast_to(v, (2, 9, 40)) @ w @ w.mT,
    "vector": lambda xp, w, v: xp.broadcast_to(v, (70, 40)) @ v,
}


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.complex128])
@pytest.mark.parametrize("name", PRODUCTS)
def test_values(name, dtype):
    if name == "epilogue" and dtype is np.complex128:
        dtype = np.float64
    w, v = integers(40, 50).astype(dtype), integers(40).astype(dtype)
    result = PRODUCTS[name](lt, lt.asarray(w), lt.asarray(v))
    np.testing.assert_array_equal(np.asarray(result), PRODUCTS[name](np, w, v), strict=True)


def test_a_factor_of_ones_has_a_gradient_of_its_own():
    w, scale = integers(40, 50), integers(70, 50)
    gradient = lt.grad(lambda x: lt.sum(x @ lt.asarray(w) * lt.asarray(scale)))(lt.ones((70, 40)))
    np.testing.assert_array_equal(np.asarray(gradient), scale @ w.T)


@pytest.mark.parametrize("repeats", ["queries", "both", "nothing"])
def test_attention_on_repeats_stores_no_scores(repeats, peak_of):
    tokens = 2048
    x = lt.asarray(integers(2, 1, tokens, 16))

    def attend(x):
        batch = lt.broadcast_to(x[:1], x.shape)
        rows = lt.broadcast_to(x[:, :, :1], x.shape)
        query, key = {"queries": (rows, x), "both": (batch, batch), "nothing": (x, x)}[repeats]
        return lt.sum(lt.nn.scaled_dot_product_attention(query, key, x))

    assert peak_of(lambda: np.asarray(lt.grad(attend)(x))) < tokens * tokens


def test_the_gradient_of_a_sum_multiplies_by_one_column(run_python, tmp_path):
    script = """
        import numpy as np, lazytensor as lt
        x = np.arange(70 * 40, dtype=np.float32).reshape(70, 40)
        gradient = lt.grad(lambda w: lt.sum(lt.asarray(x) @ w))(lt.asarray(x.T[:, :50]))
        np.testing.assert_array_equal(np.asarray(gradient), np.tile(x.sum(0)[:, None], 50))
    """
    run_python(script, LT_DUMP_DIR=str(tmp_path / "dump"), LT_DUMP_STAGES="graphs")
    dump = "".join(file.read_text() for file in (tmp_path / "dump").iterdir())
    (product,) = [line for line in dump.split("# ")[-1].splitlines() if "= contract" in line]
    assert "40" in product.split(" : ")[1] and "50" not in product.split(" : ")[1]
