"""Layers whose epilogues run in registers. Small integers make every sum exact."""

import re

import numpy as np
import pytest
import torch
from assembly import basic_blocks
from test_contractions import whole_numbers
from test_guard_pages import beside_guard_page

import lazytensor as lt

functional = torch.nn.functional


def channels_last(array, xp):
    """An image in that order, as a tensor of the usual axes."""
    if xp is torch:
        return torch.from_numpy(array).permute(0, 3, 1, 2)
    return lt.permute_dims(lt.asarray(array, copy=True), (0, 3, 1, 2))


@pytest.mark.parametrize("rows", [5, 8, 13, 131, 1030])
@pytest.mark.parametrize(
    ("depth", "columns"), [(3, 8), (16, 16), (24, 72), (37, 40), (256, 104), (513, 56), (1700, 200)]
)
def test_a_residual_is_added_once_to_each_row_in_place(rows, depth, columns):
    """A short strip repeats its last row, which must not see its own result."""
    x, weight, bias = (
        whole_numbers(rows, depth),
        whole_numbers(columns, depth),
        whole_numbers(columns),
    )
    expected = whole_numbers(rows, columns)
    total, *operands = (lt.asarray(a, copy=True) for a in (expected, x, weight, bias))
    for _ in range(3):  # the later runs have kept weights
        total += operands[0] @ operands[1].T + operands[2]
        expected = expected + x @ weight.T + bias
        np.testing.assert_array_equal(np.array(total), expected)


