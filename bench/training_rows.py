"""The models of bench/training.py, from random weights and without dropout."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional


class Job(NamedTuple):
    model: Any  # from a batch to its loss
    draw: Callable[[], tuple[Any, ...]]


class Classifier(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Any, labels: Any) -> Any:
        result = self.network(x)
        logits = result if isinstance(result, torch.Tensor) else result.logits
        return functional.cross_entropy(logits.flatten(0, -2), labels.flatten())


class Recurrent(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, vocabulary: int, width: int, layers: int) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(vocabulary, width)
        self.lstm = torch.nn.LSTM(width, width, layers, batch_first=True)
        self.head = torch.nn.Linear(width, vocabulary)

    def forward(self, tokens: Any) -> Any:
        return self.head(self.lstm(self.embedding(tokens))[0])


def next_token_job(network: Any, vocabulary: int, batch: int, length: int) -> Job:
    def draw() -> tuple[Any, ...]:
        text = torch.randint(vocabulary, (batch, length + 1))
        return text[:, :-1].contiguous(), text[:, 1:].contiguous()

    return Job(Classifier(network), draw)


def llama(batch: int, length: int) -> Job:
    from transformers import LlamaConfig, LlamaForCausalLM

    widths = {"vocab_size": 4096, "hidden_size": 256, "intermediate_size": 688}
    counts = {"num_hidden_layers": 4, "num_attention_heads": 8, "num_key_value_heads": 4}
    config = LlamaConfig(**widths, **counts, max_position_embeddings=length, use_cache=False)
    return next_token_job(LlamaForCausalLM(config), config.vocab_size, batch, length)


def bert(batch: int, length: int) -> Job:
    """Fine-tunes a classifier of the size of MiniLM."""
    from transformers import BertConfig, BertForSequenceClassification

    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
    config = BertConfig(**sizes, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    return Job(
        Classifier(BertForSequenceClassification(config)),
        lambda: (torch.randint(config.vocab_size, (batch, length)), torch.randint(2, (batch,))),
    )


def lstm(batch: int, length: int) -> Job:
    vocabulary = 1024
    return next_token_job(Recurrent(vocabulary, 256, 2), vocabulary, batch, length)


def from_timm(name: str, batch: int, pixels: int) -> Job:
    import timm

    classes = 100
    return Job(
        Classifier(timm.create_model(name, num_classes=classes)),
        lambda: (torch.randn(batch, 3, pixels, pixels), torch.randint(classes, (batch,))),
    )


def make_job(name: str, batch: int, size: int) -> Job:
    torch.manual_seed(0)
    own = {"llama": llama, "bert": bert, "lstm": lstm}
    return own[name](batch, size) if name in own else from_timm(name, batch, size)
