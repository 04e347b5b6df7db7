"""Small networks, and a batch of data for each."""

import torch
from torch import nn


class Transformer(nn.Module):
    def __init__(self, words=50, width=32, length=12):
        super().__init__()
        self.words, self.places = nn.Embedding(words, width), nn.Embedding(length, width)
        layer = nn.TransformerEncoderLayer(width, 4, 64, 0.0, "gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(width, words)

    def forward(self, tokens):
        length = tokens.shape[1]
        x = self.words(tokens) + self.places(torch.arange(length, device=tokens.device))
        mask = nn.Transformer.generate_square_subsequent_mask(length, tokens.device)
        return self.head(self.layers(x, mask, is_causal=True)).transpose(1, 2)


def transformer():
    tokens = torch.randint(50, (8, 13))
    return Transformer(), tokens[:, :-1], tokens[:, 1:]


def convolutional():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 3, stride=2),
        nn.SiLU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    return model, torch.randn(16, 3, 16, 16), torch.randint(10, (16,))


def training(model, x, y, end_step=lambda: None):
    """Yields the loss of each step."""
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    while True:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        end_step()
        yield loss.item()
