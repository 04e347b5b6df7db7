"""A compiled graph's outputs have eager's strides, offsets and aliasing, whatever it holds."""

import copy

import pytest
import torch
from against_cpu import moved
from torch.testing import assert_close
from torch_programs.custom_ops import bump


def compiled(function):
    return torch.compile(function, backend="lazytensor")


def count(*shape):
    return torch.arange(float(torch.Size(shape).numel())).view(shape)


def half_beside_a_fallback(x):
    return torch.special.i0e(x), x[x.shape[0] // 2 :], (y := x.t() + 1), y[1:, ::2]


def split_of_a_transpose(x):
    return x.sum(), *x.t().split(x.shape[1] // 2)


def views_of_a_result(x):
    y = x.t() * 2
    return y, y.t().view(-1), y[1:].as_strided((3,), (1,)) * 1


def diagonal_fill(x):
    return x.fill_diagonal_(-1).sum(), x.as_strided((2,), (3,), 1) * 1


def custom_write(x):
    bump(x[-1])
    return x[:, x.shape[1] // 2 :], x + 0


def write_and_view(x):
    return (x[:, ::2].add_(1)[x.shape[0] // 2 :],)


def layouts(tensors):
    storages = [x.untyped_storage()._cdata for x in tensors]
    return [(x.stride(), x.storage_offset()) for x in tensors], [*map(storages.index, storages)]


@pytest.mark.parametrize(
    ("function", "device"),
    [
        (half_beside_a_fallback, "cpu"),
        (split_of_a_transpose, "cpu"),
        (views_of_a_result, "cpu"),
        (views_of_a_result, "lt"),
        (diagonal_fill, "cpu"),
        (custom_write, "cpu"),
        (write_and_view, "cpu"),
    ],
)
def test_outputs_and_inputs_lie_as_in_eager_for_each_shape_and_offset(function, device):
    ours = compiled(function)
    for rows, columns, first in (4, 4, 1), (4, 4, 2), (6, 8, 1):
        x = count(rows + first, columns)[first:]
        given = moved(x, device)
        actual, expected = (given, *ours(given)), (x, *function(x))
        assert_close(actual, expected, check_device=False)
        assert layouts(actual) == layouts(expected)


def test_views_of_a_result_train():
    x, y = count(3, 4).requires_grad_(), count(3, 4).requires_grad_()
    actual, expected = compiled(views_of_a_result)(x), views_of_a_result(y)
    for results in actual, expected:
        sum(result.square().sum() for result in results).backward()
    assert layouts(actual) == layouts(expected)
    assert_close((actual, x.grad), (expected, y.grad))


def test_a_new_offset_traces_again_only_if_the_graph_addresses_its_input():
    function, x = compiled(lambda x: (x * 2).as_strided((2,), (2,)) + x[:2]), count(9)
    function(x[1:5])
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(x[2:6]).tolist() == [6, 11]


def test_a_transformer_on_the_device_compiles():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True)
    on_device, x = copy.deepcopy(layer).to("lt"), torch.randn(2, 5, 8)
    actual, expected = compiled(on_device)(x.to("lt")), layer(x)
    for y in actual, expected:
        y[0, 0, 0].backward()
    gradients = [[p.grad for p in model.parameters()] for model in (on_device, layer)]
    assert_close((actual, gradients[0]), (expected, gradients[1]), check_device=False)


def test_conjugates_pass_in_and_out():
    def function(x):
        return x * 2, x[1:], (x + 1).conj(), x.imag

    ours = compiled(function)
    for x in torch.tensor([1j, 2]), torch.tensor([1j, 2]).conj():
        assert_close(ours(x), function(x))


@pytest.mark.parametrize("given", [torch.clone, torch.conj])
def test_a_conjugated_view_of_an_input_survives_a_new_shape(given):
    def function(x):
        half = x[len(x) // 2 :]
        return half, half.conj(), half.conj().imag, half.imag

    ours = compiled(function)
    for length in (5, 7):
        x = given(torch.complex(count(length), count(length) + 1))[1:]
        assert_close(ours(x), function(x))


def test_an_output_can_be_resized():
    y = compiled(lambda x: x * 2)(count(2))
    assert y.resize_(5)[:2].tolist() == [0, 2]
    assert y.untyped_storage().resize_(0).nbytes() == 0


def test_what_the_library_cannot_hold_is_left_to_pytorch(counters):
    def rounded(x):
        return (x * 1.1).to(torch.float8_e4m3fn).float()

    assert_close(compiled(rounded)(count(3)), rounded(count(3)))
    table = torch.nn.Embedding(3, 1, sparse=True)
    compiled(table)(torch.tensor([1])).sum().backward()
    assert table.weight.grad.to_dense().tolist() == [[0], [1], [0]]
    assert counters("UncompiledGraphs") == 2
