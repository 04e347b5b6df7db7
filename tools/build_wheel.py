"""Builds dist/lazytensor-*.whl, which holds every library that it needs, with their licences.

It runs on Debian, whose packages supply those libraries and licences.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Code from these packages' headers and static archives is compiled into our libraries.
HEADER_PACKAGES = {"libjansson-dev", "libxxhash-dev", "libze-dev", "spirv-headers"}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_module(*arguments: str | Path) -> None:
    output_of(sys.executable, "-m", *arguments)


def only(folder: Path, pattern: str) -> Path:
    (match,) = folder.glob(pattern)
    return match


def package_of(bundled: Path) -> str:
    """The Debian package of a library that auditwheel copied, and renamed with a hash."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled.name)
    return output_of("dpkg-query", "--search", f"*-linux-gnu/{name}").partition(":")[0]


def add_licences(tree: Path) -> None:
    folder = only(tree, "*.dist-info") / "licenses" / "bundled"
    folder.mkdir(parents=True)
    packages = sorted(HEADER_PACKAGES | set(map(package_of, (tree / "lazytensor.libs").iterdir())))
    for package in packages:
        notice = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(notice)
        # Debian's notices point at one shared copy of each well-known licence.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice):
            shutil.copy(COMMON_LICENCES / name, folder / name)
    (folder / "PACKAGES").write_text(output_of("dpkg-query", "--show", *packages))


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        plain, repaired, unpacked = (Path(temporary, step) for step in ("1", "2", "3"))
        keep_objects = f"--config-settings=build-dir={ROOT / 'build' / 'wheel'}"
        run_module("pip", "wheel", "--no-deps", keep_objects, "--wheel-dir", plain, ROOT)
        run_module("auditwheel", "repair", "-z", "0", "--wheel-dir", repaired, only(plain, "*.whl"))
        wheel = only(repaired, "*.whl")
        run_module("wheel", "unpack", "--dest", unpacked, wheel)
        add_licences(only(unpacked, "*"))
        (ROOT / "dist").mkdir(exist_ok=True)
        run_module("wheel", "pack", "--dest-dir", ROOT / "dist", only(unpacked, "*"))
        print(ROOT / "dist" / wheel.name)


if __name__ == "__main__":
    main()
