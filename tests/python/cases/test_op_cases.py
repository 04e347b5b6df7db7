"""Every op of the table agrees with NumPy or PyTorch, on the device that LT_DEVICE names.

Compiling is what takes the time, so only each op's main dtype runs every call in every layout.
With LT_TEST_EXHAUSTIVE=1 in the environment, all dtypes do.
"""

import os
import tempfile
from pathlib import Path

import c_ops
import elementwise_cases
import linalg_cases
import network_cases
import numpy as np
import pytest
import reduction_cases
import shape_cases
from c_ops import DTYPES, OPS, contiguous, download, stepped, transposed
from case import Draw, assert_matches, expected_results, kind_of

CASES = elementwise_cases.CASES | shape_cases.CASES | reduction_cases.CASES | network_cases.CASES
CASES |= linalg_cases.CASES
READS_VALUES = {"nonzero", "index", "index_assign", "index_put", "repeat"} | {
    name for name in OPS if "unique" in name
}
EXHAUSTIVE = os.environ.get("LT_TEST_EXHAUSTIVE") == "1"


def accepted_dtypes(name):
    return [dtype for dtype in DTYPES if kind_of(dtype) in OPS[name].dtypes]


def main_dtype(name):
    preferred = map(np.dtype, ["float32", "int32", "complex64"])
    return next(dtype for dtype in preferred if dtype in accepted_dtypes(name))


def trials(name, dtype):
    """The arguments and layouts to run."""
    case = CASES[name]
    calls = case.calls(Draw(dtype))
    if case.needs_layout:
        return [(call, contiguous) for call in calls]
    if EXHAUSTIVE or dtype == main_dtype(name):
        others = [(call, layout) for call in calls[:3] for layout in (stepped, transposed)]
        return [(call, contiguous) for call in calls] + others
    if case.runs_all_calls:
        return [(call, contiguous) for call in calls]
    return [(calls[0], contiguous), (calls[:2][-1], stepped)]


def describe(value):
    if isinstance(value, list | tuple):
        return f"({', '.join(map(describe, value))})"
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else str(value)


def results_of(name, arguments, layout, expected):
    results = c_ops.call(name, arguments, layout, list_length=len(expected))
    return results if isinstance(results, list) else [results]


def check_results(results, name, arguments, expected):
    arrays = CASES[name].settle(*map(download, results))
    for array, reference in zip(arrays, expected, strict=True):
        assert_matches(array, reference, CASES[name].accuracy, arguments)


def check_functional(name, arguments, layout, expected):
    check_results(results_of(name, arguments, layout, expected), name, arguments, expected)


def check_saved(name, arguments, layout, expected):
    with tempfile.TemporaryDirectory() as folder:
        try:
            results = c_ops.through_a_saved_program(
                lambda: results_of(name, arguments, layout, expected), Path(folder, "case.lt")
            )
        except c_ops.LibraryError as error:
            if name in READS_VALUES and "being captured" in str(error):
                return
            if name.startswith("linalg_") and "host step" in str(error):
                return
            raise
    check_results(results, name, arguments, expected)


def check_out(name, arguments, layout, expected):
    """The destination has another shape, and is resized."""
    out = c_ops.upload(np.zeros(2, expected[0].dtype))
    c_ops.call_variant(name, "out", arguments, layout, out)
    assert_matches(download(out), expected[0], CASES[name].accuracy, arguments)


def check_write_through_view(name, variant, arguments, expected):
    before = arguments[0] if variant == "inplace" else np.ones(expected.shape, expected.dtype)
    guarded = c_ops.spread(before)
    base = c_ops.upload(guarded)
    view = c_ops.gathered(base)
    if variant == "inplace":
        c_ops.call_variant(name, variant, [view, *arguments[1:]], contiguous)
    else:
        c_ops.call_variant(name, variant, arguments, contiguous, view)
    after = download(base)
    assert_matches(after[..., -2::-2], expected, CASES[name].accuracy, arguments)
    assert np.array_equal(after[..., ::2], guarded[..., ::2]), "a guard was overwritten"


def fits_in_place(arguments, expected):
    x = arguments[0]
    return isinstance(x, np.ndarray) and (x.shape, x.dtype) == (expected.shape, expected.dtype)


def check_in_place(name, arguments, layout, expected):
    tensor = layout(arguments[0])
    c_ops.call_variant(name, "inplace", [tensor, *arguments[1:]], layout)
    assert_matches(download(tensor), expected[0], CASES[name].accuracy, arguments)


def test_every_op_of_the_table_has_a_case():
    assert sorted(CASES) == sorted(OPS)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in OPS if name in CASES for dtype in accepted_dtypes(name)],
    ids=str,
)
def test_op_agrees_with_its_reference(name, dtype):
    for number, (arguments, layout) in enumerate(trials(name, dtype)):
        expected = expected_results(CASES[name], arguments, dtype)
        checks = [check_functional]
        if number == 0 or EXHAUSTIVE:
            checks.append(check_saved)
        if number == 0 and "out" in OPS[name].variants:
            checks.append(check_out)
        if number == 0 and "inplace" in OPS[name].variants and fits_in_place(arguments, *expected):
            checks.append(check_in_place)
        for check in checks:
            try:
                with c_ops.scope():
                    check(name, arguments, layout, expected)
            except (AssertionError, c_ops.LibraryError) as error:
                call = f"{check.__name__}: {name}{describe(arguments)}, {layout.__name__}"
                raise pytest.fail.Exception(f"{call}: {error}", pytrace=False) from None


@pytest.mark.parametrize(
    ("name", "variant"),
    [(name, variant) for name in OPS if name in CASES for variant in OPS[name].variants],
)
def test_variant_writes_through_a_view_and_nowhere_else(name, variant):
    for dtype in [main_dtype(name), np.dtype(bool)]:
        for arguments in CASES[name].calls(Draw(dtype)):
            (expected,) = expected_results(CASES[name], arguments, dtype)
            if expected.shape and (variant == "out" or fits_in_place(arguments, expected)):
                with c_ops.scope():
                    check_write_through_view(name, variant, arguments, expected)
                return
    pytest.fail("no call of the case suits this variant")
