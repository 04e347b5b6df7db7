"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import subprocess
from pathlib import Path

import pytest

from lazytensor._library import library_path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What the C examples take for granted.
C_PROGRAM = """
#include <lazytensor.h>
#include <stdio.h>

int main(void) {
  float values[4] = {1, 2, 3, 4}, result[4];
  lt_tensor *w = lt_ones(NULL, 0, LT_FLOAT32, NULL), *x = w, *b = w;
  {
    %s
  }
  return lt_last_status();
}
"""


def is_excerpt(language, code):
    """Whether it shows the project's own source, and not a use of the library."""
    return (
        language == "cpp" or "TRACK_OP" in code or (language == "python" and "import" not in code)
    )


def examples(language=None):
    """The programs in a language, or with none the excerpts."""
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (kind, code) in enumerate(
            re.findall(r"^```(python|c|cpp)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        )
        if (None if is_excerpt(kind, code) else kind) == language
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_python_example_runs(code, run_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(code)


@pytest.mark.parametrize("code", examples("c"))
def test_c_example_runs(code, tmp_path):
    library, program = Path(library_path()), tmp_path / "example"
    command = ["cc", "-Werror", f"-I{ROOT}/include", "-xc", "-", "-xnone", library, "-o", program]
    command.append(f"-Wl,-rpath,{library.parent}")
    subprocess.run(command, input=C_PROGRAM % code, text=True, check=True)
    subprocess.run([program], check=True)


@pytest.mark.parametrize("code", examples())
def test_excerpt_is_in_the_source(code):
    patterns = ["src/ops/*.c", "bindings/torch/*/*.cpp", "tests/python/cases/*.py"]
    source = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    assert [line for line in code.splitlines() if line != "..." and line not in source] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
