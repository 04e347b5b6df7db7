"""Builds a manylinux_2_28 wheel in dist/ that holds all that it needs, and prints its path.

The argument is an environment of tools/requirements/conda-wheel.txt. What conda-forge lacks comes
from apt-wheel.txt. The extension is built for the PyTorch of this Python.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import private_llvm
from private_llvm import output_of

ROOT = Path(__file__).resolve().parent.parent
BUILD_FOLDER = ROOT / "build/manylinux-wheel"
PLATFORM = "manylinux_2_28_x86_64"
PYTORCH_LIBRARIES = ("libtorch_cpu.so", "libc10.so")

# Only these of Debian's headers are in reach, since its C library's are too new.
DEBIAN_HEADERS = ("LLVMSPIRVLib", "jansson*.h", "level_zero", "spirv", "spirv-tools", "xxhash.h")
DEBIAN_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# Debian's notice for each of these also covers its third-party parts, which conda-forge's does not.
CONDA_NOTICES = {
    "libllvmspirv15": "libllvmspirvlib15",
    "libstdcxx-devel_linux-64": "libstdc++6",
    "llvmdev": "libllvm15",
    "zlib": "zlib1g",
}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def run_module(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL).returncode:
        sys.exit(f"{arguments[0]} failed")


def only(folder: Path, pattern: str) -> Path:
    (match,) = folder.glob(pattern)
    return match


def compiler(prefix: Path, name: str) -> Path:
    return prefix / f"bin/x86_64-conda-linux-gnu-{name}"


def link_debian_headers() -> Path:
    folder = BUILD_FOLDER / "debian-headers"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for pattern in DEBIAN_HEADERS:
        for header in Path("/usr/include").glob(pattern):
            (folder / header.name).symlink_to(header)
    return folder


def build(prefix: Path, destination: Path) -> None:
    headers = link_debian_headers()
    definitions = {
        "CMAKE_C_COMPILER": compiler(prefix, "gcc"),
        "CMAKE_CXX_COMPILER": compiler(prefix, "g++"),
        "CMAKE_INCLUDE_PATH": headers,
        "CMAKE_C_FLAGS": "-Werror=implicit-function-declaration",  # one of a later glibc
        "LT_BUILD_TORCH": "ON",
        "LT_JANSSON_LIBRARY": DEBIAN_LIBRARIES / "libjansson.a",
        "LT_LIBCLC": "/usr/lib/clc/nvptx64--.bc",
        "LT_LLVM_EXTRACT": prefix / "bin/llvm-extract",
        "LT_LLVM_INCLUDE": prefix / "include",
        "LT_LLVM_LIBRARY": prefix / "lib/libLLVM-15.so",
        "LT_SLEEF_LIBRARY": DEBIAN_LIBRARIES / "libsleef.so",
        "LT_SPIRV_TOOLS_LIBRARY": DEBIAN_LIBRARIES / "libSPIRV-Tools.a",
        "LT_TRANSLATOR_INCLUDE": headers,
        "LT_TRANSLATOR_LIBRARY": prefix / "lib/libLLVMSPIRVLib.so.15",
    }
    run_module(
        *("pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", destination, ROOT),
        f"--config-settings=build-dir={BUILD_FOLDER}",
        *(f"--config-settings=cmake.define.{name}={value}" for name, value in definitions.items()),
    )


def keep_run_paths_inside(package: Path) -> None:
    """conda-forge's compilers add their own folder."""
    for library in (package / "lib").iterdir():
        output_of("patchelf", "--set-rpath", "$ORIGIN", library)
    output_of("patchelf", "--set-rpath", "$ORIGIN/../lib", package / "bin/lazytensor")


def add_licences(prefix: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    debian = re.findall(r"(?m)^[^#].*", (ROOT / "tools/requirements/apt-wheel.txt").read_text())
    origins = output_of("dpkg-query", "-W", "-f", "Debian ${Package} ${Version}\n", *debian)
    for package in CONDA_NOTICES:
        record = json.loads(only(prefix / "conda-meta", f"{package}-[0-9]*.json").read_text())
        origins += f"conda-forge {package} {record['version']}\n"
    (folder / "PACKAGES").write_text(origins)
    for package, source in ({name: name for name in debian} | CONDA_NOTICES).items():
        notice = Path("/usr/share/doc", source, "copyright").read_text()
        (folder / f"{package}.txt").write_text(notice)
        # Debian's notices point at one shared copy of each well-known licence.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice):
            shutil.copy(COMMON_LICENCES / name, folder / name)


def main(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        plain, unpacked, packed, repaired = (Path(temporary, step) for step in "1234")
        build(prefix, plain)
        run_module("wheel", "unpack", "--dest", unpacked, only(plain, "*.whl"))
        tree = only(unpacked, "*")
        private_llvm.install(compiler(prefix, "g++"), prefix, tree / "lazytensor/lib")
        keep_run_paths_inside(tree / "lazytensor")
        add_licences(prefix, only(tree, "*.dist-info") / "licenses/bundled")
        packed.mkdir()
        run_module("wheel", "pack", "--dest-dir", packed, tree)
        run_module(
            *("auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "-z", "9"),
            *(f"--exclude={library}" for library in PYTORCH_LIBRARIES),
            *("--wheel-dir", repaired, only(packed, "*.whl")),
        )
        (ROOT / "dist").mkdir(exist_ok=True)
        wheel = only(repaired, "*.whl")
        print(shutil.move(wheel, ROOT / "dist" / wheel.name))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
