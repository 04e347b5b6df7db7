"""Exports resnet18 and all-MiniLM-L6-v2 from PyTorch, with requests for serve.c.

python examples/export_models.py FOLDER
build/release/bin/serve FOLDER/resnet18.lt FOLDER/resnet18.requests.safetensors
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import torch

import lazytensor as lt

Request: TypeAlias = tuple[torch.Tensor, ...]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LENGTHS = 16, 32, 64  # A sentence is padded to the next of these.
SENTENCES = [
    "How do I reset my password?",
    "The parcel left the warehouse on Monday, and should reach you by the end of the week.",
    "A saved program holds its graphs, its weights and its kernels, so the machine that serves it "
    "needs neither Python nor a compiler, and it can answer many requests at the same time.",
]


class SentenceEncoder(torch.nn.Module):  # type: ignore[misc]
    """The mean of the tokens' states, at length 1."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.model(input_ids=tokens, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1), dim=-1)


def resnet18() -> tuple[torch.nn.Module, list[Request]]:
    import timm

    images = torch.randn(3, 1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), [(x,) for x in images]


def minilm() -> tuple[torch.nn.Module, list[Request]]:
    import transformers

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(MINILM)
    requests: list[Request] = []
    for sentence in SENTENCES:
        length = next(n for n in LENGTHS if n >= len(tokenizer(sentence).input_ids))
        batch = tokenizer([sentence], padding="max_length", max_length=length, return_tensors="pt")
        requests.append((batch.input_ids, batch.attention_mask))
    return SentenceEncoder(transformers.AutoModel.from_pretrained(MINILM)).eval(), requests


def export(stem: Path, model: torch.nn.Module, requests: Sequence[Request], kernels: str) -> None:
    """Saves a program for each shape among the requests, and the requests with their answers."""
    first, *others = {tuple(x.shape for x in request): request for request in requests}.values()
    lt.export(f"{stem}.lt", model, *first, more_examples=others, kernels=kernels)
    tensors: dict[str, Any] = {}
    for number, request in enumerate(requests):
        tensors |= {f"{number}.{place}": x for place, x in enumerate(request)}
        tensors[f"{number}.answer"] = model(*request).detach()
    lt.save(f"{stem}.requests.safetensors", tensors)


MODELS = {"resnet18": resnet18, "minilm": minilm}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Exports two models, and requests for serve.c.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kernels", default="all", help="the CPUs that then need no compiler")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, make in MODELS.items():
        export(options.folder / name, *make(), options.kernels)
        print(f"wrote {options.folder / name}.lt")
