"""grad and its relatives, as a user calls them. Each op's own gradient is checked in cases/."""

import gradient_models
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import lazytensor as lt
from lazytensor import nn

X = [-1.0, 0.5, 2.0]


def peak_of(work):
    """The bytes that computing its results allocates at most."""
    lt.sync()
    lt.wait()
    lt.metrics.clear_all()
    before = lt.Device().memory()["live"]
    results = work()
    lt.eval(*results)
    lt.wait()
    return lt.Device().memory()["peak"] - before, results


def computed(*shapes):
    tensors = [lt.random.normal(shape, key=key) for key, shape in enumerate(shapes)]
    lt.eval(*tensors)
    return tensors


def test_gradients_have_the_structure_of_the_arguments():
    def loss(scale, parameters, unused, *, power):
        return scale * (parameters["w"][0] ** power).sum(), "extra"

    parameters = {"w": [np.array(X), None], "b": lt.ones(2)}
    (value, extra), (of_parameters, of_scale) = lt.value_and_grad(loss, (1, 0), has_aux=True)(
        2.0, parameters, "text", power=2
    )
    assert (value.item(), extra, of_scale.item()) == (10.5, "extra", 5.25)
    assert of_parameters["w"][0].tolist() == [-4, 2, 8] and of_parameters["w"][1] is None
    assert of_parameters["b"].tolist() == [0, 0]


def test_an_inner_gradient_does_not_confuse_its_argument_with_the_outer_one():
    assert lt.grad(lambda x: x * lt.grad(lambda y: x + y)(x))(3.0).item() == 1
    assert lt.grad(lambda x: x * lt.grad(lambda y: x * y)(x))(3.0).item() == 6
    assert_allclose(lt.grad(lt.grad(lt.grad(lt.sin)))(1.0), -np.cos(1), rtol=1e-6)


def test_a_pullback_gives_each_row_of_a_jacobian():
    (y, total), pullback = lt.vjp(lambda x: (x * x[::-1], x.sum()), lt.asarray(X))
    assert (y.tolist(), total.item()) == ([-2, 0.25, -2], 1.5)
    rows = [pullback((row, None))[0].tolist() for row in lt.eye(3)]
    assert rows == [[2, 0, -1], [0, 1, 0], [2, 0, -1]]
    with pytest.raises(ValueError, match="structure"):
        pullback(y)


