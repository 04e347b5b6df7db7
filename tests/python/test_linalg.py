"""Linear algebra and Fourier transforms at their edges, and under scikit-learn."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import lazytensor as lt

RANDOM = np.random.default_rng(0)
SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])
ITERATIVE = ["eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "pinv", "matrix_rank"]
NAMES = ["inv", "det", "slogdet", "cholesky", "qr", *ITERATIVE]


def drawn(shape, dtype):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def parts(result):
    return [np.asarray(x) for x in (result if isinstance(result, tuple) else [result])]


def test_a_singular_matrix_is_an_error_only_where_numpy_raises():
    with pytest.raises(ValueError, match="lt_linalg_inv: matrix 1 is singular"):
        lt.linalg.inv(np.stack([np.eye(2), SINGULAR]))
    with pytest.raises(ValueError, match="lt_linalg_solve: the matrix is singular"):
        lt.linalg.solve(SINGULAR, np.ones(2))
    with pytest.raises(ValueError, match="lt_linalg_cholesky: the matrix is not positive definite"):
        lt.linalg.cholesky(-np.eye(2))
    assert lt.linalg.det(SINGULAR).item() == 0
    assert [x.item() for x in lt.linalg.slogdet(SINGULAR)] == [0, -np.inf]
    assert lt.linalg.matrix_rank(SINGULAR).item() == 1
    assert_allclose(lt.linalg.pinv(SINGULAR), SINGULAR / 25)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_slogdet_holds_where_the_determinant_is_out_of_range(dtype):
    real, imaginary = RANDOM.normal(size=(2, 5, 40, 40))
    x = (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
    huge = np.finfo(dtype).max ** 0.9
    x[1] *= huge**0.25
    x[2] /= huge**0.25
    x[3, :, ::2] *= huge
    x[4, 7] = 0
    for actual, expected in zip(parts(lt.linalg.slogdet(x)), np.linalg.slogdet(x), strict=True):
        assert actual.dtype == expected.dtype
        assert_allclose(actual, expected, rtol=np.finfo(dtype).eps ** 0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("n", [2, 40])
def test_a_determinant_with_a_subnormal_pivot(n, dtype):
    pivot = float(np.finfo(dtype).smallest_normal) / 16
    x = np.eye(n, dtype=dtype)
    x[:2, :2] = [[pivot, 1], [pivot / 2, -1.5]]
    sign, logarithm = lt.linalg.slogdet(x)
    assert_allclose([sign.item(), logarithm.item()], [-1, np.log(2 * pivot)], rtol=1e-6)
    assert_allclose(lt.linalg.det(x).item(), -2 * pivot, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("n", [1, 2, 7, 12, 13])
def test_slogdet_of_a_batch_of_tiny_matrices(n, dtype):
    x = drawn((3000, n, n), dtype) + 4 * np.eye(n, dtype=dtype)[::-1]
    x[1, n // 2] = x[2, :, n // 2] = 0
    x[3, 0, -1] = np.nan
    (sign, logarithm), expected = lt.linalg.slogdet(x), np.linalg.slogdet(x)
    tolerance = 10 * np.finfo(dtype).eps ** 0.5
    assert_allclose(logarithm, expected.logabsdet, atol=tolerance)
    is_known = ~np.isnan(expected.logabsdet)
    assert_allclose(np.asarray(sign)[is_known], expected.sign[is_known], atol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("mode", ["reduced", "complete"])
@pytest.mark.parametrize("shape", [(96, 120), (97, 97), (2, 128, 128), (200, 100), (100, 200)])
def test_qr_in_blocks_gives_numpys_factors(shape, mode, dtype):
    x = drawn(shape, dtype)
    x[..., 40] = 0
    factors = lt.linalg.qr(lt.asarray(x), mode=mode)
    for actual, expected in zip(factors, np.linalg.qr(x, mode), strict=True):
        assert_allclose(np.asarray(actual), expected, atol=1e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [4, 16])
def test_a_long_batch_is_right_and_names_its_first_singular_matrix(n):
    x = np.random.default_rng(0).normal(size=(3001, n, n)) + 2 * n * np.eye(n)
    assert_allclose(lt.linalg.det(x), np.linalg.det(x))
    assert_allclose(lt.linalg.inv(x), np.linalg.inv(x), atol=1e-12)
    assert_allclose(lt.linalg.svdvals(x), np.linalg.svdvals(x))
    x[2000:] = 0
    with pytest.raises(ValueError, match="matrix 2000 is singular"):
        lt.linalg.inv(x)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("n", "sides"), [(1, 1), (3, 21), (3, 22), (12, 12), (12, 13), (13, 1)])
def test_tiny_systems_are_solved_with_pivoting(n, sides, dtype):
    a = drawn((500, n, n), dtype) + 4 * n * np.eye(n, dtype=dtype)[::-1]
    a[:, 0, : n // 2] = 0
    b = drawn((500, n, sides), dtype)
    assert_allclose(lt.linalg.solve(a, b), np.linalg.solve(a, b), atol=20 * np.finfo(dtype).eps)
    a[300, -1] = 0
    with pytest.raises(ValueError, match="matrix 300 is singular"):
        lt.linalg.solve(a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("n", [1, 2, 3, 32, 33])
def test_eigh_of_small_matrices_reads_their_lower_triangles(n, dtype):
    x = drawn((40, n, n), dtype)
    below = np.tril(x, -1)
    whole = below + below.conj().mT + x.real * np.eye(n)
    values, vectors = parts(lt.linalg.eigh(x))
    tolerance = 50 * n * np.finfo(dtype).eps
    assert_allclose(values, np.linalg.eigvalsh(x), atol=tolerance)
    assert_allclose(lt.linalg.eigvalsh(x), np.linalg.eigvalsh(x), atol=tolerance)
    assert_allclose(vectors * values[:, None] @ vectors.conj().mT, whole, atol=tolerance)
    assert not vectors[:, 0].imag.any()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", NAMES)
def test_a_matrix_that_is_not_finite_ends_quietly(name, bad, capfd):
    x = np.stack([np.eye(3) * 2] * 2)
    x[1, 1, 1] = bad
    if name in ITERATIVE:
        with pytest.raises(ValueError, match=f"lt_linalg_{name}: matrix 1 is not finite"):
            getattr(lt.linalg, name)(x)
    else:
        with np.errstate(all="ignore"):
            expected = parts(getattr(np.linalg, name)(x))
        for ours, theirs in zip(parts(getattr(lt.linalg, name)(x)), expected, strict=True):
            assert_allclose(ours[0], theirs[0])
            assert np.isinf(bad) or np.isnan(ours[1]).any()  # Which are NaN is LAPACK's affair.
    assert capfd.readouterr() == ("", "")


def test_gradients_are_finite_at_singular_matrices_and_equal_values():
    assert_allclose(lt.grad(lt.linalg.det)(SINGULAR), [[4, -2], [-2, 1]], atol=1e-12)
    assert_allclose(lt.grad(lambda x: lt.linalg.eigh(x)[0].sum())(np.eye(3)), np.eye(3))
    assert_allclose(lt.grad(lambda x: lt.linalg.svd(x).S.sum())(np.eye(3)), np.eye(3))
    assert_allclose(lt.grad(lambda x: lt.linalg.pinv(x).sum())(np.eye(2)), -np.ones((2, 2)))


def test_a_compiled_function_replays_its_decompositions_and_their_gradients(counters):
    def likelihood(xp, x):
        factor = xp.linalg.cholesky(x @ x.T)
        return xp.linalg.solve(factor, x).sum() + xp.linalg.slogdet(factor)[1]

    step = lt.compile(lt.grad(lambda x: likelihood(lt, x)))
    for x in RANDOM.normal(size=(3, 4, 6)):
        theirs = torch.tensor(x, requires_grad=True)
        likelihood(torch, theirs).backward()
        assert_allclose(step(lt.asarray(x)), theirs.grad, atol=1e-10)
    assert counters("lt::linalg_cholesky") == 1
    assert counters("fallback::linalg_slogdet") >= 3


def test_without_lapack_the_error_names_the_cause_and_the_rest_works(run_python):
    source = """
        import lazytensor as lt, pytest
        with pytest.raises(NotImplementedError, match="lt_linalg_inv: LT_LAPACK is no library"):
            lt.linalg.inv(lt.eye(2))
        assert lt.linalg.matrix_norm(lt.eye(4)).item() == 2
        lt.debug.set_setting("LT_LAPACK", None)
        assert lt.linalg.det(lt.eye(2)).item() == 1
    """
    run_python(source, LT_LAPACK="/nonexistent/liblapacke.so")


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transforms_along_one_axis(name, norm):
    x = RANDOM.normal(size=(9, 2)) + (0 if name in ("rfft", "ihfft") else 1j)
    for n in None, 7:
        expected = getattr(np.fft, name)(x, n, 0, norm)
        assert_allclose(getattr(lt.fft, name)(x, n=n, axis=0, norm=norm), expected, atol=1e-13)


@pytest.mark.parametrize("n", [2, 4, 6, 10, 34, 36, 68, 94, 250, 2 * 19 * 23])
def test_real_transforms_of_even_lengths_and_their_gradients(n):
    x, real, imaginary = (RANDOM.normal(size=(3, k)) for k in (n, n // 2 + 1, n // 2 + 1))
    assert_allclose(lt.fft.rfft(x), np.fft.rfft(x), atol=1e-12)
    assert_allclose(
        lt.fft.irfft(real + 1j * imaginary), np.fft.irfft(real + 1j * imaginary), atol=1e-14
    )

    def filtered(xp, x):
        return (xp.fft.irfft(xp.fft.rfft(x) * xp.asarray(real + 1j * imaginary)) ** 2).sum()

    theirs = torch.tensor(x, requires_grad=True)
    filtered(torch, theirs).backward()
    assert_allclose(lt.grad(lambda x: filtered(lt, x))(lt.asarray(x)), theirs.grad, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_eigenvalues_of_a_real_matrix_are_real_or_exact_conjugates(dtype):
    x = RANDOM.normal(size=(20, 7, 7)).astype(dtype)
    values, vectors = parts(lt.linalg.eig(x))
    assert np.array_equal(np.sort(values), np.sort(values.conj()))
    assert np.array_equal((values.imag == 0).sum(1), (np.linalg.eigvals(x).imag == 0).sum(1))
    tolerance = 100 * np.finfo(dtype).eps
    assert_allclose(x @ vectors, vectors * values[:, None], atol=tolerance)
    assert_allclose(np.linalg.norm(vectors, axis=1), 1, tolerance)


def test_frequencies_and_shifts():
    for n in 1, 6, 7:
        assert_allclose(lt.fft.fftfreq(n, d=0.5), np.fft.fftfreq(n, 0.5), rtol=1e-6)
        assert_allclose(lt.fft.rfftfreq(n, dtype=lt.float64), np.fft.rfftfreq(n))
        x = np.arange(3 * n).reshape(3, n)
        assert np.array_equal(lt.fft.fftshift(x), np.fft.fftshift(x))
        assert np.array_equal(lt.fft.ifftshift(x, axes=1), np.fft.ifftshift(x, 1))
    assert lt.fft.fft(lt.ones(4)).tolist() == [4, 0, 0, 0]
    with pytest.raises(ValueError, match="lt_fftn: cannot transform 0 points"):
        lt.fft.fft(lt.ones(0))


def test_a_long_prime_is_accurate_in_memory_that_is_linear():
    x = RANDOM.normal(size=100_003).astype(np.float32)
    lt.metrics.clear_all()
    before = lt.Device().memory()["live"]
    error = np.asarray(lt.fft.fft(x)) - np.fft.fft(x.astype(float))
    assert np.abs(error).max() < 5e-6 * len(x) ** 0.5
    assert lt.Device().memory()["peak"] - before < 60 * x.nbytes


def test_scikit_learn_gives_numpys_results(run_python):
    source = """
        import numpy as np, sklearn, lazytensor as lt
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.linear_model import Ridge

        sklearn.set_config(array_api_dispatch=True)
        x = np.random.default_rng(0).normal(size=(60, 4))
        classes = np.argmax(x[:, :3], axis=1)
        for model, y, method in [
            (PCA(2, svd_solver="full"), None, "transform"),
            (PCA(2, svd_solver="covariance_eigh"), None, "transform"),
            (Ridge(solver="svd"), x @ [1, 2, 3, 4], "predict"),
            (LinearDiscriminantAnalysis(), classes, "predict_proba"),
        ]:
            expected = getattr(model.fit(x, y), method)(x)
            model.fit(lt.asarray(x), y if y is None else lt.asarray(y))
            result = getattr(model, method)(lt.asarray(x))
            assert isinstance(result, lt.Tensor)
            np.testing.assert_allclose(np.asarray(result), expected, atol=1e-10)
    """
    run_python(source, SCIPY_ARRAY_API="1")
