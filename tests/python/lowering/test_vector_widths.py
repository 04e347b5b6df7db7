"""The CPU schedules at the vector widths of older processors, through LT_CPU_FEATURES."""

import re
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent
BITS = {"sse": 128, "avx2": 256}


@pytest.mark.parametrize("features", BITS)
@pytest.mark.parametrize("file", ["test_contractions.py", "test_guard_pages.py", "../test_kept.py"])
def test_contractions_pass_their_tests_on_narrower_vectors(file, features, run_python):
    """Each width takes a seeded half of them, and the processor's own width has run them all."""
    script = """
        import random, sys, pytest

        class InThisProcess:
            def pytest_collection_modifyitems(self, items):
                items[:] = [item for item in items if "run_python" not in item.fixturenames]
                random.Random(0).shuffle(items)
                items[:] = items[int(sys.argv[2]) :: 2]

        sys.stdout = sys.stderr  # which run_python shows on a failure
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", sys.argv[1]], [InThisProcess()]))
    """
    run_python(script, FOLDER / file, str([*BITS].index(features)), LT_CPU_FEATURES=features)


def test_two_widths_give_the_same_results_up_to_rounding(run_python, tmp_path):
    script = """
        import sys, numpy as np, lazytensor as lt

        def normal(*shape):
            return lt.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))

        x = normal(131, 1101)
        whole = lt.round(x * 2)
        results = {
            "product": x @ normal(1101, 291),
            "product_with_a_vector": x @ normal(1101),
            "convolution": lt.nn.conv(normal(1, 33, 15, 13), normal(41, 33, 3, 3), padding=1),
            "attention": lt.nn.scaled_dot_product_attention(*[normal(3, 151, 32)] * 3),
            "softmax": lt.nn.softmax(x),
            "sum": lt.sum(x, axis=1),
            "transform": lt.fft.irfftn(lt.fft.rfftn(x[:30, :1008])),
            "exact_product": whole @ whole.mT,
            "exact_maximum": lt.max(x, axis=1),
            "exact_sort": lt.sort(x),
            "exact_order": lt.argsort(lt.reshape(whole, (-1,))),
        }
        np.savez(sys.argv[1], **{name: np.asarray(result) for name, result in results.items()})
        print(lt.debug.device_report())
    """

    def run(**variables):
        report = run_python(script, tmp_path / "results.npz", LT_DEVICE="cpu", **variables).stdout
        bits = int(re.search(r"registers of (\d+) bits", report)[1])
        return bits, dict(np.load(tmp_path / "results.npz"))

    widest, expected = run()
    narrower = {features: bits for features, bits in BITS.items() if bits < widest}
    if not narrower:
        pytest.skip("this processor has only one vector width")
    for features, wanted_bits in narrower.items():
        bits, results = run(LT_CPU_FEATURES=features)
        assert bits == wanted_bits
        for name, result in results.items():
            tolerance = 0 if name.startswith("exact") else 1e-5 * abs(expected[name]).max()
            np.testing.assert_allclose(result, expected[name], 0, tolerance, err_msg=name)


def test_a_mistyped_level_is_an_error_that_names_the_variable(run_python):
    script = "import lazytensor as lt; lt.ones(3)"
    done = run_python(script, status=1, LT_DEVICE="cpu", LT_CPU_FEATURES="avx-2")
    assert "the bundled driver: LT_CPU_FEATURES must be sse, avx2 or" in done.stderr