def test_reading_and_syncing_inside_the_function_change_nothing():
    def loss(x):
        y = lt.exp(x)
        lt.sync()
        return (y[y > 1] * float(y[0])).sum()

    assert_allclose(lt.grad(loss)(lt.asarray(X)), [0, *np.exp(X[1:]) / np.e], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lt.grad(lt.sin)(lt.ones(2)), TypeError, r"the result is float32 \[2\]"),
        (lambda: lt.grad(lt.sum)(lt.arange(2)), TypeError, "argument 0 is int64"),
        (lambda: lt.grad(lt.sum)({"a": "b"}), TypeError, r"argument\[0\]\['a'\] is 'b'"),
        (lambda: lt.grad(lt.sum, 1)(1.0), TypeError, "argnums=1"),
        (lambda: lt.grad(lt.sum, has_aux=True)(1.0), TypeError, "pair"),
        (lambda: lt.grad(lambda x: 1 / 0)(1.0), ZeroDivisionError, "zero"),
        (lambda: lt.grad(lt.custom_vjp(lt.sin))(1.0), RuntimeError, "defvjp"),
    ],
)
def test_misuse_says_what_is_wrong_and_the_next_gradient_is_right(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert lt.grad(lt.square)(3.0).item() == 6


def test_a_differentiated_function_is_fused_as_it_is_alone(counters):
    def layer(x, weight):
        return nn.relu(lt.stop_gradient(x.T).T @ weight.T + 1)

    def launches(compute):
        inputs = computed((64, 48), (32, 48))  # New ones: a weight's second use packs it.
        before = counters("KernelLaunches")
        lt.eval(compute(*inputs))
        return counters("KernelLaunches") - before

    assert launches(lambda *inputs: lt.vjp(layer, *inputs)[0]) == launches(layer) == 1


def test_the_nan_check_names_the_op_whose_gradient_makes_one():
    with lt.debug.settings(LT_CHECK_NAN=True):
        assert lt.grad(lambda x: nn.softmax(x * x).sum())(lt.ones(2)).tolist() == [0, 0]
        with pytest.raises(FloatingPointError, match="lt_sqrt: its gradient: produced a NaN"):
            lt.grad(lambda x: lt.sqrt(x) * 0)(0.0)


def test_stop_gradient_holds_through_views_and_nests():
    def loss(x):
        frozen = lt.stop_gradient({"x": x.T})["x"].T
        return (x[0] * frozen[0]).sum()

    assert lt.grad(loss)(lt.asarray([X, X])).tolist() == [X, [0, 0, 0]]


@lt.custom_vjp
def softplus(x, name):
    return lt.log1p(lt.exp(x))


softplus.defvjp(lambda x, name: (softplus(x, name), x), lambda x, g: (g * nn.sigmoid(x), None))


def test_a_custom_rule_is_used_compiled_and_differentiated_again():
    total = lt.grad(lambda x: softplus(x, "name").sum())
    x = lt.asarray([0.0, 100.0])
    assert total(x).tolist() == lt.compile(total)(x).tolist() == [0.5, 1]
    assert lt.grad(lambda x: total(x).sum())(x).tolist() == [0.25, 0]


def test_a_forward_rule_may_call_its_own_function():
    clipped = lt.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (clipped(x), None), lambda _, g: (lt.clip(g, -1, 1),))
    assert lt.grad(lambda x: (clipped(x) ** 2).sum())(lt.asarray(X) / 2).tolist() == [-1, 0.5, 1]


def test_an_exception_in_a_custom_rule_reaches_the_caller():
    broken = lt.custom_vjp(lt.sin)
    broken.defvjp(lambda x: (lt.sin(x), None), lambda *_: {}["absent"])
    with pytest.raises(KeyError, match="absent"):
        lt.grad(broken)(1.0)


def test_compile_inside_and_around_grad(counters):
    inner = lt.compile(lambda x: nn.relu(x) * lt.stop_gradient(x))
    step = lt.compile(lt.grad(lambda x: inner(x).sum()))
    assert lt.grad(lambda x: inner(x).sum())(lt.asarray(X)).tolist() == [0, 0.5, 2]
    for _ in range(3):
        assert step(lt.asarray(X)).tolist() == [0, 0.5, 2]
    assert counters("lt::relu") == 2


def test_a_loaded_program_runs_in_a_capture_and_refuses_a_gradient(tmp_path):
    lt.export(tmp_path / "f.lt", lambda x: x * lt.stop_gradient(x), lt.ones(3))
    loaded = lt.load_program(tmp_path / "f.lt")
    lt.export(tmp_path / "g.lt", lambda x: loaded(x) + 1, lt.ones(3))
    assert lt.load_program(tmp_path / "g.lt")(lt.asarray(X)).tolist() == [2, 1.25, 5]
    with pytest.raises(NotImplementedError, match="a loaded program has no gradient"):
        lt.grad(lambda x: loaded(x).sum())(lt.ones(3))


def test_a_product_with_quantised_weights_has_a_gradient_unless_it_rounds():
    x, weight = computed((3, 64), (40, 64))
    weight = lt.quantize(weight, bits=8)
    gradient = lt.grad(lambda x: lt.quantized_matmul(x, weight).sum())(x)
    assert_allclose(gradient, np.ones((3, 40)) @ np.asarray(lt.dequantize(weight)), atol=1e-4)
    with pytest.raises(NotImplementedError, match="quantized_matmul has no gradient"):
        lt.grad(lambda x: lt.quantized_matmul(x, weight, round_activations=True).sum())(x)


