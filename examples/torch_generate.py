"""Runs an unchanged Hugging Face language model on the lt device, or through torch.compile.

python examples/torch_generate.py "The meaning of life is" [--compile]
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import lazytensor.torch  # noqa: F401
from lazytensor import metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub name or a folder")
    parser.add_argument("--tokens", type=int, default=30)
    parser.add_argument("--compile", action="store_true", help="keep the tensors on the CPU")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model)
    if options.compile:
        model.forward = torch.compile(model.forward, backend="lazytensor", dynamic=True)
    else:
        model.to("lt")

    inputs = tokenizer(options.prompt, return_tensors="pt").to(model.device)
    tokens = model.generate(**inputs, max_new_tokens=options.tokens, do_sample=False)
    print(tokenizer.decode(tokens[0]))
    print("fallbacks:", metrics.executed_fallback_ops())


if __name__ == "__main__":
    main()
