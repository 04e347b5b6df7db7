"""Results on the device have PyTorch's strides, at no cost until something looks at the memory."""

import copy
import io

import pytest
import torch
from against_cpu import moved
from torch.nn import functional as F
from torch.testing import assert_close

import lazytensor.torch


def count(*shape):
    return torch.arange(float(torch.Size(shape).numel())).view(shape)


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


IMAGE, TURNED = channels_last(count(2, 4, 3, 5)), count(2, 3, 4).permute(2, 0, 1)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x * 2, TURNED),
        (lambda x: x[::2, :1] + x[0], TURNED),
        (lambda x: torch.where(x > 3, x, 0).abs(), TURNED),
        (lambda x: x.sort(0), TURNED),
        (lambda x: x.sum(0), TURNED),
        (lambda x: x.nonzero(), TURNED),
        (lambda x: x[x[:, 0, 0, 0] > 0], IMAGE),
        (lambda x: torch.cat([x, x], 1), IMAGE),
        (lambda x: F.conv2d(x, x[..., :2, :2].contiguous()), IMAGE),
        (lambda x: F.conv1d(x.mT, x.new_ones(2, 1, 2)), count(2, 4, 1)),
        (lambda x: F.conv1d(x.contiguous(), x.mT.contiguous().mT), count(2, 4, 3)),
        (lambda x: F.max_pool2d(F.pad(x, (1, 1)), 2), IMAGE),
        (lambda x: F.group_norm(F.interpolate(x, scale_factor=2), 2), IMAGE),
        (lambda x: F.pixel_shuffle(x, 2), IMAGE),
        (lambda x: x.roll(1, 2), IMAGE),
        (lambda x: x.roll((1, 2), (2, 0)), IMAGE),
        (lambda x: x.roll(1), IMAGE),
        (
            lambda x: F.scaled_dot_product_attention(x, x, x),
            count(2, 3, 4, 5).cos().transpose(1, 2),
        ),
        (lambda x: torch.fft.fft(x.expand(2, 3, 4)), count(3, 4)),
        (lambda x: torch.add(x, 1, out=x.new_empty(0)), TURNED),
    ],
)
def test_a_result_has_the_strides_of_the_cpus(function, x):
    actual = function(moved(x, "lt"))
    assert_close(actual, function(x), check_device=False, check_stride=True, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "write",
    [
        lambda z: z.imag.neg_(),
        lambda z: z.conj_physical_(),
        lambda z: z.addmm_(z.clone(), z.clone()),
    ],
)
def test_a_fallback_writes_through_a_conjugated_view(write):
    expected = torch.complex(count(2, 2), count(2, 2) + 1)
    actual = expected.to("lt")
    results = [write(z.conj()) for z in (actual, expected)]
    assert_close(*results, check_device=False)
    assert_close(actual.cpu(), expected)


def test_a_fallback_fills_an_out_with_gaps():
    base = torch.zeros(3, 4, device="lt")
    torch.narrow_copy(count(3, 3).to("lt"), 1, 1, 2, out=base[:, ::2])
    assert base.tolist() == [[1, 0, 2, 0], [4, 0, 5, 0], [7, 0, 8, 0]]


def test_strides_cost_no_launch_and_no_memory(counters, peak_of):
    def cost(turn):
        x = count(256, 256).to("lt")

        def step():
            y = (turn(x) @ x).t().exp()
            z = turn(y)[1:, ::2].sum(0)
            lazytensor.torch.sync(wait=True)
            return y, z

        return peak_of(step), counters("KernelLaunches")

    assert cost(torch.t) == cost(torch.detach)
    y = count(3, 4).to("lt").t() * 2
    counters.reset()
    y[1:].add_(1)
    assert (y.stride(), counters("lt::permute_dims")) == ((1, 4), 0)


def test_the_memory_is_in_the_order_of_the_strides():
    def program(device):
        y = moved(TURNED, device) * 2
        seen = y.as_strided((5,), (3,), 2).clone(), y.permute(1, 2, 0).view(-1).clone()
        y.as_strided((4,), (5,)).fill_(-1)
        y[1].add_(100)
        y.view(torch.int32)[0, 0, 0] = 0
        file = io.BytesIO()
        torch.save(y, file)
        loaded = torch.load(io.BytesIO(file.getvalue()))
        return *seen, y, loaded, copy.deepcopy(y), y.clone().resize_(30)[:24]

    assert_close(program("lt"), program("cpu"), check_device=False, check_stride=True)


@pytest.mark.parametrize(
    "view",
    [
        lambda y: y.view(-1),
        lambda y: y[1:3].view(2, 6),
        lambda y: y.clone().view(4, 6),
        lambda y: y.double().unsqueeze(0).view(1, -1),
        lambda y: y.view(torch.int16),
    ],
)
def test_a_view_that_row_major_results_allow_works_and_aliases(view):
    def program(y):
        first = y[0]
        seen = view(y)
        seen[0] += 1
        first.mul_(3)
        return y, first, seen

    actual = program(moved(TURNED, "lt") * 2)
    assert_close(actual, program((TURNED * 2).contiguous()), check_device=False)


def test_gradients_go_through_writes_to_such_a_view():
    def gradient(device):
        x = count(2, 3).to(device).requires_grad_()
        y = x.t() * 2 if device == "lt" else (x.t() * 2).contiguous()
        row, flat = y[0], y.view(-1)
        flat[1:4].mul_(count(3).to(device))
        y.add_(1)
        (row.square().sum() + flat.square().sum()).backward()
        return x.grad

    assert_close(gradient("lt"), gradient("cpu"), check_device=False)


@pytest.mark.parametrize(
    "make",
    [
        lambda: TURNED.to("lt"),
        lambda: count(3, 4).to("lt").t().clone(),
        lambda: channels_last(count(2, 4, 3, 5).to("lt")),
    ],
)
def test_any_other_view_is_refused_as_on_the_cpu(make):
    with pytest.raises(RuntimeError, match="view size is not compatible"):
        make().view(-1)


def test_a_fallback_sees_the_gaps_that_its_gradient_does():
    def gradient(device):
        x = moved(count(3, 6).square().sin()[:, ::2], device).requires_grad_()
        return torch.autograd.grad(x.det(), x)

    assert_close(gradient("lt"), gradient("cpu"), check_device=False)


def test_an_expanded_tensor_can_be_filled():
    x = torch.zeros(2, 1, device="lt")
    x.expand(2, 3)[1].fill_(4)
    assert x.tolist() == [[0], [4]]
