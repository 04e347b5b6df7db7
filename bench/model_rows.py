"""The rows of bench/models.py, and the files that are kept for each between runs."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

DEFAULT_ROWS = [
    "distilbert/distilgpt2:1x128",
    "sentence-transformers/all-MiniLM-L6-v2:8x64",
    "sentence-transformers/all-MiniLM-L6-v2:1x12",
    "google/vit-base-patch16-224:1x224",
    "timm/resnet18.a1_in1k:4x224",
    "timm/resnet50.a1_in1k:1x224",
    "timm/mobilenetv3_large_100:1x224",
]
# An engine is timed on the first set. The second shows that its result follows its inputs.
INPUT_SETS = 2


@dataclass(frozen=True)
class ModelRow:
    model: str
    batch: int
    size: int | None  # tokens, pixels on a side, or seconds; None for the model's usual size
    cache: Path

    @property
    def folder(self) -> Path:
        return self.cache / f"{self.model.replace('/', '--')}-{self.batch}x{self.size or 'usual'}"

    @property
    def onnx_file(self) -> Path:
        return self.folder / "onnx/model.onnx"

    @property
    def random_weights_file(self) -> Path:
        return self.folder / "random_weights.pt"

    def arrays_file(self, input_set: int) -> Path:
        """The inputs in order, and then eager PyTorch's result."""
        return self.folder / f"arrays{input_set}.npz"

    def facts(self) -> dict[str, Any] | None:
        """None unless the files were completed, and by the packages that are installed now."""
        path = self.folder / "facts.json"
        facts = json.loads(path.read_text()) if path.exists() else {}
        return facts if facts.get("versions") == package_versions() else None

    def save_facts(self, **facts: Any) -> None:
        (self.folder / "facts.json").write_text(
            json.dumps(facts | {"versions": package_versions()})
        )


def package_versions() -> list[str]:
    return [version(name) for name in ("timm", "torch", "transformers")]


def parse_row(text: str, cache: Path) -> ModelRow:
    if not (match := re.fullmatch(r"([^:]+)(?::([1-9]\d*)(?:x([1-9]\d*))?)?", text)):
        raise ValueError(f"'{text}' is not MODEL, MODEL:BATCH or MODEL:BATCHxSIZE")
    model, batch, size = match.groups()
    return ModelRow(model, int(batch or 1), int(size) if size else None, cache)
