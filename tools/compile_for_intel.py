"""Has Intel's GPU compiler, ocloc, build the SPIR-V modules that LT_DUMP_DIR collected.

It needs no GPU. A module that holds a double is built only for the devices that have them.
"""

import argparse
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HAS_FLOAT64 = {"tgllp": False, "dg2": False, "pvc": True}
HEADER_BYTES = 20
OP_CAPABILITY = 2 << 16 | 17
CAPABILITY_FLOAT64 = 10


def holds_double(module: Path) -> bool:
    """Reads the capabilities, which are the first instructions."""
    words = module.read_bytes()[HEADER_BYTES : HEADER_BYTES + 256]
    return (OP_CAPABILITY, CAPABILITY_FLOAT64) in struct.iter_unpack("<II", words)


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
        command = ["ocloc", "compile", "-spirv_input", "-file", str(module), "-device", device]
        command += ["-options", "-cl-fp32-correctly-rounded-divide-sqrt"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode == 0, done.stdout + done.stderr


def main() -> int:
    """Fails if a module is refused, or if there is none."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, help="how many modules to take of each schedule")
    options = parser.parse_args()
    modules = choose(list(options.folder.resolve().rglob("*.spv")), options.sample)
    if not modules:
        parser.error(f"there is no module in {options.folder}")

    builds = [
        (module, device)
        for module in modules
        for device, has_float64 in HAS_FLOAT64.items()
        if has_float64 or not holds_double(module)
    ]
    refused = spilled = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = pool.map(lambda job: build(*job), builds)
        for (module, device), (accepted, log) in zip(builds, outcomes, strict=True):
            refused += not accepted
            spilled += bool(re.search("spill", log, re.IGNORECASE))
            if not accepted:
                print(f"{device} refuses {module}:\n{log}", flush=True)
    print(f"{len(modules)} modules, {len(builds)} builds: {refused} refused, {spilled} spill")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
