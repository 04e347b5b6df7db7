"""PyTorch modules as saved programs."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from torch import nn
from torch.testing import assert_close

import lazytensor as lt
from lazytensor._library import library_path

sys.path.append(str(Path(__file__).parents[3] / "examples"))
import export_models


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lt"


def as_torch(tensor):
    return torch.from_dlpack(tensor)


def small_bert():
    config = transformers.BertConfig(
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
    )
    return transformers.BertModel(config).eval()


def test_a_convnet_gives_pytorchs_results_for_each_of_its_shapes(path, counters):
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), nn.Linear(8, 4)).eval()
    small, large = torch.randn(1, 3, 8, 8), torch.randn(2, 3, 9, 9)
    with torch.inference_mode():
        lt.export(path, model, small, more_examples=[(large,)])
    counters.reset()
    program = lt.load_program(path)
    for x in large + 1, small * 2:
        assert_close(as_torch(program(x)), model(x))
    assert counters("KernelCompiles") == 0


def test_an_exported_program_keeps_its_keywords_and_the_names_of_its_outputs(path):
    model, tokens = small_bert(), torch.randint(50, (2, 5))
    mask = torch.tensor([[1, 1, 1, 0, 0], [1] * 5])
    exported = torch.export.export(model, (tokens,), {"attention_mask": torch.ones_like(mask)})
    lt.export(path, exported, kernels="none")
    program = lt.load_program(path)
    result = program(tokens, attention_mask=mask)
    assert_close({name: as_torch(x) for name, x in result.items()}, dict(model(tokens, mask)))
    with pytest.raises(IndexError, match="50, for an extent of 50"):
        program(torch.full_like(tokens, 50), attention_mask=mask)["pooler_output"].tolist()


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(200, 200), nn.Linear(200, 200)
        self.second.weight = self.first.weight
        self.register_buffer("total", torch.zeros(200))

    def forward(self, x, scale):
        self.total += self.second(self.first(x))
        x.mul_(scale)
        return self.total.T.unsqueeze(0) * torch.tensor([2.0])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_functional", [False, True])
def test_buffers_and_inputs_are_written_and_tied_weights_are_saved_once(path, is_functional):
    model, ours, theirs = Counter().requires_grad_(False), torch.ones(200), torch.ones(200)
    exported = torch.export.export(model, (ours, 3))
    lt.export(path, exported.run_decompositions() if is_functional else exported, kernels="none")
    assert path.stat().st_size < 1.5 * model.first.weight.nbytes
    program = lt.load_program(path)
    for _ in range(2):
        assert_close(as_torch(program(ours, 3)), model(theirs, 3))
    assert_close(ours, theirs)


def test_an_op_with_no_lowering_is_named(path):
    class Model(nn.Module):
        def forward(self, x):
            return torch.special.bessel_j0(x)

    with pytest.raises(NotImplementedError, match=r"(?s)special_bessel_j0.*test_torch_export"):
        lt.export(path, Model(), torch.ones(2))


def test_the_c_example_serves_what_the_python_one_exports(tmp_path):
    requests = [(torch.randint(50, (1, n)), torch.ones(1, n, dtype=torch.int64)) for n in (4, 8, 4)]
    model = export_models.SentenceEncoder(small_bert())
    export_models.export(tmp_path / "m", model, requests, "native")
    serve = Path(library_path()).parents[1] / "bin" / "serve"
    command = [serve, tmp_path / "m.lt", tmp_path / "m.requests.safetensors"]
    done = subprocess.run(command, env={"LT_DEVICE": "cpu"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "29 more" in done.stdout and "0 kernels compiled, 0 failures" in done.stdout
