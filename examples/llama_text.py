"""Turns a conversation into a model's tokens, from a transformers folder or a GGUF file alone."""

import json
import time
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from llama_files import require
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers
from tokenizers.models import BPE

import lazytensor as lt

# GGUF's kinds of token that are matched in the text as they are.
UNKNOWN, CONTROL, USER_DEFINED = 2, 3, 4
# Some files name only the end of a text as their last token, and not the end of a turn.
ENDS_OF_TURNS = ["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|endoftext|>"]
# How Llama 3 and Qwen2 cut text into words. They differ in the longest run of digits.
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,%d}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Language(NamedTuple):
    tokenizer: Tokenizer
    template: str | None  # in Jinja; a model that was not tuned to chat has none
    first: str  # the texts of the tokens that begin and end a text
    last: str
    adds_first: bool  # whether plain text begins with that token
    stops: set[int]

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def encode_chat(self, messages: list[dict[str, str]]) -> list[int]:
        """The tokens up to where the reply begins. With no template, those of the plain text."""
        if self.template is None:
            text = "".join(message["content"] for message in messages)
            return self.encode(self.first * self.adds_first + text)
        # The template comes with the model, so it runs in a sandbox.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.globals.update(raise_exception=refuse, strftime_now=time.strftime)
        names = {"bos_token": self.first, "eos_token": self.last, "add_generation_prompt": True}
        try:
            return self.encode(jinja.from_string(self.template).render(names, messages=messages))
        except TemplateError as error:
            raise ValueError(f"the model's chat template failed: {error}") from None


def refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def byte_level_tokenizer(tokens: list[str], merges: list[str], kind: str) -> Tokenizer:
    require("the pre-tokenizer", kind, "smollm", "gpt-2", "llama-bpe", "llama3", "qwen2")
    is_llama = kind.startswith("llama")
    pairs = [tuple(merge.split(" ")) for merge in merges]
    ids = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(BPE(ids, pairs, ignore_merges=is_llama))
    has_own_words = is_llama or kind == "qwen2"
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not has_own_words)]
    if has_own_words:
        steps.insert(0, pre_tokenizers.Split(Regex(WORDS % (3 if is_llama else 1)), "isolated"))
    elif kind == "smollm":
        steps.insert(0, pre_tokenizers.Digits(individual_digits=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def sentencepiece_tokenizer(tokens: list[str], scores: list[float], adds_space: bool) -> Tokenizer:
    """Two tokens merge if together they are a token, and the one of the highest score first."""
    ids = {token: index for index, token in enumerate(tokens)}
    merges = [
        (token[:cut], token[cut:])
        for token in sorted(ids, key=lambda token: -scores[ids[token]])
        for cut in range(1, len(token))
        if token[:cut] in ids and token[cut:] in ids
    ]
    tokenizer = Tokenizer(BPE(ids, merges, byte_fallback=True))
    prefix = [normalizers.Prepend("▁")] * adds_space
    tokenizer.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=int(adds_space))])
    return tokenizer


def language_of_gguf(path: Path) -> Language:
    metadata: dict[str, Any] = lt.load_metadata(path)
    own = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
    require("the tokenizer", own.get("model"), "gpt2", "llama")
    tokens, is_sentencepiece = own["tokens"], own["model"] == "llama"
    if is_sentencepiece:
        adds_space = own.get("add_space_prefix", True)
        tokenizer = sentencepiece_tokenizer(tokens, own["scores"], adds_space)
    else:
        tokenizer = byte_level_tokenizer(tokens, own["merges"], own.get("pre", "gpt-2"))
    tokenizer.add_tokens(
        [
            AddedToken(token, special=kind != USER_DEFINED, normalized=False)
            for token, kind in zip(tokens, own.get("token_type", []), strict=False)
            if kind in (UNKNOWN, CONTROL, USER_DEFINED)
        ]
    )
    first, last = (
        tokens[own[key]] if key in own else "" for key in ("bos_token_id", "eos_token_id")
    )
    adds_first = own.get("add_bos_token", is_sentencepiece or "llama" in own.get("pre", ""))
    stops = {own[key] for key in ("eos_token_id", "eot_token_id", "eom_token_id") if key in own}
    return Language(tokenizer, own.get("tokenizer.chat_template"), first, last, adds_first, stops)


def language_of_folder(folder: Path) -> Language:
    def read(name: str) -> str:
        return (folder / name).read_text("utf-8") if (folder / name).exists() else ""

    if not (folder / "tokenizer.json").exists():
        raise ValueError(f"{folder} has no tokenizer.json")
    tokenizer = Tokenizer.from_str(read("tokenizer.json"))
    own = json.loads(read("tokenizer_config.json") or "{}")
    template = read("chat_template.jinja") or own.get("chat_template")
    if isinstance(template, list):
        template = {named["name"]: named["template"] for named in template}["default"]
    ends = (own.get(key) or "" for key in ("bos_token", "eos_token"))
    first, last = (end if isinstance(end, str) else end["content"] for end in ends)
    adds_first = tokenizer.encode("").tokens[:1] == [first]
    stops = json.loads(read("generation_config.json") or "{}").get("eos_token_id", [])
    stops = set(stops) if isinstance(stops, list) else {stops}
    return Language(tokenizer, template, first, last, adds_first, stops)


def read_language(path: Path) -> Language:
    try:
        language = language_of_folder(path) if path.is_dir() else language_of_gguf(path)
    except KeyError as missing:
        raise ValueError(f"the tokenizer's settings have no {missing}") from None
    ends = map(language.tokenizer.token_to_id, [language.last, *ENDS_OF_TURNS])
    return language._replace(stops=language.stops | {end for end in ends if end is not None})
