"""The NVIDIA device, as far as it can be checked with no GPU.

The library runs over a stand-in for libcuda, which copies memory and saves PTX, and runs no kernel.
NVIDIA's packages supply ptxas and cuda.h. With LT_TEST_EXHAUSTIVE=1, ptxas gets the modules of
the whole op case table, and not a sample.
"""

import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import pytest

from lazytensor._library import library_path

ROOT = Path(__file__).parents[3]
STAND_IN = str(Path(library_path()).parent / "stand_in")
EXHAUSTIVE = os.environ.get("LT_TEST_EXHAUSTIVE") == "1"
SPILLED_BY_CHOICE = 16  # bytes: ptxas gives up a word or two where one more group then fits


def installed_file(package, name):
    return next(file.locate() for file in distribution(package).files if file.name == name)


@pytest.fixture
def run_on_cuda(tmp_path):
    """Runs a script on the stand-in, and returns the distinct PTX files that it loaded."""

    def run(source, *arguments):
        environment = os.environ | {
            "PYTHONPATH": str(ROOT / "bindings" / "python"),
            "LD_LIBRARY_PATH": STAND_IN,
            "STAND_IN_PTX_DIR": str(tmp_path),
            "LT_DEVICE": "cuda",
            "LT_CACHE_DIR": "off",
        }
        command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return list({file.read_text(): file for file in sorted(tmp_path.glob("*.ptx"))}.values())

    return run


def merge(files):
    """Puts modules into one file under names of their own, as ptxas is slow to start."""
    parts = []
    for number, file in enumerate(files):
        header, mark, body = file.read_text().partition(".address_size 64")
        body = body.replace("lt_entry_", f"lt_entry_{number}_")
        for name in re.findall(r"^\.[^(\n]*? ([\w$]+)(?:\[|;| =)", body, re.MULTILINE):
            body = re.sub(rf"(?<![\w$.]){re.escape(name)}(?![\w$])", f"{name}_m{number}", body)
        parts.append(body if number else header + mark + body)
    merged = files[0].with_suffix(".merged")
    merged.write_text("".join(parts))
    return merged


def assemble(files):
    """What ptxas reports for both architectures. It fails on an unresolved symbol."""
    # A file may hold only 64 KB of constants, so modules that have any stay apart.
    apart = [file for file in files if ".const" in file.read_text()]
    others = sorted(set(files) - set(apart))
    files = apart + [merge(others[start : start + 50]) for start in range(0, len(others), 50)]
    ptxas = installed_file("nvidia-cuda-nvcc", "ptxas")

    def report(file, architecture):
        command = [ptxas, "-v", f"-arch={architecture}", file, "-o", f"{file}.{architecture}"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(report, file, name) for file in files for name in ("sm_80", "sm_90")]
        return [job.result() for job in jobs]


def most_spilled_bytes(files):
    report = "".join(assemble(files))
    return max(map(int, re.findall(r"(\d+) bytes (?:spill|stack frame)", report)))


