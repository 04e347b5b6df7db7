"""The Llama examples write what transformers writes, on tiny models with random weights."""

import json
import shutil
import subprocess
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import llama
import llm_files
import numpy as np
import pytest
from llama_files import read_model, rotary_frequencies
from llama_model import Llama, Sampling
from llama_text import read_language

import lazytensor as lt
from lazytensor._library import library_path

VOCABULARY, CONTEXT, COUNT = 320, 128, 12
PROMPT = np.random.default_rng(0).integers(3, VOCABULARY, 27).tolist()
TEXT = "The 12 tensors weren't lazy;  naïve 日本語 is\n\nthe rest of the test."
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}"
    "{{ eos_token }}{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def train_tokenizer():
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    tokenizer, to_bytes = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    special = {"special_tokens": ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]}
    trainer = trainers.BpeTrainer(vocab_size=280, initial_alphabet=to_bytes.alphabet(), **special)
    tokenizer.train_from_iterator([TEXT], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|im_end|>", chat_template=TEMPLATE
    )


def make_model(root, family, **settings):
    """A model as a folder and as a GGUF file, with the logits and the tokens of transformers."""
    import torch
    import transformers

    torch.set_num_threads(1)  # Its threads spin, which is very slow beside other tests.
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "head_dim": 32}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": VOCABULARY}
    config = transformers.AutoConfig.for_model(family, **sizes, **settings, eos_token_id=2)
    model = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.normal_(float("norm" in name), 0.2)
    tokens = list(PROMPT)
    for _ in range(COUNT):
        logits = model(torch.tensor([tokens])).logits[0].numpy()
        tokens.append(int(logits[-1].argmax()))

    folder, file, tokenizer = root / "folder", root / "model.gguf", train_tokenizer()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    weights = list(llm_files.weights_in(folder))
    if "rope_parameters" in settings:
        plain = rotary_frequencies(32, settings["rope_parameters"]["rope_theta"])
        weights.append(("rope.freqs.weight", plain / model.model.rotary_emb.inv_freq.numpy()))
    llm_files.write_gguf(file, config.to_dict(), weights, folder)
    written = tokens[len(PROMPT) :]
    return SimpleNamespace(
        folder=folder, file=file, tokenizer=tokenizer, logits=logits, written=written
    )


@pytest.fixture(scope="module")
def llama3(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("llama"), "llama", rope_parameters=LLAMA3_ROPE)


@pytest.fixture(scope="module")
def qwen2(tmp_path_factory):
    """It has biases, and its output shares the embedding's weights."""
    return make_model(tmp_path_factory.mktemp("qwen2"), "qwen2", tie_word_embeddings=True)


@pytest.mark.parametrize("form", ["folder", "file"])
@pytest.mark.parametrize("family", ["llama3", "qwen2"])
def test_greedy_tokens_match_transformers_and_are_replayed(family, form, request, counters):
    reference = request.getfixturevalue(family)
    model = Llama(read_model(getattr(reference, form)), CONTEXT)
    tokens = model.generate(PROMPT)
    first = [next(tokens), next(tokens)]
    counters.reset()
    assert first + list(islice(tokens, COUNT - 2)) == reference.written
    assert (counters("UncachedCompile"), counters("lt::linear")) == (0, 0)


def test_a_prompt_may_come_in_chunks_and_follow_what_is_cached(llama3, monkeypatch):
    monkeypatch.setattr("llama_model.CHUNK", 10)
    model = Llama(read_model(llama3.file), CONTEXT)
    next(model.generate([*PROMPT[:6], 7, 7, 7]))
    assert list(islice(model.generate(PROMPT, cached=6), COUNT)) == llama3.written


@pytest.mark.parametrize("family", ["llama3", "qwen2"])
def test_the_c_example_matches_transformers(family, request):
    reference = request.getfixturevalue(family)
    command = [Path(library_path()).parents[1] / "bin/llama", reference.file, COUNT, 0, *PROMPT]
    printed = subprocess.check_output(list(map(str, command)), text=True)
    assert list(map(int, printed.split())) == reference.written


def test_eight_bits_stay_near_float32(llama3):
    model = Llama(read_model(llama3.folder, bits=8), CONTEXT)
    logits = np.asarray(model.logits(lt.asarray(PROMPT), lt.asarray(0)))
    expected = llama3.logits[: len(PROMPT)]
    assert 1e-3 < np.linalg.norm(logits - expected) / np.linalg.norm(expected) < 0.1


def test_sampling_follows_the_chances_that_top_k_and_top_p_leave():
    logits = lt.asarray(np.tile(np.log([0.1, 0.4, 0.2, 0.3], dtype="float32") / 2, (4000, 1)))
    for sampling, expected in [
        (Sampling(0.5, top_k=3), [0, 4 / 9, 2 / 9, 3 / 9]),
        (Sampling(0.5, top_k=3, top_p=0.6), [0, 4 / 7, 0, 3 / 7]),
    ]:
        lt.random.seed(0)
        shares = np.bincount(np.asarray(sampling.draw(logits))) / 4000
        np.testing.assert_allclose(shares, expected, rtol=0.1)


@pytest.mark.parametrize("form", ["folder", "file"])
def test_a_conversation_has_the_tokens_of_transformers(llama3, form):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": TEXT}]
    expected = llama3.tokenizer.apply_chat_template(messages, add_generation_prompt=True)
    language = read_language(getattr(llama3, form))
    assert language.encode_chat(messages) == expected["input_ids"]
    assert llama3.tokenizer.eos_token_id in language.stops


def test_a_second_turn_reads_only_what_is_new_and_gives_the_same_reply(llama3):
    def second_reply(forgets):
        model, starts = Llama(read_model(llama3.file), CONTEXT), []
        generate, chat = model.generate, llama.Chat(model, llama3.file, Sampling(), "")
        model.generate = lambda *given: starts.append(given[2]) or generate(*given)
        list(chat.reply("Hi", 4))
        chat.cached = [] if forgets else chat.cached
        return "".join(chat.reply("So?", 8)), starts[1]

    (reply, start), (expected, _) = second_reply(False), second_reply(True)
    assert reply == expected != ""
    assert start >= len("user Hi assistant")


def run_command(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", ["llama.py", "--model", *map(str, arguments)])
    llama.main()


def test_bench_ends_with_two_rates_and_needs_no_tokenizer(llama3, monkeypatch, capsys):
    monkeypatch.setitem(llama.sys.modules, "llama_text", None)
    run_command(monkeypatch, llama3.file, "--bench", 32, CONTEXT - 32)
    reading, decoding = map(float, capsys.readouterr().out.splitlines()[-1].split())
    assert reading > 0 and decoding > 0


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"model_type": "gemma"}, "the architecture is gemma"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "the rotary scaling is yarn"),
        ({"num_hidden_layers": 3}, "has no weight blk.2."),
        ({"num_hidden_layers": 1}, "has a weight that a Llama does not: blk.1."),
        ({"sliding_window": 8}, "do not fit a context of 8"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(llama3, change, complaint, tmp_path, monkeypatch):
    config = shutil.copytree(llama3.folder, tmp_path / "folder") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(SystemExit, match=complaint):
        run_command(monkeypatch, config.parent, "Hello")
