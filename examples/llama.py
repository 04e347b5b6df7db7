"""Chats with a Llama-family model, with all of its tensor maths on lazytensor.

    python examples/llama.py --bits 8
    python examples/llama.py --model FILE.gguf "Why is the sky blue?"
    python examples/llama.py --model FILE.gguf --bench 256 48

Chatting needs tokenizers and jinja2, and a download needs huggingface_hub. The model is in
llama_model.py, the reading of its files in llama_files.py, and its tokenizer in llama_text.py.
"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path

from llama_files import find_model, read_model
from llama_model import Llama, Sampling

import lazytensor as lt

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The first run captures the programs, and the second keeps what they derive from the weights.
WARM_UP_RUNS = 2
TIMED_RUNS = 3


class Chat:
    """A conversation. Each turn reads only the tokens that the model's cache lacks."""

    def __init__(self, model: Llama, tokenizer: Path, sampling: Sampling, system: str) -> None:
        from llama_text import read_language

        self.model, self.language, self.sampling = model, read_language(tokenizer), sampling
        self.messages = [{"role": "system", "content": system}] if system else []
        self.cached: list[int] = []

    def reply(self, message: str, most_tokens: int) -> Iterator[str]:
        """Yields the text of each token as it comes. A character may take several tokens."""
        from tokenizers.decoders import DecodeStream

        text = message.encode(errors="replace").decode()  # A terminal may send what is not UTF-8.
        self.messages.append({"role": "user", "content": text})
        prompt = self.language.encode_chat(self.messages)
        pairs = zip(self.cached, prompt[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        reply = {"role": "assistant", "content": ""}
        self.messages.append(reply)
        decoder, written = DecodeStream(skip_special_tokens=True), list[int]()
        for token in islice(self.model.generate(prompt, self.sampling, shared), most_tokens):
            self.cached = prompt + written  # A token enters the cache when the next one is drawn.
            if token in self.language.stops:
                break
            written.append(token)
            text = decoder.step(self.language.tokenizer, token) or ""
            reply["content"] += text
            yield text


def print_reply(chat: Chat, message: str, most_tokens: int) -> None:
    began, times = time.perf_counter(), []
    for text in chat.reply(message, most_tokens):
        times.append(time.perf_counter())
        print(text, end="", flush=True)
    print()
    if len(times) > 2:  # The second token may have to capture its program.
        rate = (len(times) - 2) / (times[-1] - times[1])
        first = times[0] - began
        print(f"[first token in {first:.2f} s, then {rate:.0f} tokens a second]", file=sys.stderr)


def typed_messages() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        if line.strip():
            yield line


def bench(model: Llama, prompt_length: int, count: int) -> tuple[float, float]:
    """Tokens a second for reading a random prompt, and for decoding greedily after it."""
    if prompt_length + count > model.context:
        raise ValueError(f"{prompt_length} + {count} tokens pass the model's {model.context}")
    prompt = random.Random(0).choices(range(model.embedding.weight.shape[0]), k=prompt_length)
    reading, decoding = [], []
    for _ in range(WARM_UP_RUNS + TIMED_RUNS):
        began, tokens = time.perf_counter(), model.generate(prompt)
        next(tokens)
        read = time.perf_counter()
        list(islice(tokens, count))
        decoding.append(count / (time.perf_counter() - read))
        reading.append(prompt_length / (read - began))
    return statistics.median(reading[WARM_UP_RUNS:]), statistics.median(decoding[WARM_UP_RUNS:])


def within(kind: type, least: float, most: float = sys.maxsize) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text)
        if not least <= value <= most:
            bound = f"at most {most}" if value > most else f"at least {least}"
            raise argparse.ArgumentTypeError(f"{text} is not {bound}")
        return value

    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Chats with a Llama-family model on lazytensor.")
    add, count = parser.add_argument, within(int, 1)
    add("message", nargs="?", help="answer this and stop; without it, each line of input is a turn")
    add("--model", default=DEFAULT_MODEL, help="a hub name, a folder or a GGUF file")
    add("--tokenizer", help="the same, for a tokenizer other than the model's own")
    add("--bits", type=int, choices=[4, 8], help="quantise the weights that are stored as floats")
    add("--system", default="", help="a system message")
    add("--tokens", type=count, default=512, help="the most tokens in a reply")
    add("--context", type=count, default=2048, help="the most tokens in the conversation")
    add("--temperature", type=within(float, 0), default=0.6, help="0 is greedy")
    add("--top-k", type=count, default=40, help="draw among this many of the likeliest tokens")
    add("--top-p", type=within(float, 0, 1), default=0.9, help="and the fewest that sum to this")
    add("--seed", type=within(int, 0), default=0)
    add(
        "--bench",
        type=count,
        nargs=2,
        metavar=("PROMPT", "DECODED"),
        help="print the tokens a second for a prompt of this length, and for decoding after it",
    )
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> None:
    path = find_model(arguments.model)
    context = sum(arguments.bench) if arguments.bench else arguments.context
    model = Llama(read_model(path, arguments.bits), context)
    if arguments.bench:
        print("Tokens a second, for a prompt of {} and for decoding {}:".format(*arguments.bench))
        print("{:.1f} {:.1f}".format(*bench(model, *arguments.bench)))
        return
    lt.random.seed(arguments.seed)
    tokenizer = find_model(arguments.tokenizer, patterns=()) if arguments.tokenizer else path
    sampling = Sampling(arguments.temperature, arguments.top_k, arguments.top_p)
    chat = Chat(model, tokenizer, sampling, arguments.system)
    for message in typed_messages() if arguments.message is None else [arguments.message]:
        print_reply(chat, message, arguments.tokens)


def main() -> None:
    try:
        run(parse_arguments())
    except (OSError, ValueError, IndexError, NotImplementedError) as error:
        sys.exit(f"llama.py: {error}")
    except KeyboardInterrupt:
        print()
        sys.exit(130)


if __name__ == "__main__":
    main()
