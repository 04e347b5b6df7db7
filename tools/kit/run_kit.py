"""Tests and times one device within a time limit, and writes one report. It sends nothing.

It runs from a checkout, and from the archive of `tools/dev kit`, which has the same layout.
"""

import argparse
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from child import GRACE_SECONDS, Child
from sampling import Sample

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "bindings/python/lazytensor/bin/lazytensor"
if not COMMAND.exists():
    COMMAND = ROOT / "build/release/bin/lazytensor"
PATIENCE = 60  # seconds after which a test or a step of a benchmark counts as hung
LEAST_SHARE = 10  # seconds for a section, while there are any
MOST_WORKERS = 8  # Each has a context on the GPU.
FIGURE = re.compile(r"  \d+\.\d+ |\| \d+\.\d+ ")  # in a benchmark's table


class Outcome(NamedTuple):
    verdict: str
    text: str


class Section(NamedTuple):
    title: str
    weight: int  # its share of the time that is left when it starts
    run: Callable[[float], Outcome]


def run_program(command: Sequence[str | Path], seconds: float, may_be_cut: bool = False) -> Outcome:
    """A benchmark may be cut short, once it has printed some figures."""
    child = Child(command)
    try:
        if is_cut := not child.ends_within(seconds):
            child.interrupt()
    finally:
        child.kill()
    text = child.output()
    if not is_cut:
        return Outcome(f"FAILED: {child.ending()}" if child.process.returncode else "passed", text)
    if may_be_cut and "FAILED" not in text and FIGURE.search(text):
        return Outcome("passed, as far as time allowed", text)
    return Outcome(f"FAILED: stopped after {seconds:.0f} s", text)


def version_of(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"


def describe_system(seconds: float) -> Outcome:
    if (ROOT / "COMMIT").exists():
        commit = (ROOT / "COMMIT").read_text()
    else:
        commit = subprocess.getoutput("git describe --always --dirty")
    processor = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    lines = [
        f"commit {commit.strip()}",
        platform.platform(),
        f"{processor}, {len(os.sched_getaffinity(0))} threads",
        ", ".join([f"Python {platform.python_version()}", *map(version_of, ("numpy", "torch"))]),
    ]
    if shutil.which("nvidia-smi"):
        query = "--query-gpu=name,driver_version,memory.total,compute_cap"
        lines.append(run_program(["nvidia-smi", query, "--format=csv"], seconds / 2).text)
    verdict, devices = run_program([COMMAND, "devices"], seconds / 2)
    return Outcome(verdict, "\n".join([*lines, "", devices]))


def run_tests(seconds: float) -> Outcome:
    folders = [f"tests/python/{name}" for name in ("cases", "gpu", "programs")]
    # PyTorch's device would need a compiler, for the extension.
    workers = min(MOST_WORKERS, len(os.sched_getaffinity(0)))
    sample = Sample([*folders, "-k", "not pytorch_device"], workers, PATIENCE)
    sample.run(seconds)
    return Outcome(sample.verdict(), sample.text())


def benchmark(arguments: str) -> Callable[[float], Outcome]:
    command = [sys.executable, "-u", *arguments.split(), f"--patience={PATIENCE}"]
    return partial(run_program, command, may_be_cut=True)


def sections(device: str) -> list[Section]:
    throughput = "bench/throughput.py"
    rows = "bench/run.py fused matmul conv --engines lt,replay,eager --seconds 0.1 --no-limits"
    if device.startswith("strict"):  # A simulated GPU is slow, and its times mean nothing.
        throughput += " --megabytes 1 --side 128"
        rows += " --scale 0.002"
    return [
        Section("System", 8, describe_system),
        Section("Self-test", 10, partial(run_program, [COMMAND, "self-test", device])),
        Section("Throughput", 30, benchmark(throughput)),
        Section("Op cases, GPU schedules and random programs", 45, run_tests),
        Section("Benchmarks (PyTorch runs on the device only if it is cuda)", 20, benchmark(rows)),
    ]


def default_device() -> str:
    if Path("/dev/nvidiactl").exists():
        return "cuda"
    listed = re.search(r"(\S+) \(default\)", run_program([COMMAND, "devices"], 10).text)
    return listed[1] if listed else "cpu"


def set_environment(device: str, scratch: str) -> None:
    packages = ROOT / "packages/python{}.{}".format(*sys.version_info)
    paths = [ROOT / "bindings/python", ROOT / "tools/kit", packages, os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)
    os.environ.update(LT_DEVICE=device, LT_CACHE_DIR=f"{scratch}/kernels", TMPDIR=scratch)
    if (packages / "scipy_openblas32").exists():  # The op cases go round the Python package.
        lapack = packages / "scipy_openblas32/lib/libscipy_openblas.so"
        os.environ.setdefault("LT_LAPACK", str(lapack))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process may compile PyTorch anew
    os.chdir(ROOT)


def render(device: str, results: dict[str, tuple[Outcome, float]]) -> str:
    lines = [f"# lazytensor on {device}\n", "| part | result | seconds |", "|---|---|---|"]
    lines += [f"| {title} | {o.verdict} | {took:.0f} |" for title, (o, took) in results.items()]
    lines += [f"\n## {title}\n\n````\n{o.text}\n````" for title, (o, _) in results.items()]
    return "\n".join(lines) + "\n"


def run_sections(device: str, deadline: float, output: Path) -> bool:
    """The report is whole after each section, in case this process is killed."""
    left = sections(device)
    results = {section.title: (Outcome("not run", ""), 0.0) for section in left}
    while left:
        output.write_text(render(device, results))
        began = time.monotonic()
        seconds = max(deadline - GRACE_SECONDS - began, 0)
        share = seconds * left[0].weight / sum(section.weight for section in left)
        section = left.pop(0)
        print(f"{section.title}: ", end="", flush=True)
        try:
            outcome = section.run(max(share, min(seconds, LEAST_SHARE)))
        except Exception as error:
            outcome = Outcome(f"FAILED: {type(error).__name__}", str(error))
        results[section.title] = (outcome, time.monotonic() - began)
        print(outcome.verdict, flush=True)
    output.write_text(render(device, results))
    return all(outcome.verdict.startswith("passed") for outcome, _ in results.values())


def main() -> int:
    began = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", nargs="?", help="by default LT_DEVICE, else cuda if there is an NVIDIA driver")
    add("-o", "--output", type=Path, default=Path("report.md"), help="default: %(default)s")
    add("--seconds", type=float, default=440, help="the time limit; default: %(default)s")
    options = parser.parse_args()
    output = options.output.absolute()
    try:
        output.touch()
    except OSError as error:
        parser.error(str(error))
    # Children inherit an ignored SIGINT, but not a handler.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    device = options.device or os.environ.get("LT_DEVICE") or default_device()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        set_environment(device, scratch)
        try:
            has_passed = run_sections(device, began + options.seconds, output)
        except KeyboardInterrupt:
            print("interrupted")
            has_passed = False
    print(f"wrote {output}; nothing was sent anywhere")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
