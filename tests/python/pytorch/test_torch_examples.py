"""The examples of embedding and of PyTorch run as their comments say."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import torch_generate
import torch_train
import transformers

from lazytensor._library import library_path

ROOT = Path(__file__).parents[3]


def output_of(example, arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", *arguments])
    example.main()
    return capsys.readouterr().out


def test_the_transformer_learns(monkeypatch, capsys, counters):
    *_, last_step, _, fallbacks = output_of(
        torch_train, ["--steps=150"], monkeypatch, capsys
    ).splitlines()
    assert float(last_step.split()[-1]) < 0.1
    assert fallbacks == "fallbacks: []"


@pytest.mark.parametrize("options", [[], ["--compile"]], ids=["device", "compile"])
def test_generate_writes_what_eager_pytorch_does(options, monkeypatch, capsys, counters):
    prompt, name = "In a quiet village by the sea, there was", "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    inputs = tokenizer(prompt, return_tensors="pt")
    expected = tokenizer.decode(model.generate(**inputs, max_new_tokens=12, do_sample=False)[0])
    output = output_of(torch_generate, [prompt, "--tokens=12", *options], monkeypatch, capsys)
    assert output == f"{expected}\nfallbacks: []\n"
    assert counters("ProgramRuns" if options else "lt::matmul") >= 12


def test_the_c_extension_computes_and_raises(tmp_path, run_python):
    library = Path(library_path())
    includes = [f"-I{sysconfig.get_path('include')}", f"-I{ROOT / 'include'}"]
    linking = [library, f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "tiny.so"]
    source = ROOT / "examples/extension/tiny.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Werror", *includes, source, *linking], check=True
    )
    script = """
        import tiny
        x = tiny.tensor([3, 4])
        print(tiny.read(x + tiny.norm(x)))
        x + tiny.tensor([1, 2, 3])
    """
    done = run_python(script, status=1)
    assert done.stdout == "[8.0, 9.0]\n"
    assert done.stderr.endswith("ValueError: lt_add: cannot broadcast [2] with [3]\n")
