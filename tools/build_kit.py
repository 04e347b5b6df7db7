"""Packs a wheel, with the tests and the benchmarks, into dist/lazytensor-kit.tar.gz."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAME = "lazytensor-kit"
PYTHON = "3.12"
PACKAGES = ("ml_dtypes>=0.5", "scipy-openblas32")
FILES = (
    *("LICENSE", "pyproject.toml", "src/ops/ops.toml", "tools/op_table.py", "tools/kit/*.py"),
    *("bench/*.py", "tests/python/conftest.py", "tests/python/cases/*.py"),
    *("tests/python/gpu/*.py", "tests/python/programs/*.py"),
)


def install(folder: Path, *requirements: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    command += ["--only-binary=:all:", f"--python-version={PYTHON}", f"--target={folder}"]
    command += [f"--platform=manylinux_2_{minor}_x86_64" for minor in range(17, 29)]
    subprocess.run([*command, *requirements], check=True, stdout=sys.stderr)
    shutil.rmtree(folder / "bin", ignore_errors=True)  # Its scripts name this Python.


def main(wheel: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        kit = Path(temporary, NAME)
        install(kit / "bindings/python", wheel)
        install(kit / f"packages/python{PYTHON}", *PACKAGES)
        for file in (file for pattern in FILES for file in ROOT.glob(pattern)):
            copy = kit / file.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        (kit / "run.py").symlink_to("tools/kit/run_kit.py")
        commit = subprocess.getoutput("git describe --always --dirty 2>/dev/null || echo unknown")
        (kit / "COMMIT").write_text(commit)
        archive = ROOT / "dist" / f"{NAME}.tar.gz"
        ownerless = ["--owner=0", "--group=0", "--numeric-owner"]
        subprocess.run(["tar", "-czf", archive, *ownerless, "-C", temporary, NAME], check=True)
        print(archive)


if __name__ == "__main__":
    main(sys.argv[1])
