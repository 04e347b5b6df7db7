"""Winograd's method on windows of other sizes, and with strides, dilations, groups and phases."""

import random
import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from assembly import basic_blocks
from test_guard_pages import beside_guard_page

import lazytensor as lt

TOLERANCE = 1e-5  # of the largest output


@dataclass
class Layer:
    input: tuple
    outputs: int
    window: tuple
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    is_transposed: bool = False
    is_padded: bool = True
    has_channels_last: bool = False  # its weight

    def operands(self):
        channels, draw = self.input[1], np.random.default_rng(0).standard_normal
        pair = (channels, self.outputs) if self.is_transposed else (self.outputs, channels)
        shapes = self.input, (pair[0], pair[1] // self.groups, *self.window)
        return [draw(shape).astype(np.float32) for shape in shapes]

    def apply(self, function, x, weight):
        padding = tuple(self.is_padded * self.dilation * (size - 1) // 2 for size in self.window)
        options = {"stride": self.stride, "dilation": self.dilation, "groups": self.groups}
        return function(x, weight, padding=padding, **options)

    def expected(self):
        name = f"conv{'_transpose' * self.is_transposed}{len(self.window)}d"
        tensors = (torch.from_numpy(array).double() for array in self.operands())
        return self.apply(getattr(torch.nn.functional, name), *tensors).numpy()

    def check(self, at_end=True):
        """Returns whether it took the method. The input has its channels last, as in a network."""

        def borrow(array, channel_axis):
            moved = beside_guard_page(np.moveaxis(array, 1, channel_axis), at_end)
            return lt.moveaxis(lt.from_dlpack(moved, copy=False), channel_axis, 1)

        x, weight = self.operands()
        tensors = borrow(x, -1), borrow(weight, -1 if self.has_channels_last else 1)
        lt.metrics.clear_all()
        with lt.debug.settings(LT_PROFILE=True):
            function = lt.nn.conv_transpose if self.is_transposed else lt.nn.conv
            actual = np.asarray(self.apply(function, *tensors))
        expected = self.expected()
        np.testing.assert_allclose(actual, expected, 0, TOLERANCE * abs(expected).max())
        return "winograd" in lt.debug.kernel_report()


LAYERS = {
    "5x5": Layer((2, 48, 27, 30), 64, (5, 5)),
    "7x7": Layer((1, 33, 31, 32), 70, (7, 7), is_padded=False),
    "2x2": Layer((2, 64, 25, 27), 64, (2, 2), is_padded=False),
    "1x7": Layer((2, 100, 17, 17), 96, (1, 7)),
    "7x1": Layer((2, 100, 17, 17), 96, (7, 1)),
    "stride": Layer((2, 64, 41, 38), 64, (4, 4), stride=2),
    "dilation": Layer((1, 64, 33, 38), 64, (3, 3), dilation=2),
    "groups": Layer((2, 120, 22, 25), 144, (3, 3), groups=3),
    "transposed": Layer((2, 64, 24, 21), 64, (4, 4), stride=2, is_transposed=True),
    "weight with its channels last": Layer((1, 64, 26, 27), 64, (3, 3), has_channels_last=True),
    "three outputs": Layer((1, 64, 40, 45), 3, (3, 3)),
    "sound": Layer((2, 80, 501), 130, (3,)),
    "dilated sound": Layer((1, 96, 700), 96, (11,), dilation=3),
    "video": Layer((1, 32, 5, 15, 18), 48, (3, 3, 3)),
}


@pytest.fixture(autouse=True)
def on_the_cpu():
    if lt.Device().name != "cpu":
        pytest.skip("only the CPU has the schedule")


@pytest.mark.parametrize("name", LAYERS)
def test_each_kind_of_layer_takes_the_method(name):
    assert LAYERS[name].check(at_end=True)
    assert LAYERS[name].check(at_end=False)


@pytest.mark.parametrize("features", ["avx2", "avx512+half"])
def test_a_large_window_on_three_channels_takes_it_with_256_bit_units(features, run_python):
    script = """
        import sys
        sys.path.insert(0, sys.argv[1].rpartition("/")[0])
        from test_winograd_windows import Layer

        for size, extent in (7, 128), (7, 121), (6, 118):
            assert Layer((2, 3, extent, extent + 3), 64, (size, size), stride=2).check()
    """
    run_python(script, __file__, LT_DEVICE="cpu", LT_CPU_FEATURES=features)


@pytest.mark.parametrize("height", range(5, 15))
def test_every_mix_of_whole_and_short_patches(height):
    assert Layer((9, 64, height, 20 - height), 64, (3, 3)).check()


def draw_layer(seed):
    draw = random.Random(seed)
    rank, groups = draw.choice([1, 2, 2, 3]), draw.choice([1, 1, 2, 3])
    window = tuple(draw.randint(1, [11, 7, 3][rank - 1]) for _ in range(rank))
    stride, dilation = draw.choice([(1, 1), (1, 1), (2, 1), (1, 2), (1, 3), (2, 2)])
    room = [300, 24, 9][rank - 1]
    extents = (dilation * size + draw.randint(0, room) for size in window)
    channels, outputs = groups * draw.randint(16, 70), groups * draw.randint(2, 70)
    flags = draw.random() < 0.2, draw.random() < 0.6, draw.random() < 0.3
    shape = draw.randint(1, 3), channels, *extents
    return Layer(shape, outputs, window, stride, dilation, groups, *flags)


def test_random_layers():
    taken = [draw_layer(seed).check(at_end=seed % 2 == 0) for seed in range(40)]
    assert sum(taken) >= 10


def test_longer_sounds_compile_nothing_more():
    assert Layer((1, 96, 400), 96, (7,)).check()
    for length in 401, 555, 1000, 1502:
        assert Layer((1, 96, length), 96, (7,)).check()
        assert lt.metrics.counter_value("KernelCompiles") is None


@pytest.mark.parametrize("name", ["groups", "transposed", "dilation", "sound"])
def test_a_weight_that_the_run_overwrites_gives_the_same_bits(name):
    layer = LAYERS[name]
    function = lt.nn.conv_transpose if layer.is_transposed else lt.nn.conv
    x, weight = (lt.asarray(array, copy=True) for array in layer.operands())
    kept = [np.array(layer.apply(function, x, weight)) for _ in range(3)]
    result = layer.apply(function, x, weight)
    weight *= 2
    lt.eval(result, weight)
    assert all(np.array_equal(result, earlier) for earlier in kept)


def test_with_16_registers_no_tile_spills_its_sums(run_python, tmp_path):
    """The tile takes all 16, and a spill costs a third of the speed."""
    script = """
        import lazytensor as lt

        x, weight = lt.random.normal((8, 128, 14, 14)), lt.random.normal((96, 128, 3, 3))
        lt.eval(x, weight)
        lt.eval(lt.nn.conv(x, weight, padding=1))
        result = lt.nn.conv(x, weight, padding=1)
        weight *= 2
        lt.eval(result, weight)
    """
    dump = {"LT_DUMP_DIR": str(tmp_path), "LT_DUMP_STAGES": "assembly"}
    run_python(script, LT_DEVICE="cpu", LT_CPU_FEATURES="avx2", **dump)
    kernels = [path for path in tmp_path.glob("winograd_*.s") if "filters" not in path.name]
    assert len(kernels) == 2
    for path in kernels:
        (tile,) = (block for block in basic_blocks(path) if block.count("vfmadd231ps") == 24)
        assert not re.search(r"ymm.*%rsp|%rsp.*ymm", tile)
