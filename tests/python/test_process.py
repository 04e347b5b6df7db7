"""The package is a good guest in a Python process."""

import os

import numpy as np
import pytest

USE_LAZYTENSOR = """
import lazytensor as lt
size += 1
assert lt.sum(lt.{function}(lt.zeros(size)) + 1).item() == size
"""
# Each loads an LLVM of its own, and those that can generate code with it do.
USE_OTHER = {
    "torch": "import torch, triton\nassert (torch.ones(2) + 1).sum() == 4",
    "jax": "import jax\nassert jax.jit(lambda x: x * size)(2) == 2 * size",
    "numba": "import numba\nassert numba.njit(lambda x: x * size)(2) == 2 * size",
}


@pytest.mark.parametrize("first", ["lazytensor", "other"])
@pytest.mark.parametrize("other", USE_OTHER)
def test_it_compiles_beside_another_llvm(run_python, other, first):
    ours = [USE_LAZYTENSOR.format(function=function) for function in ("sin", "tanh")]
    theirs = USE_OTHER[other]
    turns = [ours[0], theirs] if first == "lazytensor" else [theirs, ours[0]]
    run_python("\n".join(["size = 3", *turns, ours[1], theirs]), JAX_PLATFORMS="cpu")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_compute_and_return_tensors(run_python, method):
    script = """
        import multiprocessing, sys
        import lazytensor as lt

        def work(n):
            return lt.sum(lt.cos(inherited * 0)) * n + lt.max(pending)

        inherited = lt.ones(1 << 20) + 1
        lt.sync()
        pending = inherited * 2
        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                results = pool.map(work, range(4))
            expected = [(1 << 20) * n + 4 for n in range(4)]
            assert [x.item() for x in results] == [work(n).item() for n in range(4)] == expected
    """
    run_python(script, method, LT_DEVICE="cpu")


def test_forking_while_another_thread_computes_hangs_nobody(run_python):
    script = """
        import os, threading
        import lazytensor as lt

        def step(n):
            assert lt.sum(lt.ones(n) + 1).item() == 2 * n

        def churn():
            n = 1 << 16
            while not done.is_set():
                step(n := n + 1)

        done = threading.Event()
        thread = threading.Thread(target=churn)
        thread.start()
        for n in range(1, 11):
            if (child := os.fork()) == 0:
                step(n << 15)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        done.set()
        thread.join()
    """
    run_python(script, LT_DEVICE="cpu")


def test_exits_at_random_moments_of_three_threads_compiles_end_cleanly(run_python):
    script = """
        import itertools, sys, threading, time
        import lazytensor as lt

        def keep_compiling(x):
            for number in numbers:
                y = x
                for bit in bin(number)[3:]:
                    y = y + x if bit == "1" else x - y
                y.tolist()

        numbers = itertools.count(2)
        for _ in range(3):
            threading.Thread(target=lambda: keep_compiling(lt.ones(2)), daemon=True).start()
        time.sleep(float(sys.argv[1]))
        sys.exit(42)
    """
    count = 1000 if os.environ.get("LT_TEST_EXHAUSTIVE") == "1" else 20
    for delay in np.random.default_rng(0).uniform(0, 0.15, count):
        run_python(script, str(delay), status=42, LT_CACHE_DIR="off")


@pytest.mark.parametrize("wait", ["lt.wait()", "result.item()"])
def test_ctrl_c_ends_a_long_wait(run_python, wait):
    script = f"""
        import ctypes, os, signal, threading
        import lazytensor as lt
        from lazytensor._library import c

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = lt.arange(float(1 << 18))
        result = lt.sum(lt.sum(lt.sin(x[:, None] * x), axis=1))
        lt.sync()
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {wait}
        except KeyboardInterrupt:
            is_done = ctypes.c_bool()
            c.lt_wait_for(None, 0, ctypes.byref(is_done))
            os._exit(1 if is_done else 42)
    """
    run_python(script, status=42, LT_NUM_THREADS="2")


def test_importing_loads_no_other_package_and_starts_no_thread(run_python):
    run_python("""
        import os, sys
        before = set(sys.modules)
        import lazytensor
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        assert loaded - sys.stdlib_module_names == {"lazytensor"}
        assert len(os.listdir("/proc/self/task")) == 1
    """)


def test_a_missing_library_says_what_to_do(run_python, tmp_path):
    done = run_python("import lazytensor", status=1, LT_LIBRARY_DIR=str(tmp_path))
    assert f"ImportError: there is no {tmp_path}/liblazytensor.so.1: build" in done.stderr
