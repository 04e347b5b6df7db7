"""Loads a timm or Hugging Face model by name, as a module from tensors to one tensor."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import torch
from model_rows import ModelRow
from torch_workloads import from_hub, padding_mask, tokens

USUAL_TOKENS = 128
USUAL_PIXELS = 224
USUAL_SECONDS = 5
SAMPLES_A_SECOND = 16000
WHISPER_POSITIONS_A_SECOND = 50  # each from two frames of the spectrogram
CALIBRATION_IMAGES = 8
# A checkpoint's head is timed with it if it is one of these. The head needs no further input.
HEADS = ("CTC", "ImageClassification", "SequenceClassification", "TokenClassification")


class Model(torch.nn.Module):  # type: ignore[misc]
    """`draw` makes random inputs, by name. The result is the logits or the last hidden state."""

    def __init__(
        self, inner: Any, size: int, draw: Callable[[], dict[str, Any]], **flags: bool
    ) -> None:
        super().__init__()
        self.inner, self.size, self.draw, self.flags = inner, size, draw, flags
        self.names = list(draw())
        self.eval().requires_grad_(False)

    def forward(self, *inputs: Any) -> Any:
        result = self.inner(**dict(zip(self.names, inputs, strict=True)), **self.flags)
        return result if isinstance(result, torch.Tensor) else result[0]


def randomize_norms(model: Any, image_shape: tuple[int, ...]) -> None:
    """Makes a new model compute as a trained one does, so that checking its result means something.

    timm starts the last norm or scale of a block at or near zero, which hides the block, and batch
    norms as the identity, under which activations vanish or explode.
    """
    for name, parameter in model.named_parameters():
        if parameter.squeeze().ndim == 1:
            if name.endswith(("bias", "beta")):
                parameter.data.normal_(0, 0.1)
            else:
                is_hidden = parameter.abs().max() < 0.01
                parameter.data.uniform_(*((0.1, 0.3) if is_hidden else (0.5, 1.0)))
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0  # takes the statistics of the next batch
    with torch.no_grad():
        model(torch.randn(CALIBRATION_IMAGES, *image_shape))
    for name, buffer in model.named_buffers():
        if name.endswith("running_var"):
            buffer.clamp_(min=0.1 * buffer.mean().item())  # a dead channel would amplify rounding


def load_timm(row: ModelRow) -> Model:
    import timm

    name, saved = row.model.removeprefix("timm/"), row.random_weights_file

    def create(pretrained: bool) -> Any:
        if row.size and timm.get_pretrained_cfg_value(name, "fixed_input_size"):
            return timm.create_model(name, pretrained, img_size=row.size)
        return timm.create_model(name, pretrained)

    try:
        model, is_random = create(pretrained=not saved.exists()), saved.exists()
    except (OSError, RuntimeError):  # the weights are out of reach, or were never published
        if row.facts():  # the expected results are those of the published weights
            raise
        model, is_random = create(pretrained=False), True
    channels, usual, _ = model.pretrained_cfg["input_size"]
    shape = (channels, size := row.size or usual, size)
    if saved.exists():
        model.load_state_dict(torch.load(saved))
    elif is_random:
        randomize_norms(model, shape)
        torch.save(model.state_dict(), saved)
    return Model(model, size, lambda: {"x": torch.randn(row.batch, *shape)})


def vision_model(model: Any, batch: int, pixels: int | None) -> Model:
    config = model.config
    size = pixels or getattr(config, "image_size", USUAL_PIXELS)
    shape = (batch, getattr(config, "num_channels", 3), size, size)
    resizes = "interpolate_pos_encoding" in signature(model.forward).parameters
    flags = {"interpolate_pos_encoding": True} if resizes and size != config.image_size else {}
    return Model(model, size, lambda: {"pixel_values": torch.randn(shape)}, **flags)


def waveform_model(model: Any, batch: int, seconds: int) -> Model:
    shape = (batch, seconds * SAMPLES_A_SECOND)
    return Model(model, seconds, lambda: {"input_values": torch.randn(shape)})


def whisper_encoder(encoder: Any, batch: int, seconds: int | None) -> Model:
    """It takes one length only, so a shorter one drops the later positions."""
    config, table = encoder.config, encoder.embed_positions.weight
    seconds = seconds or len(table) // WHISPER_POSITIONS_A_SECOND
    config.max_source_positions = positions = seconds * WHISPER_POSITIONS_A_SECOND
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(table[:positions])
    shape = (batch, config.num_mel_bins, 2 * positions)
    return Model(encoder, seconds, lambda: {"input_features": torch.randn(shape)})


def text_model(model: Any, batch: int, length: int) -> Model:
    config, generates = model.config, model.can_generate()

    def draw() -> dict[str, Any]:
        inputs = {"input_ids": tokens(batch, length, vocabulary=config.vocab_size)}
        if config.is_encoder_decoder:
            target = tokens(batch, max(1, length // 2), vocabulary=config.vocab_size)
            return inputs | {"decoder_input_ids": target}
        return inputs if generates else inputs | {"attention_mask": padding_mask(batch, length)}

    flags = {"use_cache": False} if generates or config.is_encoder_decoder else {}
    return Model(model, length, draw, **flags)


def auto_class(config: Any) -> str:
    architecture = (config.architectures or [""])[0]
    if config.is_encoder_decoder:
        writes_text = architecture.endswith(("ConditionalGeneration", "MTModel"))
        is_speech = config.model_type == "whisper"
        return "AutoModelForSeq2SeqLM" if writes_text and not is_speech else "AutoModel"
    if architecture.endswith(("CausalLM", "LMHeadModel")):
        return "AutoModelForCausalLM"
    return next((f"AutoModelFor{h}" for h in HEADS if architecture.endswith(h)), "AutoModel")


def load_transformers(row: ModelRow) -> Model:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = from_hub(auto_class(transformers.AutoConfig.from_pretrained(row.model)), row.model)
    if model.config.model_type == "whisper":
        return whisper_encoder(model.encoder, row.batch, row.size)
    match model.main_input_name:
        case "input_ids":
            return text_model(model, row.batch, row.size or USUAL_TOKENS)
        case "pixel_values":
            return vision_model(model, row.batch, row.size)
        case "input_values":
            return waveform_model(model, row.batch, row.size or USUAL_SECONDS)
    raise ValueError(f"cannot make up the input '{model.main_input_name}'")


def load_model(row: ModelRow) -> Model:
    torch.manual_seed(0)
    is_timm = row.model.startswith("timm/") or "/" not in row.model
    model = load_timm(row) if is_timm else load_transformers(row)
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()  # in a mapped file, it may be unaligned
    return model
