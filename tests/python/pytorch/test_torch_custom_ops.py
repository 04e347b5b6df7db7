"""A compiled graph is cut at its custom ops, and the segments between them are programs."""

import pytest
import torch
from torch import Tensor, nn
from torch.testing import assert_close

operands = []


@torch.library.custom_op("cut::tripled", mutates_args=())
def tripled(x: Tensor) -> Tensor:
    operands.append(x)
    return torch.from_numpy(x.detach().numpy() * 3).contiguous()


@torch.library.custom_op("cut::signs", mutates_args=())
def signs(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[x > 0], x[x < 0]


@signs.register_fake
def _(x):
    return tuple(x.new_empty(torch.library.get_ctx().new_dynamic_size()) for _ in range(2))


tripled.register_fake(lambda x: x.new_empty(x.shape))
tripled.register_autograd(lambda _, gradient: gradient * 3)


def compiled(function, **settings):
    return torch.compile(function, backend="lazytensor", fullgraph=True, **settings)


def test_a_view_of_an_input_is_read_where_it_lies(counters):
    function = compiled(lambda x: tripled(x[1:, ::2].T) + 1)
    for x in torch.randn(3, 5, 6):
        assert_close(function(x), x[1:, ::2].T * 3 + 1)
        assert operands[-1].data_ptr() == x[1].data_ptr()
    assert counters("UncapturedGraphRuns") == 0


def test_an_operand_that_the_op_holds_on_to_keeps_its_values():
    function, inputs = compiled(lambda x: tripled(x + 1) * x), torch.randn(4, 1000)
    for x in inputs:
        function(x)
    assert_close(torch.stack(operands[-4:]), inputs + 1)


@torch.no_grad()
def test_each_segment_freezes_its_weights(counters):
    first, second = nn.Linear(64, 64), nn.Linear(64, 64, bias=False)
    function = compiled(lambda x: second(tripled(first(x))), options={"freezing": True})
    for x in torch.randn(4, 32, 64):
        assert_close(function(x), second(first(x) * 3))
    assert (counters("FrozenInputs"), counters("ProgramRuns")) == (3, 8)
    second.weight.neg_()
    assert_close(function(x), second(first(x) * 3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tripled(tripled(x)),
        lambda x: (x, tripled(x.view(-1)).view(x.shape[1], -1), None, x.shape[0] * 2),
        lambda x: tripled(x + torch.tensor([1.0, 2, 3, 4])) * torch.tensor([4.0, 3, 2, 1]),
        lambda x: torch.cat([y * 2 for y in signs(x - 1)]) + tripled(x).sum(),
        lambda x: tripled(x.max(0).values) + x.max(0).indices,
    ],
    ids=["nothing else", "sizes and inputs", "constants", "sizes from data", "several results"],
)
def test_any_value_can_cross_a_cut(function):
    dynamic = compiled(function, dynamic=True)
    for rows in 3, 5, 3:
        x = torch.randn(rows, 4)
        assert_close(dynamic(x), function(x))


def test_an_assertion_is_a_cut_and_still_fails(counters):
    def function(x):
        torch._assert_async((x > 0).all(), "not positive")
        return x.log()

    for x in torch.rand(2, 8) + 1:
        assert_close(compiled(function)(x), x.log())
    with pytest.raises(RuntimeError, match="not positive"):
        compiled(function)(-x)
    assert (counters("ProgramRuns"), counters("UncapturedGraphRuns")) == (5, 0)


def test_a_backward_pass_is_cut_too(counters):
    class Steeper(torch.autograd.Function):
        forward = staticmethod(lambda _, x: x.clone())
        backward = staticmethod(lambda _, gradient: tripled(gradient))

    x = torch.randn(8, requires_grad=True)
    compiled(lambda x: Steeper.apply(x.sin()).square().sum())(x).backward()
    assert_close(x.grad, 6 * x.sin() * x.cos())
    assert (counters("ProgramRuns"), counters("UncapturedGraphRuns")) == (3, 0)


def test_a_saved_feature_map_reaches_the_op_with_its_traced_strides():
    first, second = nn.Conv2d(16, 16, 3), nn.Conv2d(16, 16, 3)

    def loss(x):
        y = first(x)
        return second(y).square().mean() + tripled(y).mean()

    x, weights = torch.randn(2, 16, 8, 8), (first.weight, second.weight)
    expected = torch.autograd.grad(loss(x), weights)
    assert_close(torch.autograd.grad(compiled(loss)(x), weights), expected)
    assert operands[-1].is_contiguous()
