"""NumPy's methods and dtypes work on tensors."""

import numpy as np
import pytest

import lazytensor as lt

X = np.arange(-5.0, 19.0).reshape(2, 1, 3, 4) * 1.37
EXPRESSIONS = """x.sum(); x.sum(2, keepdims=True); x.prod(-1); x.mean((0, 2)); x.var(ddof=1)
x.std(0); x.max(); x.min(axis=3); x.argmax(); x.argmin(2); (x > 0).all(0); (x > 0).any()
x.argsort()
x.squeeze(); x.clip(0, 9); x.clip(max=3); (x * 1j).conj(); x.copy(); x.real; x.imag; (x * 1j).imag
x.astype(np.int32); x.reshape(4, -1); x.reshape((6, 4)); x.ravel(); x.T.flatten(); x.transpose()
x.transpose(3, 0, 1, 2); x.transpose((1, 0, 2, 3)); x.swapaxes(0, 2); x.cumsum(); x.cumsum(2)
x.round(); x.round(1); x.round(-1); x.astype(np.int64).round(-1); np.int64(x.nbytes)
np.sum(x, 0); np.mean(x); np.std(x, ddof=1); np.max(x, axis=0); np.argmax(x, 3); np.all(x)
np.reshape(x, (3, 8)); np.transpose(x); np.squeeze(x, 1); np.round(x, 1); np.clip(x, 0, 1)
np.cumsum(x); np.argsort(x, 0); np.argsort(x, None); np.argsort(x, kind='stable')
np.sum(x, where=X > 0); np.mean(x, dtype=np.float32); np.max(x, initial=99)
np.reshape(x, (3, 8), order='F'); np.sum(x, 0, out=np.empty((1, 3, 4))); np.sum(x, dtype=float)"""


@pytest.mark.parametrize("expression", EXPRESSIONS.replace("\n", "; ").split("; "))
def test_it_gives_what_it_does_for_an_array(expression):
    actual, expected = (eval(expression, globals(), {"x": x}) for x in (lt.asarray(X), X))
    np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-12, strict=True)


def test_numpys_functions_still_give_numpys_arrays():
    x = lt.asarray(X)
    for result in np.sum(x, 0), np.reshape(x, -1), np.transpose(x), np.clip(x, 0, 1), np.round(x):
        assert type(result) is np.ndarray
    assert type(np.mean(x)) is np.float64 and type(np.argmax(x)) is np.int64


def test_copies_and_views_are_as_in_numpy():
    x = lt.zeros((2, 2))
    x.flatten()[0] = x.copy()[0, 0] = 1
    x.ravel()[1] = x.transpose()[0, 1] = 2
    assert x.tolist() == [[0, 2], [2, 0]]
    assert round(lt.asarray(2.5)) == 2 and round(lt.asarray(2.26), 1).item() == np.float32(2.3)


def test_numpys_dtypes_stand_for_ours():
    assert lt.float64 == np.float64 and np.dtype("int8") == lt.int8 and lt.bool == np.bool_
    assert lt.float32 != np.float64 and lt.float32 != np.floating and lt.float32 != "float32"
    assert lt.zeros(3, dtype=np.float16).dtype is lt.float16
    assert lt.asarray([1], dtype=np.dtype("u2")).dtype is lt.uint16
    assert lt.result_type(np.int8, lt.uint8) is lt.int16 and lt.isdtype(np.int8, "integral")
    assert lt.finfo(np.float32).bits == 32 and lt.can_cast(np.int8, np.int16)
    with pytest.raises(TypeError, match="expected a dtype"):
        lt.zeros(1, dtype=np.datetime64)