@pytest.mark.parametrize("reads_first", [False, True])
def test_checkpoints_save_memory_and_change_no_value(reads_first):
    x, weight = computed((4096, 128), (128, 128))

    def block(x, weight):
        for _ in range(4):
            x = nn.dropout(lt.tanh(x @ weight / 8), 0.25)
        return x

    def gradients(block):
        def loss(weight):
            y = x
            for _ in range(4):
                y = block(y, weight)
            return y.sum()

        lt.random.seed(0)
        value, pullback = lt.vjp(loss, weight)
        assert not reads_first or np.isfinite(value.item())
        return pullback(1)

    plain_peak, [plain] = peak_of(lambda: gradients(block))
    peak, [checkpointed] = peak_of(lambda: gradients(lt.checkpoint(block)))
    assert_allclose(checkpointed, plain, rtol=1e-4, atol=1e-3)
    assert peak < 0.6 * plain_peak


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_gradient_of_attention_stores_no_scores(is_packed):
    def loss(*inputs):
        query, key, value = lt.unstack(inputs[0], axis=2) if is_packed else inputs
        return (nn.scaled_dot_product_attention(query, key, value, causal=True) ** 2).sum()

    length = 2048
    inputs = computed(*[(4, length, 3, 32)] if is_packed else [(4, length, 32)] * 3)
    if is_packed:
        inputs = [inputs[0][None].swapaxes(2, 3)]
    peak, _ = peak_of(lambda: lt.grad(loss, range(len(inputs)))(*inputs))
    assert peak < length * length * 4  # The scores of one head of the four.


def test_the_gradient_of_many_slices_takes_memory_for_one_tensor():
    [x] = computed((200, 4096))
    loss = lt.grad(lambda x: sum((row * i).sum() for i, row in enumerate(x)))
    peak, [gradient] = peak_of(lambda: [loss(x)])
    assert np.array_equal(gradient, np.arange(200.0)[:, None].repeat(4096, 1))
    assert peak < 3 * x.nbytes


@pytest.mark.parametrize(("window", "step"), [(3, 1), (40, 3)])
def test_overlapping_windows_add_up(window, step):
    x = np.random.default_rng(0).normal(size=(2, 200))
    theirs = torch.tensor(x, requires_grad=True)
    theirs.flip(1).unfold(1, window, step).sin().sum().backward()
    ours = lt.grad(lambda x: lt.sin(lt.unfold(x[:, ::-1], 1, window, step)).sum())(x)
    assert_allclose(ours, theirs.grad, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        gradient_models.GPT(blocks=1, width=32, heads=2, vocabulary=50, batch=2, length=16),
        gradient_models.ResNet(widths=(8, 16), batch=4, side=8),
    ],
    ids=["gpt", "resnet"],
)
def test_a_compiled_step_follows_pytorchs_losses_and_is_captured_once(model, counters):
    ours, theirs = gradient_models.lazytensor_step(model), gradient_models.torch_step(model)
    losses = np.array([(ours(), theirs()) for _ in range(50)])
    assert_allclose(losses[:, 0], losses[:, 1], rtol=2e-3, atol=1e-4)
    assert losses[-1, 0] < 0.9 * losses[0, 0]
    assert counters("lt::cross_entropy") == 1


def test_the_slope_of_mish_is_accurate_where_it_saturates():
    x = np.linspace(-30, 30, 6001, dtype=np.float32)
    wide = x.astype(np.float64)
    gate = np.tanh(np.logaddexp(wide, 0))
    expected = gate + wide * (1 - gate**2) / (1 + np.exp(-wide))
    slope = lt.grad(lambda v: lt.sum(lt.nn.mish(v)))(lt.asarray(x))
    assert_allclose(np.asarray(slope), expected, rtol=0, atol=6e-7)
