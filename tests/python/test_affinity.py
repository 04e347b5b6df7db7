"""The pool uses the processors that the user allows, even where OpenMP binds the main thread."""

import os

import pytest

PROCESSORS = sorted(os.sched_getaffinity(0))[:2]

pytestmark = pytest.mark.skipif(len(PROCESSORS) < 2, reason="needs two processors")

SCRIPT = """
    import glob, os, sys, time

    def compute():
        import lazytensor as lt
        for _ in range(3):
            lt.sum(lt.exp(lt.ones(1 << 22))).tolist()
            time.sleep(0.01)

    def pin(processors):
        os.sched_setaffinity(0, processors)

    first, second = map(int, sys.argv[2:])
    pin({first, second})
    exec(sys.argv[1])
    compute()
    tasks = glob.glob("/proc/self/task/*")
    ours = [task for task in tasks if open(f"{task}/comm").read() == "lazytensor\\n"]
    masks = [os.sched_getaffinity(int(os.path.basename(task))) for task in ours]
    print(len(set().union(os.sched_getaffinity(0), *masks)))
"""


@pytest.mark.parametrize(
    ("steps", "processors_used"),
    [
        ("import torch; assert os.sched_getaffinity(0) == {first}", 2),
        ("compute(); import torch", 2),
        ("pin({first}); import torch", 1),
        ("import torch; pin({second})", 1),
    ],
)
def test_binding_by_openmp_is_undone_and_that_by_the_user_is_not(
    steps, processors_used, run_python
):
    done = run_python(
        SCRIPT, steps, *map(str, PROCESSORS), OMP_PROC_BIND="true", OMP_PLACES="threads"
    )
    assert int(done.stdout) == processors_used


@pytest.mark.parametrize("before_binding", ["", "lt.asarray(array, copy=True)"])
def test_a_large_copy_leaves_the_core_to_which_openmp_binds_its_caller(before_binding, run_python):
    script = """
        import os, sys, threading, time
        import numpy as np
        import lazytensor as lt

        def watch():
            known = {*os.listdir("/proc/self/task")}
            while not seen:
                for task in {*os.listdir("/proc/self/task")} - known:
                    try:
                        if len(os.sched_getaffinity(int(task))) > 1:
                            seen.append(task)
                    except ProcessLookupError:
                        pass

        array, seen = np.ones(1 << 24, np.float32), []
        exec(sys.argv[1])
        import torch
        lt.asarray(array, copy=True)
        threading.Thread(target=watch, daemon=True).start()
        deadline = time.monotonic() + 30
        while not seen and time.monotonic() < deadline:
            lt.asarray(array, copy=True)
        print(len(os.sched_getaffinity(0)), bool(seen))
    """
    binding = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    done = run_python(script, before_binding, LT_DEVICE="cpu", LT_NUM_THREADS="2", **binding)
    assert done.stdout.split() == ["1", "True"]