@pytest.mark.parametrize("pixels", [(7, 7), (9, 13), (30, 45)], ids=str)
@pytest.mark.parametrize(("window", "stride"), [(3, 1), (5, 1), (3, 2)])
@pytest.mark.parametrize("channels", [72, 100])
def test_an_inverted_block(pixels, window, stride, channels):
    """Its first layer stores into a padded image, and lines end in the middle of strips."""
    image, gate = whole_numbers(2, *pixels, 16), whole_numbers(2, channels, 1, 1)
    weights = (
        whole_numbers(channels, 16, 1, 1),
        whole_numbers(channels, 1, window, window),
        whole_numbers(16, channels, 1, 1),
    )

    def block(xp, conv, tensor):
        expand, depthwise, project = map(tensor, weights)
        y = xp.clip(conv(channels_last(image, xp), expand), 0, 6)
        y = conv(y, depthwise, padding=window // 2, stride=stride, groups=channels)
        return conv(xp.clip(y, -9, 9) * tensor(gate), project)

    expected = block(torch, functional.conv2d, torch.from_numpy)
    np.testing.assert_array_equal(block(lt, lt.nn.conv, lt.asarray), expected.numpy())


@pytest.mark.parametrize("width", [7, 9, 13, 45])
def test_a_sliding_strip_that_starts_early_adds_each_pixel_once(width):
    image, weight, start = (
        whole_numbers(2, 11, width + 2, 64),
        whole_numbers(64, 1, 3, 3),
        whole_numbers(2, 9, width, 64),
    )
    total = lt.asarray(start, copy=True)
    change = lt.nn.conv(channels_last(image, lt), lt.asarray(weight), groups=64)
    total += lt.permute_dims(change, (0, 2, 3, 1))
    del change
    expected = functional.conv2d(channels_last(image, torch), torch.from_numpy(weight), groups=64)
    np.testing.assert_array_equal(total, start + expected.permute(0, 2, 3, 1).numpy())


@pytest.mark.parametrize("at_end", [True, False])
@pytest.mark.parametrize("columns", [8, 20, 24, 56, 63])
def test_the_epilogue_reads_nothing_past_its_operands(columns, at_end):
    arrays = (
        whole_numbers(13, 24),
        whole_numbers(24, columns),
        whole_numbers(columns),
        whole_numbers(13, 1),
        whole_numbers(13, columns),
    )
    x, weight, bias, scale, residual = (
        lt.from_dlpack(beside_guard_page(array, at_end), copy=False) for array in arrays
    )
    expected = (arrays[0] @ arrays[1] + arrays[2]) * arrays[3] + arrays[4]
    np.testing.assert_array_equal((x @ weight + bias) * scale + residual, expected)


@pytest.mark.parametrize(
    ("depth", "epilogue", "arrays"),
    [
        (24, "lt.nn.relu(y)", 1),
        (24, "lt.nn.hardswish(y * weight[0] + weight[1]) + x[:, :1]", 1),
        (300, "lt.nn.relu(y)", 2),
        (24, "lt.nn.gelu(y)", 2),
        (24, "y**1.7", 2),
    ],
)
def test_only_a_deep_product_or_a_long_epilogue_keeps_its_sums_in_memory(
    depth, epilogue, arrays, run_python, tmp_path
):
    """The other private array of floats holds the panels."""
    script = f"""
        import lazytensor as lt

        x, weight = lt.random.normal((100, {depth})), lt.random.normal(({depth}, 48))
        lt.eval(x, weight)
        lt.eval((lambda y: {epilogue})(x @ weight))
    """
    run_python(script, LT_DEVICE="cpu", LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="loops")
    (kernel,) = tmp_path.glob("matmul_*.loops")
    assert kernel.read_text().count("f32 private* = array") == arrays


def test_with_16_registers_deep_and_shallow_layers_share_a_kernel(run_python, tmp_path):
    script = """
        import lazytensor as lt

        for depth in 24, 300, 1100:
            x, weight = lt.random.normal((100, depth)), lt.random.normal((48, depth))
            lt.eval(x, weight)
            lt.eval(lt.nn.relu(x @ weight.T))
    """
    dump = {"LT_DUMP_DIR": str(tmp_path), "LT_DUMP_STAGES": "loops"}
    run_python(script, LT_DEVICE="cpu", LT_CPU_FEATURES="avx2", **dump)
    assert len(list(tmp_path.glob("matmul_*.loops"))) == 1


@pytest.mark.parametrize("window", [3, 5])
def test_depthwise_layers_of_either_stride_share_a_kernel(window, run_python, tmp_path):
    script = f"""
        import lazytensor as lt

        x, weight = lt.random.normal((1, 33, 33, 64)), lt.random.normal((64, 1, {window}, {window}))
        lt.eval(x, weight)
        for stride in 1, 2:
            y = lt.nn.conv(lt.permute_dims(x, (0, 3, 1, 2)), weight, stride=stride, groups=64)
            lt.eval(lt.permute_dims(y, (0, 2, 3, 1)))
    """
    run_python(script, LT_DEVICE="cpu", LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="loops")
    assert len(list(tmp_path.glob("depthwise_*.loops"))) == 1


@pytest.mark.parametrize("features", ["avx2", "avx512"])
def test_no_form_of_a_tile_spills_or_moves_its_sums(features, run_python, tmp_path):
    """The forms meet before the epilogue, and LLVM might reconcile them inside their loops."""
    script = """
        import lazytensor as lt

        for depth in 64, 700:
            x, weight = lt.random.normal((100, depth)), lt.random.normal((80, depth))
            lt.eval(x, weight)
            lt.eval(lt.nn.relu(x @ weight.T))
            lt.eval(lt.nn.gelu(x @ weight.T))
    """
    dump = {"LT_DUMP_DIR": str(tmp_path), "LT_DUMP_STAGES": "assembly"}
    run_python(script, LT_DEVICE="cpu", LT_CPU_FEATURES=features, **dump)
    blocks = [block for path in tmp_path.glob("matmul_*.s") for block in basic_blocks(path)]
    tiles = [block for block in blocks if block.count("vfmadd") == block.count("vfmadd231ps") >= 12]
    assert len(tiles) >= 6
    for tile in tiles:
        assert not re.search(r"mm\d.*%rsp|%rsp.*mm\d|vmovaps\t%.mm\d+, %", tile)
