"""The GPT-2 example writes what transformers writes, on real weights."""

import os

import gpt2
import pytest

# The smallest GPT-2. Set the variable to openai-community/gpt2 for the example's default.
MODEL = os.environ.get("LT_TEST_GPT2", "distilbert/distilgpt2")
PROMPTS = [
    "The",
    "In a quiet village by the sea, there was",
    "A compiler translates a program from one language into another. To make the result fast, "
    "it first has to understand which of the values in the program",
]


@pytest.fixture(scope="module")
def folder():
    return gpt2.find_model(MODEL)


def test_greedy_decoding_matches_transformers_and_stops_compiling(folder, counters):
    import torch
    import transformers

    torch.set_num_threads(1)  # Its threads spin, which is very slow beside other tests.
    reference = transformers.GPT2LMHeadModel.from_pretrained(folder)
    model, tokenizer = gpt2.GPT2(folder), gpt2.Tokenizer.from_file(str(folder / "tokenizer.json"))
    for prompt in PROMPTS:
        ids = tokenizer.encode(prompt).ids
        options = {"max_new_tokens": 40, "do_sample": False, "eos_token_id": None}
        expected = reference.generate(torch.tensor([ids]), **options)[0, len(ids) :].tolist()

        tokens = model.generate(ids, 40)
        first = [next(tokens), next(tokens)]
        counters.reset()
        assert first + list(tokens) == expected
        assert (counters("UncachedCompile"), counters("lt::matmul")) == (0, 0)


def test_the_command_samples_by_its_seed_and_reports_its_rate(folder, monkeypatch, capsys):
    def run(seed):
        options = ["--model", str(folder), "--tokens", "8", "--temperature", "1", "--seed", seed]
        monkeypatch.setattr("sys.argv", ["gpt2.py", "Once upon", *options])
        gpt2.main()
        return capsys.readouterr()

    first, again, other = map(run, "112")
    assert first.out.startswith("Once upon")
    assert first.out == again.out != other.out
    assert "tokens a second" in first.err
