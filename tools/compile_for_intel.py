"""Has Intel's GPU compiler, ocloc, build the SPIR-V modules that LT_DUMP_DIR collected.

It needs no GPU. A module that holds a double is built only for the devices that have them. One that
requires the narrowest sub-groups gets each device's own, and must not spill registers unless it
sums in 64 bits.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HAS_FLOAT64 = {"tgllp": False, "dg2": False, "pvc": True}
LEAST_SUBGROUP = {"tgllp": 8, "dg2": 8, "pvc": 16}
OPTIONS = "-cl-fp32-correctly-rounded-divide-sqrt -cl-intel-greater-than-4GB-buffer-required"

# Numbers from the SPIR-V specification.
HEADER_WORDS = 5
OP_EXECUTION_MODE, OP_CAPABILITY, OP_FUNCTION = 16, 17, 54
MODE_LOCAL_SIZE, MODE_SUBGROUP_SIZE = 17, 35
OP_TYPE_INT, OP_TYPE_FLOAT, OP_TYPE_ARRAY, OP_CONSTANT = 21, 22, 28, 43
CAPABILITY_FLOAT64 = 10


def preamble(module: Path) -> Iterator[tuple[int, ...]]:
    """The instructions before the first function, each as its opcode and its operands."""
    words = array("I", module.read_bytes())
    at = HEADER_WORDS
    while words[at] & 0xFFFF != OP_FUNCTION:
        end = at + (words[at] >> 16)
        yield (words[at] & 0xFFFF, *words[at + 1 : end])
        at = end


def holds_double(module: Path) -> bool:
    """Whether it asks for the capability."""
    return (OP_CAPABILITY, CAPABILITY_FLOAT64) in preamble(module)


def sums_in_64_bits(module: Path) -> bool:
    """By the elements of its longest array, which is a tile in local memory."""
    instructions = list(preamble(module))
    widths = {op[1]: op[2] for op in instructions if op[0] in (OP_TYPE_INT, OP_TYPE_FLOAT)}
    constants = {op[2]: op[3] for op in instructions if op[0] == OP_CONSTANT}
    arrays = [(constants[op[3]], widths[op[2]]) for op in instructions if op[0] == OP_TYPE_ARRAY]
    return max(arrays)[1] == 64


def execution_mode(module: Path, mode: int) -> tuple[int, ...] | None:
    """The instruction that sets it."""
    return next((op for op in preamble(module) if op[:3:2] == (OP_EXECUTION_MODE, mode)), None)


def is_for_gpu(module: Path) -> bool:
    """Ops that fell back to the CPU leave modules too, which fix no group size."""
    return execution_mode(module, MODE_LOCAL_SIZE) is not None


def adapted(module: Path, device: str) -> bytes:
    """With the size of sub-group that the library would require of that device."""
    if not (mode := execution_mode(module, MODE_SUBGROUP_SIZE)):
        return module.read_bytes()
    old, new = (array("I", [*mode[1:-1], size]) for size in (mode[-1], LEAST_SUBGROUP[device]))
    return module.read_bytes().replace(old.tobytes(), new.tobytes(), 1)


def choose(modules: list[Path], each: int | None) -> list[Path]:
    """At most `each` modules of every schedule, and the same ones on every run."""
    schedules = defaultdict(list)
    for module in sorted(modules):
        schedules[module.stem.rpartition("_")[0]].append(module)
    draw = random.Random(0)
    return [
        module
        for group in schedules.values()
        for module in draw.sample(group, min(each or len(group), len(group)))
    ]


def build(module: Path, device: str) -> tuple[bool, str]:
    """Whether it was accepted, and what the compiler said."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module.spv").write_bytes(adapted(module, device))
        command = ["ocloc", "compile", "-spirv_input", "-file", "module.spv", "-device", device]
        command += ["-options", OPTIONS]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode == 0, done.stdout + done.stderr


def main() -> int:
    """Fails if a module is refused or spills where it must not, or if there is none."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, help="how many modules to take of each schedule")
    options = parser.parse_args()
    distinct = {path.read_bytes(): path for path in sorted(options.folder.resolve().rglob("*.spv"))}
    modules = choose(list(filter(is_for_gpu, distinct.values())), options.sample)
    if not modules:
        parser.error(f"there is no GPU module in {options.folder}")

    builds = [
        (module, device)
        for module in modules
        for device, has_float64 in HAS_FLOAT64.items()
        if has_float64 or not holds_double(module)
    ]
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = pool.map(lambda job: build(*job), builds)
        for (module, device), (accepted, log) in zip(builds, outcomes, strict=True):
            spills = "spill" in log.lower()
            may_spill = not execution_mode(module, MODE_SUBGROUP_SIZE) or sums_in_64_bits(module)
            if not accepted or (spills and not may_spill):
                failures += 1
                print(f"{device} fails on {module}:\n{log}", flush=True)
            elif spills:
                print(f"{device} spills registers in {module.name}", flush=True)
    print(f"{len(modules)} modules, {len(builds)} builds: {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
