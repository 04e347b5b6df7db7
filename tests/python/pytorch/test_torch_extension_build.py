"""A PyTorch that has no extension gets one, once. `tools/dev check pip` runs a real compiler."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

import lazytensor
from lazytensor._library import library_path
from lazytensor._pytorch import extension_build

# It gives a copy of the real extension, and notes each link.
COMPILER = """
import os, shutil, sys, time
real, links = sys.argv[1:3]
if os.environ.get("FAULT") == "error":
    sys.exit("kernel.cpp:1: error: no such member")
with open(sys.argv[-1], "w") as output:
    output.write("half")
if "-shared" in sys.argv:
    if os.environ.get("FAULT") == "kill":
        sys.exit(os.kill(os.getppid(), 9))
    time.sleep(float(os.environ.get("DELAY", 0)))
    shutil.copy(real, sys.argv[-1])
    print(file=open(links, "a"))
"""

USE_DEVICE = """
import sys, torch
torch.__version__ = type(torch.__version__)(sys.argv[1])
import lazytensor.torch
assert torch.ones(3, device="lt").sum().item() == 3
"""


@pytest.fixture
def links(tmp_path, monkeypatch):
    """Sets up the compiler and a place for extensions, and gives how many have been linked."""
    script, record = tmp_path / "the compiler.py", tmp_path / "links"
    script.write_text(COMPILER)
    record.touch()
    version = extension_build.torch.__version__.partition("+")[0]
    real = Path(library_path()).with_name(f"liblazytensor_torch-{version}.so")
    monkeypatch.setenv("CXX", shlex.join(map(str, [sys.executable, script, real, record])))
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "my extensions"))
    return lambda: len(record.read_text())


def test_processes_that_start_together_build_once_even_after_a_killed_build(
    links, run_python, tmp_path
):
    run_python(USE_DEVICE, "2.99.0", status=-9, FAULT="kill")
    command = [sys.executable, "-c", USE_DEVICE, "2.99.0"]
    variables = {
        **os.environ,
        "DELAY": "2",
        "PYTHONPATH": str(Path(lazytensor.__file__).parents[1]),
    }
    runs = [Popen(command, env=variables, stderr=PIPE, text=True) for _ in range(2)]
    messages = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], messages
    assert messages.count("building the extension for PyTorch 2.99.0") == 1
    assert links() == 1
    (folder,) = (tmp_path / "my extensions").iterdir()
    assert sorted(os.listdir(folder)) == ["liblazytensor_torch.so", "lock"]


def test_it_is_kept_until_pytorch_or_the_sources_change(links, tmp_path, monkeypatch, capsys):
    first = extension_build.build_once()
    assert str(first.parent) in capsys.readouterr().err
    copies = [shutil.copytree(f, tmp_path / f.name) for f in extension_build._source_folders()]
    monkeypatch.setattr(extension_build, "_source_folders", lambda: copies)
    with monkeypatch.context() as without_compiler:
        without_compiler.setenv("CXX", "absent")
        assert extension_build.build_once() == first
    assert (links(), capsys.readouterr().err) == (1, "")
    for count, file in enumerate(["torch/device/kernel.cpp", "include/lazytensor.h"], 2):
        (tmp_path / file).write_text("// upgraded")
        extension_build.build_once()
        assert links() == count
    monkeypatch.setattr(extension_build.torch, "__version__", "2.99.0")
    extension_build.build_once()
    assert links() == 4


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"CXX": "", "PATH": ""}, r"no C\+\+ compiler.*or use PyTorch 2\.\d+\.\d+, which needs"),
        ({"CXX": "absent -O2"}, "CXX names the compiler absent, which was not found"),
        ({"FAULT": "error"}, "ended with status 1:\nkernel.cpp:1: error: no such member"),
        ({"TORCH_EXTENSIONS_DIR": __file__}, "Not a directory.*TORCH_EXTENSIONS_DIR"),
    ],
)
def test_a_build_that_fails_names_the_cause(links, monkeypatch, tmp_path, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ImportError, match=cause):
        extension_build.build_once()
    assert not list(tmp_path.rglob("*.so"))


def test_an_old_pytorch_is_refused(run_python):
    message = run_python(USE_DEVICE, "2.9.1+cpu", status=1).stderr
    assert "lazytensor needs PyTorch 2.11 or later, and this is 2.9.1+cpu" in message
