"""Saved programs in the install with no LLVM: the first result beside a new ONNX Runtime session,
and the steady speed beside the process that exported them."""

import logging
import re
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import export_models
import numpy as np
import torch

import lazytensor as lt
import lazytensor.torch

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "build" / "serving"
ROUNDS = 7
SECONDS_OF_RUNS = 2

# Python's start and the imports are not counted. Each level of optimisation is tried.
ONNX_RUNTIME = """
import sys, time, numpy, onnxruntime
inputs = list(numpy.load(sys.argv[2]).values())
options = onnxruntime.SessionOptions()
options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, sys.argv[3])
start = time.perf_counter()
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
session.run(None, {each.name: x for each, x in zip(session.get_inputs(), inputs)})
print(1e3 * (time.perf_counter() - start))
"""
ONNX_LEVELS = "ORT_DISABLE_ALL", "ORT_ENABLE_ALL"


def output_of(*command: object, bare: bool = False) -> str:
    """A bare command has no environment, and so no kernel cache."""
    words = list(map(str, command))
    environment: dict[str, str] | None = {} if bare else None
    return subprocess.run(words, env=environment, check=True, capture_output=True, text=True).stdout


def install() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    build, libraries = ROOT / "build" / "release", FOLDER / "lib"
    output_of("cmake", "--install", build, "--component", "serving", "--prefix", FOLDER)
    size = sum(file.lstat().st_size for file in FOLDER.rglob("*") if file.is_file())
    print(f"the runtime takes {size / 1e6:.1f} MB")
    linking = libraries / "liblazytensor.so.1", f"-Wl,-rpath,{libraries}", "-lm", "-pthread"
    source = ROOT / "examples" / "serve.c"
    output_of("cc", "-O2", f"-I{ROOT}/include", source, *linking, "-o", FOLDER / "serve")


def median_milliseconds(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_OF_RUNS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def write_files(stem: Path, model: torch.nn.Module, requests: list[export_models.Request]) -> None:
    export_models.export(stem, model, requests, "all")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, requests[0], f"{stem}.onnx", verbose=False)
    np.savez(f"{stem}.npz", *(x.numpy() for x in requests[0]))
    lt.save(f"{stem}.arguments", {str(place): x for place, x in enumerate(requests[0])})


def measure(name: str) -> None:
    stem, (model, requests) = FOLDER / name, export_models.MODELS[name]()
    write_files(stem, model, requests)
    served = output_of(FOLDER / "serve", f"{stem}.lt", f"{stem}.requests.safetensors", bare=True)
    print(f"{name}: {served.splitlines()[-1]}")
    compiled = torch.compile(model, backend=lazytensor.torch.backend, options={"freezing": True})
    for _ in range(3):
        compiled(*requests[0])
    figures: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        command = (
            FOLDER / "bin/lazytensor",
            "time",
            f"{stem}.lt",
            "--arguments",
            f"{stem}.arguments",
        )
        loading, first, later = map(
            float, re.findall(r"([\d.]+) ms", output_of(*command, bare=True))
        )
        taken = {"first result, saved": loading + first}
        for level in ONNX_LEVELS:
            script = sys.executable, "-c", ONNX_RUNTIME, f"{stem}.onnx", f"{stem}.npz", level
            taken[f"first result, ONNX Runtime with {level}"] = float(output_of(*script))
        taken["steady, saved"] = later
        taken["steady, torch.compile with freezing"] = median_milliseconds(
            lambda: compiled(*requests[0])
        )
        for label, value in taken.items():
            figures.setdefault(label, []).append(value)
    for label, values in figures.items():
        print(f"  {label:50} {statistics.median(values):8.2f} ms")


if __name__ == "__main__":
    install()
    with torch.no_grad():
        for model_name in export_models.MODELS:
            measure(model_name)
