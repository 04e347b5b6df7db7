"""PyTorch models for bench/torch_models.py, unchanged and with their published weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch


class Workload(NamedTuple):
    model: Any
    inputs: dict[str, Any]
    result: Callable[[Any], Any]  # picks one tensor from what the model returns
    trains: bool = False


def tokens(*shape: int, vocabulary: int = 20000) -> Any:
    """Ordinary tokens: the special ones usually have the lowest numbers."""
    end = min(vocabulary, 20000)
    return torch.randint(end // 20, end, shape)


def padding_mask(batch: int, length: int) -> Any:
    """The first sequence is full, and the others are shorter in even steps."""
    lengths = length - torch.arange(batch) * length // batch
    return (torch.arange(length) < lengths[:, None]).long()


def from_hub(kind: str, name: str) -> Any:
    import transformers

    return getattr(transformers, kind).from_pretrained(name, dtype=torch.float32).eval()


def distilgpt2() -> Workload:
    model = from_hub("AutoModelForCausalLM", "distilbert/distilgpt2")
    return Workload(model, {"input_ids": tokens(1, 128), "use_cache": False}, lambda y: y.logits)


def minilm() -> Workload:
    model = from_hub("AutoModel", "sentence-transformers/all-MiniLM-L6-v2")
    inputs = {"input_ids": tokens(8, 64), "attention_mask": padding_mask(8, 64)}
    return Workload(model, inputs, lambda y: y.last_hidden_state)


def resnet18() -> Workload:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    return Workload(model, {"x": torch.randn(4, 3, 224, 224)}, lambda y: y)


def vit_base() -> Workload:
    model = from_hub("AutoModelForImageClassification", "google/vit-base-patch16-224")
    return Workload(model, {"pixel_values": torch.randn(1, 3, 224, 224)}, lambda y: y.logits)


def t5_small() -> Workload:
    model = from_hub("AutoModelForSeq2SeqLM", "google-t5/t5-small")
    inputs = {"input_ids": tokens(2, 64), "decoder_input_ids": tokens(2, 32), "use_cache": False}
    return Workload(model, inputs, lambda y: y.logits)


def gpt_training() -> Workload:
    """Forward, backward and AdamW for a small GPT-2, from random weights."""
    from transformers import GPT2Config, GPT2LMHeadModel

    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    config = GPT2Config(
        vocab_size=1024, n_positions=64, n_embd=128, n_layer=4, n_head=4, **no_dropout
    )
    ids = torch.randint(1024, (8, 64))
    inputs = {"input_ids": ids, "labels": ids.clone(), "use_cache": False}
    return Workload(GPT2LMHeadModel(config), inputs, lambda y: y.loss, trains=True)


WORKLOADS = {
    make.__name__: make for make in (distilgpt2, minilm, resnet18, vit_base, t5_small, gpt_training)
}