def test_our_declarations_match_the_toolkits_header():
    source = """
        #include <cuda.h>
        #include "driver/nvidia/cuda_api.h"
        #define SAME(ours, theirs) _Static_assert((ours) == (theirs), #theirs);
        #define CONSTANT(ours, theirs, value) SAME(value, theirs)
        CUDA_CONSTANTS(CONSTANT)
        /* A second declaration must agree, and the plain name must stand for our version. */
        #define FUNCTION(name, version, parameters) CudaResult cu##name##version parameters; \\
            SAME(&cu##name, &cu##name##version)
        CUDA_FUNCTIONS(FUNCTION)
        #define FIELD(ours, theirs) \\
            SAME(offsetof(CudaLaunch, ours), offsetof(CUDA_KERNEL_NODE_PARAMS, theirs))
        FIELD(function, func) FIELD(grid[0], gridDimX) FIELD(grid[2], gridDimZ)
        FIELD(block[0], blockDimX) FIELD(block[2], blockDimZ) FIELD(shared_bytes, sharedMemBytes)
        FIELD(arguments, kernelParams) FIELD(extra, extra) FIELD(kernel, kern) FIELD(context, ctx)
        SAME(sizeof(CudaLaunch), sizeof(CUDA_KERNEL_NODE_PARAMS))
    """
    include = installed_file("nvidia-cuda-runtime", "cuda.h").parent
    command = ["gcc", "-fsyntax-only", "-xc", "-", f"-I{ROOT}", f"-I{include}"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_op_cases_become_ptx_that_ptxas_accepts(run_on_cuda):
    files = run_on_cuda(
        """
        import sys
        sys.path += [f"{sys.argv[1]}/tools", f"{sys.argv[1]}/tests/python/cases"]
        import c_ops, test_op_cases as table
        from case import Draw, expected_results

        DEVICE_ERROR, COMPILE_ERROR = 9, 10
        pairs = [(name, dtype) for name in table.CASES for dtype in table.accepted_dtypes(name)]
        for name, dtype in pairs[:: int(sys.argv[2])]:
            for arguments, layout in table.trials(name, dtype):
                count = len(expected_results(table.CASES[name], arguments, dtype))
                try:
                    with c_ops.scope():
                        results = c_ops.call(name, arguments, layout, list_length=count)
                        for result in results if isinstance(results, list) else [results]:
                            c_ops.download(result)
                except c_ops.LibraryError as error:
                    # With no kernel run, indices and counts are garbage, and may be refused.
                    if c_ops.library.lt_last_status() in (DEVICE_ERROR, COMPILE_ERROR):
                        sys.exit(f"{name}, {dtype}: {error}")
        """,
        ROOT,
        "1" if EXHAUSTIVE else "61",
    )
    assert "".join(assemble(files)).count("Compiling entry") >= 2 * len(files) > 50


def test_matmul_and_row_kernels_keep_their_values_in_registers(run_on_cuda):
    files = run_on_cuda(
        """
        import lazytensor as lt, numpy as np

        def tensor(*shape):
            return lt.asarray(np.zeros(shape, np.float32))

        x, square, weight = tensor(4096, 1024), tensor(1024, 1024), tensor(1024)
        centred = x - lt.mean(x, axis=1, keepdims=True)
        spread = lt.sqrt(lt.mean(centred * centred, axis=1, keepdims=True) + 1e-5)
        lt.eval(centred / spread * weight + weight)
        lt.eval(lt.nn.softmax(x, axis=1))
        lt.eval(lt.tanh(x @ square + weight))
        lt.eval(square.T @ square)
        lt.eval(tensor(1, 1024) @ square)
        lt.eval(tensor(12, 512, 64) @ tensor(12, 64, 512))
        lt.eval(lt.astype(square, lt.float64) @ lt.astype(square, lt.float64))
        lt.wait()
        """
    )
    assert len(files) >= 8
    assert any("shfl.sync.bfly" in file.read_text() for file in files)
    assert most_spilled_bytes(files) <= SPILLED_BY_CHOICE


def test_attention_keeps_its_tiles_in_registers(run_on_cuda):
    files = run_on_cuda(
        """
        import lazytensor as lt, numpy as np

        def attend(*inputs):
            return lt.sum(lt.nn.scaled_dot_product_attention(*inputs, causal=True))

        for width in 64, 128:
            inputs = [lt.asarray(np.zeros((8, 1024, width), np.float32)) for _ in range(3)]
            gradients = lt.grad(attend, argnums=(0, 1, 2))(*inputs)
            assert lt.debug.graph(*gradients).count(": attention (") == 4
            lt.eval(*gradients)
        lt.wait()
        """
    )
    assert most_spilled_bytes(files) <= SPILLED_BY_CHOICE


CALLS = """
        import ctypes, lazytensor as lt, numpy as np

        class StandIn(ctypes.Structure):
            _fields_ = [("settings", ctypes.c_char * 20), ("log", ctypes.c_char * 65536)]

        def calls():
            # Those since the last time.
            lt.wait()
            stand_in = StandIn.in_dll(ctypes.CDLL("libcuda.so.1"), "stand_in")
            log, stand_in.log = stand_in.log, b""
            return log.decode().split()
"""


def test_a_replayed_program_is_one_graph_launch(run_on_cuda):
    run_on_cuda(
        CALLS
        + """
        step = lt.compile(lambda x: lt.sum(lt.tanh(lt.tanh(x @ x) @ x) @ x))
        x = lt.asarray(np.zeros((256, 256), np.float32))
        for _ in range(4):
            lt.eval(step(x))
            latest = calls()
        assert latest.count("cuGraphLaunch") == 1 and "cuLaunchKernel" not in latest, latest
        """
    )


def test_a_run_of_one_kernel_is_one_launch_and_is_timed(run_on_cuda):
    run_on_cuda(
        CALLS
        + """
        lt.eval(lt.tanh(lt.asarray(np.zeros(100, np.float32))))
        assert calls().count("cuLaunchKernel") == 1
        assert lt.metrics.metric_data("ExecuteTime")[:2] == (1, 1e6)
        """
    )


def test_listing_devices_makes_no_context(run_on_cuda):
    run_on_cuda(
        CALLS
        + """
        devices = lt.__array_namespace_info__().devices()
        assert {"cuda:0", "cuda:1"} <= {device.name for device in devices}
        assert "cuDevicePrimaryCtxRetain" not in calls()
        assert np.asarray(lt.asarray([1.0, 2.0], device=devices[-1])).tolist() == [1, 2]
        assert calls().count("cuDevicePrimaryCtxRetain") == 1
        """
    )


def test_memory_that_was_exported_is_reused_only_after_the_consumers_work(run_on_cuda):
    run_on_cuda(
        CALLS
        + """
        from types import SimpleNamespace

        x = lt.asarray(np.zeros(100, np.float32))
        for reuse, call in (lambda: lt.eval(x + 1), "cuLaunchKernel"), (x.device.trim, "cuMemFree"):
            y = x + 2
            methods = {"__dlpack__": y.__dlpack__, "__dlpack_device__": y.__dlpack_device__}
            consumer = lt.from_dlpack(SimpleNamespace(**methods))
            calls()
            del y, methods, consumer
            reuse()
            latest = calls()
            assert latest.index("cuCtxSynchronize") < latest.index(call), latest
        lt.eval(x + 1)
        assert "cuCtxSynchronize" not in calls()
        """
    )


def test_dlpack_shares_cuda_memory_and_names_the_stream(run_on_cuda):
    run_on_cuda(
        """
        import ctypes, lazytensor as lt, numpy as np

        def address(tensor):
            get = ctypes.pythonapi.PyCapsule_GetPointer
            get.restype, get.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
            capsule = tensor.__dlpack__(stream=7)
            managed = get(capsule, b"dltensor")
            assert list((ctypes.c_int32 * 2).from_address(managed + 8)) == [2, 1]
            return ctypes.c_void_p.from_address(managed).value

        class Producer:
            def __dlpack_device__(self):
                return x.__dlpack_device__()

            def __dlpack__(self, **options):
                assert options["stream"] == 1
                return x.__dlpack__(**options)

        values = np.arange(6, dtype=np.float32).reshape(2, 3)
        x = lt.asarray(values, device="cuda:1")
        assert x.__dlpack_device__() == (2, 1)
        assert np.array_equal(np.from_dlpack(x, device="cpu"), values)
        shared, copied = lt.from_dlpack(Producer()), lt.from_dlpack(Producer(), copy=True)
        assert shared.device == copied.device == x.device
        assert address(shared) == address(x) != address(copied)
        on_host = lt.from_dlpack(Producer(), device="cpu")
        assert on_host.__dlpack_device__() == (1, 0)
        for tensor in shared, copied, on_host:
            assert np.array_equal(np.asarray(tensor), values)
        """
    )


def test_cuda_is_used_only_by_name(run_python):
    script = """
        import lazytensor as lt
        print(lt.asarray(1.0).device)
    """
    assert "cuda" not in run_python(script, LD_LIBRARY_PATH=STAND_IN, LT_DEVICE="").stdout
    assert "cuda:1" in run_python(script, LD_LIBRARY_PATH=STAND_IN, LT_DEVICE="cuda:1").stdout
