"""Scripts of Hugging Face's users, in the order in which one process can run them: first with only
the back end, and then with the device. test_torch_hugging_face.py runs this file."""

import os
import tempfile
from pathlib import Path

import accelerate
import safetensors.torch
import torch
import transformers
from torch.testing import assert_close

from lazytensor import metrics
from lazytensor._pytorch import backend

STEPS = 6


class SeedEachStep(transformers.TrainerCallback):
    """As in docs/hugging-face.md."""

    def on_step_begin(self, args, state, control, **_):
        torch.lt.manual_seed((args.seed << 32) + state.global_step)


class Costs(transformers.TrainerCallback):
    def __init__(self):
        self.steps = []

    def on_step_end(self, *_, **__):
        torch.lt.synchronize()
        self.steps.append((metrics.counter_value("UncachedCompile"), torch.lt.memory_allocated()))


def new_model(dropout=0.0):
    torch.manual_seed(0)
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(**sizes, num_hidden_layers=1, tie_word_embeddings=True)
    config.attention_dropout, config.use_cache = dropout, False
    return transformers.LlamaForCausalLM(config)


def train(model, folder, callbacks=(), resume=None, **settings):
    """Gives the losses."""
    tokens = torch.randint(32, (64, 8), generator=torch.Generator().manual_seed(1))
    data = [{"input_ids": ids, "labels": ids} for ids in tokens]
    settings = {"max_steps": STEPS, "save_steps": 3, "logging_steps": 1} | settings
    arguments = transformers.TrainingArguments(folder, learning_rate=1e-2, **settings)
    trainer = transformers.Trainer(model, arguments, train_dataset=data, callbacks=[*callbacks])
    trainer.train(resume_from_checkpoint=resume)
    return [row["loss"] for row in trainer.state.log_history if "loss" in row]


def assert_same_weights(a, b):
    assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0, check_device=False)


def compiling_gives_the_cpus_losses(folder, losses):
    model = new_model()
    model.compile(backend=backend, mode="max-autotune")
    assert_close(train(model, folder), losses, rtol=1e-4, atol=0)
    assert metrics.counter_value("ProgramRuns") >= 2 * STEPS


def the_import_leaves_trainer_on_the_cpu(folder, losses):
    import lazytensor.torch  # noqa: F401

    for settings in {}, {"use_cpu": True}:
        assert train(new_model(), folder, **settings) == losses


def the_device_gives_the_cpus_losses(folder, losses):
    os.environ["ACCELERATE_TORCH_DEVICE"] = "lt"
    new_model().save_pretrained(folder)
    model, costs = transformers.AutoModelForCausalLM.from_pretrained(folder), Costs()
    assert_close(train(model, folder, [costs], save_strategy="no"), losses, rtol=1e-4, atol=0)
    assert model.device.type == "lt"
    assert len(set(costs.steps[2:])) == 1, costs.steps


def a_resumed_trainer_equals_a_whole_one(folder, _):
    whole, resumed = new_model(dropout=0.5), new_model(dropout=0.5)
    train(whole, folder, [SeedEachStep])
    train(resumed, folder, [SeedEachStep], resume=str(folder / "checkpoint-3"))
    assert_same_weights(resumed, whole)


def a_plain_loop_is_cut_into_steps_and_resumes(folder, _):
    """In bfloat16, which is asked for as Trainer needs it to be."""
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    os.environ["ACCELERATE_MIXED_PRECISION"] = "bf16"
    accelerator = accelerate.Accelerator()
    model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(4, 1))
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
    dtypes = set()
    model[1].register_forward_hook(lambda *arguments: dtypes.add(arguments[-1].dtype))

    def three_steps():
        metrics.clear_counters()
        for _ in range(3):
            accelerator.backward(model(torch.ones(8, 4, device=accelerator.device)).mean())
            optimizer.step()
            optimizer.zero_grad()
        assert metrics.counter_value("MarkStep") == 3 and not metrics.executed_fallback_ops()
        return model[1].weight.tolist()

    three_steps()
    accelerator.save_state(folder)
    expected = three_steps()
    assert not metrics.counter_value("UncachedCompile")
    accelerator.load_state(folder)
    assert three_steps() == expected
    assert dtypes == {torch.bfloat16}


def a_pretrained_model_loads_generates_and_saves(folder, _):
    original, prompt = new_model().eval(), torch.tensor([[3, 4, 5]])
    original.save_pretrained(folder)
    for device_map in "auto", "lt":
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, device_map=device_map)
        assert model.device.type == "lt" and model.lm_head.weight is model.model.embed_tokens.weight
    tokens = model.generate(prompt.to("lt"), max_new_tokens=2)
    assert tokens.tolist() == original.generate(prompt, max_new_tokens=2).tolist()
    model.save_pretrained(folder / "again")
    assert_same_weights(type(model).from_pretrained(folder / "again"), original)

    safetensors.torch.save_file({"pending": tokens[0, 1:] * 2}, folder / "file")
    assert_close(safetensors.torch.load_file(folder / "file", 0), {"pending": tokens[0, 1:] * 2})


def a_mixture_of_experts_gives_the_cpus_results(*_):
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_hidden_layers": 1, "vocab_size": 64}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    model = transformers.MixtralForCausalLM(transformers.MixtralConfig(**sizes, **heads)).eval()
    tokens = torch.arange(3, 15)[None]

    def logits_and_gradients(device):
        model.to(device).zero_grad()
        result = model(tokens.to(device), labels=tokens.to(device))
        result.loss.backward()
        return [x.cpu() for x in (result.logits, *(p.grad for p in model.parameters()))]

    assert_close(logits_and_gradients("lt"), logits_and_gradients("cpu"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        cpu_losses = train(new_model(), root)
        for script in (
            compiling_gives_the_cpus_losses,
            the_import_leaves_trainer_on_the_cpu,
            the_device_gives_the_cpus_losses,
            a_resumed_trainer_equals_a_whole_one,
            a_plain_loop_is_cut_into_steps_and_resumes,
            a_pretrained_model_loads_generates_and_saves,
            a_mixture_of_experts_gives_the_cpus_results,
        ):
            script(Path(root, script.__name__), cpu_losses)
            assert not metrics.executed_fallback_ops(), (script, metrics.executed_fallback_ops())
