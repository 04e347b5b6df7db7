"""Gives the wheel's plug-ins a small LLVM that nothing else in a process can see or replace.

The plug-ins and the translator come linked to the whole shared LLVM and to a new C++ run time. One
library takes the place of both. It is linked from their static archives, and holds only what those
three use. Then every name that the four share gets a suffix, since the dynamic linker prefers any
definition that the host has loaded globally, whatever its version.
"""

import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

# src/spirv/lasting_statics.c knows these by the start of their names.
LLVM, TRANSLATOR = "libLLVM-lazytensor.so", "libLLVMSPIRVLib-lazytensor.so"
PLUGINS = ("liblazytensor_llvm.so", "libze_lazytensor_llvm.so")
REPLACED = {"libLLVM-15.so": LLVM, "libstdc++.so.6": LLVM, "libLLVMSPIRVLib.so.15": TRANSLATOR}
REPLACED_VERSIONS = ("LLVM_", "GLIBCXX_", "CXXABI_")
SUFFIX = ".lazytensor"  # A demangler passes over it.


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols(files: list[Path], selection: str) -> set[tuple[str, str, str]]:
    """The name, the version and nm's letter for the kind of each dynamic symbol."""
    lines = [
        line.split()
        for file in files
        for line in output_of("nm", "--dynamic", "--portability", selection, file).splitlines()
    ]
    return {(name.split("@")[0], name.partition("@")[2], kind) for name, kind, *_ in lines}


def link(compiler: Path, prefix: Path, exports: dict[str, set[str]], library: Path) -> None:
    """`exports` has names by version. Those of no version are left out unless LLVM uses them."""
    with tempfile.NamedTemporaryFile("w") as script:
        for version, names in sorted(exports.items()):
            listed = "".join(f"{name};" for name in sorted(names))
            print(f"{version or 'SHARED'} {{ global: {listed} local: *; }};", file=script)
        script.flush()
        roots = [name for version in exports if version for name in exports[version]]
        archives = output_of(prefix / "bin/llvm-config", "--link-static", "--libnames").split()
        options = [f"--version-script={script.name}", f"-soname={library.name}", "--no-undefined"]
        options += ["--gc-sections", "--icf=all", "-O2", "--strip-all", "-Bsymbolic-functions"]
        output_of(
            *(compiler, "-shared", "-fuse-ld=lld", "-B", prefix / "bin", "-static-libstdc++"),
            *(word for option in options for word in ("-Xlinker", option)),
            *(f"-u{name}" for name in sorted(roots)),
            *(prefix / "lib" / archive for archive in [*archives, "libz.a"]),
            *("-pthread", "-ldl", "-lrt", "-o", library),
        )


def rename_versions(library: Path) -> None:
    """Or auditwheel would take them for needs of the system's C++ run time.

    The hashes beside the names stay: the dynamic linker only compares one with another.
    """
    content = library.read_bytes()
    for version in b"\0GLIBCXX_3.4", b"\0CXXABI_1.3":
        content = content.replace(version, version.lower())
    library.write_bytes(content)


def install(compiler: Path, prefix: Path, folder: Path) -> None:
    """Puts LLVM and the translator of a conda prefix beside the plug-ins in `folder`."""
    shutil.copy(prefix / "lib/libLLVMSPIRVLib.so.15", folder / TRANSLATOR)
    output_of("strip", folder / TRANSLATOR)
    clients = [folder / name for name in (*PLUGINS, TRANSLATOR)]
    exports = defaultdict(set)
    for name, version, _ in symbols(clients, "--undefined-only"):
        if version.startswith(REPLACED_VERSIONS):
            exports[version].add(name)
    imported = set().union(*exports.values())
    defined = {s for s in symbols(clients, "--defined-only") if s[0].startswith("_Z")}
    # LLVM knows a pass by the address of a template's variable, so there must be one of each.
    exports[""] = {name for name, _, kind in defined if kind in "uV"} - imported
    link(compiler, prefix, exports, folder / LLVM)

    with tempfile.NamedTemporaryFile("w") as renames:
        for name in sorted(imported | {name for name, _, _ in defined}):
            print(name, name + SUFFIX, file=renames)
        renames.flush()
        for library in [*clients, folder / LLVM]:
            output_of("patchelf", "--rename-dynamic-symbols", renames.name, library)
    # Each run of patchelf leaves a dead copy of the table of names.
    changes = [word for pair in REPLACED.items() for word in ("--replace-needed", *pair)]
    for client in clients:
        output_of("patchelf", *changes, "--set-soname", client.name, client)
    for library in [*clients, folder / LLVM]:
        rename_versions(library)
