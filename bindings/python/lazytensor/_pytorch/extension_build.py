"""Compiles the extension for the installed PyTorch, from the package's sources, and keeps it."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import torch

from .._library import library_path

# As in bindings/torch/CMakeLists.txt, which says why each of these folders is compiled as one file.
_UNITS = ("device", "lowerings")
_FLAGS = ("-std=c++20", "-O1", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-w")
_MESSAGE_LINES = 20


def _source_folders() -> list[Path]:
    """Where the units are, and then the library's header."""
    package = Path(__file__).resolve().parents[1]
    if (package / "src").is_dir():
        return [package / "src/torch", package / "src/include"]
    checkout = package.parents[2]
    return [checkout / "bindings/torch", checkout / "include"]


def _build_folder() -> Path:
    """Its name covers all that the result depends on, so an upgrade never finds a stale one."""
    system = (os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION"))  # A home may be shared.
    digest = hashlib.sha256(repr((_FLAGS, torch.version.git_version, system)).encode())
    for folder in _source_folders():
        for file in sorted([*folder.rglob("*.h"), *folder.rglob("*.cpp")]):
            digest.update(file.read_bytes())
    caches = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    extensions = Path(os.environ.get("TORCH_EXTENSIONS_DIR") or caches / "torch_extensions")
    return extensions.absolute() / f"lazytensor-{torch.__version__}-{digest.hexdigest()[:16]}"


def _failure(cause: str) -> ImportError:
    return ImportError(
        f"cannot build lazytensor's extension for PyTorch {torch.__version__}: {cause}"
    )


def _say(text: str) -> None:
    print(f"lazytensor: {text}", file=sys.stderr, flush=True)


def _compiler() -> list[str]:
    if named := shlex.split(os.environ.get("CXX", "")):
        if not shutil.which(named[0]):
            raise _failure(f"CXX names the compiler {named[0]}, which was not found")
        return named
    if found := shutil.which("c++") or shutil.which("g++") or shutil.which("clang++"):
        return [found]
    advice = "there is no C++ compiler. Install g++, or name one in CXX"
    for built in Path(library_path()).parent.glob("liblazytensor_torch-*.so"):
        advice += f", or use PyTorch {built.stem.partition('-')[2]}, which needs none"
    raise _failure(advice)


def _run_together(commands: Iterable[list[str | Path]]) -> None:
    with ExitStack() as stack:
        running = []
        for command in commands:
            log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.terminate)
            running.append((command[0], process, log))
        for program, process, log in running:
            if status := process.wait():
                log.seek(0)
                lines = log.readlines()
                errors = [line for line in lines if "error" in line] or lines
                raise _failure(
                    f"{program}, which must support C++20, ended with status {status}:\n"
                    + "".join(errors[:_MESSAGE_LINES])
                )


def _compile(compiler: list[str], work: Path) -> Path:
    sources, include = _source_folders()
    pytorch = Path(torch.__file__).parent
    for unit in _UNITS:
        names = sorted(file.name for file in (sources / unit).glob("*.cpp"))
        (work / f"{unit}.cpp").write_text("".join(f'#include "{unit}/{n}"\n' for n in names))
    options: list[str | Path] = [*_FLAGS, "-I", sources, "-I", include, "-I", pytorch / "include"]
    _run_together(
        [*compiler, *options, "-c", work / f"{unit}.cpp", "-o", work / f"{unit}.o"]
        for unit in _UNITS
    )
    # These libraries are loaded before the extension, so it needs no run path.
    libraries: list[str | Path] = [library_path(), "-L", pytorch / "lib", "-ltorch_cpu", "-lc10"]
    objects, result = [work / f"{unit}.o" for unit in _UNITS], work / "extension.so"
    _run_together([[*compiler, "-shared", *objects, *libraries, "-o", result]])
    with result.open() as file:
        os.fsync(file.fileno())
    return result


def _build_unless_another_does(extension: Path) -> None:
    compiler, folder = _compiler(), extension.parent
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:  # The system unlocks it if this process is killed.
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            _say("waiting for another process to build the extension for PyTorch")
            fcntl.lockf(lock, fcntl.LOCK_EX)
        if extension.exists():
            return
        _say(
            f"building the extension for PyTorch {torch.__version__}, once, which takes about a "
            f"minute. It is kept in {folder}"
        )
        for interrupted in folder.glob("work-*"):
            shutil.rmtree(interrupted, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="work-", dir=folder) as work:
            _compile(compiler, Path(work)).replace(extension)


def build_once() -> Path:
    """The extension's file. It appears whole or not at all."""
    extension = _build_folder() / "liblazytensor_torch.so"
    if not os.path.exists(extension):
        try:
            _build_unless_another_does(extension)
        except OSError as cause:
            raise _failure(
                f"{cause}. It is built in {extension.parent}; TORCH_EXTENSIONS_DIR names another "
                "place"
            ) from None
    return extension
