"""How many launches the parts of a convolutional network take, once its weights are kept."""

import re

import numpy as np
import pytest

import lazytensor as lt

torch = pytest.importorskip("torch")
functional = torch.nn.functional

CHANNELS, SIDE = 32, 32
RUNS_TO_SETTLE = 3  # one asks for what is derived from the weights, one keeps it, one finds it


@pytest.fixture(autouse=True)
def on_the_cpu():
    if lt.Device().name != "cpu":
        pytest.skip("the counts are those of the CPU's schedules")


class Layers:
    """Layers on either library. The nth to be called gets the same weights in every run."""

    def __init__(self, xp):
        self.xp, self.nn = xp, lt.nn if xp is lt else functional
        self.weights, self.position = [], 0

    def tensor(self, array):
        if self.xp is lt:
            return lt.asarray(array.astype(np.float32), copy=True)
        return torch.from_numpy(array)

    def weight(self, *shape, mean=0):
        if self.position == len(self.weights):
            noise = np.random.default_rng(self.position).uniform(-0.9, 0.9, shape)
            self.weights.append(self.tensor(mean + noise / np.prod(shape[1:]) ** 0.5))
        self.position += 1
        return self.weights[self.position - 1]

    def conv(self, x, outputs, side, stride=1, groups=1, is_padded=True):
        weight = self.weight(outputs, x.shape[1] // groups, side, side)
        conv = lt.nn.conv if self.xp is lt else functional.conv2d
        return conv(x, weight, stride=stride, padding=side // 2 * is_padded, groups=groups)

    def normed(self, x, outputs, side, **options):
        x = self.conv(x, outputs, side, **options)
        return self.nn.batch_norm(x, *(self.weight(outputs, mean=mean) for mean in (0, 1, 1, 0)))

    def active(self, x, outputs, side, **options):
        return self.nn.relu(self.normed(x, outputs, side, **options))

    def run(self, network):
        self.position = 0
        x = self.tensor(np.random.default_rng(0).standard_normal((2, 3, SIDE, SIDE)))
        return self.xp.mean(network(self, self.active(x, CHANNELS, 3)), axis=(2, 3))


def launches(network, counters):
    """Of a stem, the network and a mean over the pixels. The values are checked too."""
    layers, expected = Layers(lt), Layers(torch).run(network).numpy()
    for _ in range(RUNS_TO_SETTLE):
        result = layers.run(network)
        counters.reset()
        np.testing.assert_allclose(np.asarray(result), expected, 0, 1e-4 * abs(expected).max())
    return counters("KernelLaunches")


def basic(m, x):
    return m.nn.relu(m.normed(m.active(x, CHANNELS, 3), CHANNELS, 3) + x)


def basic_downsampling(m, x):
    y = m.normed(m.active(x, CHANNELS, 3, stride=2), CHANNELS, 3)
    return m.nn.relu(y + m.normed(x, CHANNELS, 1, stride=2))


def bottleneck(m, x):
    return m.nn.relu(m.normed(m.active(m.active(x, 16, 1), 16, 3), CHANNELS, 1) + x)


def bottleneck_downsampling(m, x):
    y = m.normed(m.active(m.active(x, 16, 1), 16, 3, stride=2), CHANNELS, 1)
    return m.nn.relu(y + m.normed(x, CHANNELS, 1, stride=2))


def bottleneck_in_groups(m, x):
    return m.nn.relu(m.normed(m.active(m.active(x, 32, 1), 32, 3, groups=8), CHANNELS, 1) + x)


def expanded(m, x):
    return m.nn.silu(m.normed(m.nn.silu(m.normed(x, 96, 1)), 96, 3, groups=96))


def inverted_residual(m, x):
    return m.normed(expanded(m, x), CHANNELS, 1) + x


def inverted_residual_with_squeeze_and_excite(m, x):
    y = expanded(m, x)
    squeezed = m.nn.silu(m.conv(m.xp.mean(y, axis=(2, 3), keepdims=True), 8, 1))
    return m.normed(y * m.nn.hardsigmoid(m.conv(squeezed, 96, 1)), CHANNELS, 1) + x


@pytest.mark.parametrize(
    ("block", "count"),
    [
        (basic, 2),
        (basic_downsampling, 3),
        (bottleneck, 3),
        (bottleneck_downsampling, 4),
        (bottleneck_in_groups, 3),
        (inverted_residual, 3),
        (inverted_residual_with_squeeze_and_excite, 7),  # with the mean and the scaling
    ],
)
def test_a_block_takes_a_launch_for_each_convolution(block, count, counters):
    one = launches(block, counters)
    assert launches(lambda m, x: block(m, block(m, x)), counters) - one == count


@pytest.mark.parametrize("groups", [1, CHANNELS], ids=["dense", "depthwise"])
def test_padding_after_a_convolution_takes_no_launch(groups, counters):
    def network(is_padded):
        def layers(m, x):
            for _ in range(2):
                x = m.active(x, CHANNELS, 3, groups=groups, is_padded=is_padded)
            return x

        return layers

    assert launches(network(True), counters) == launches(network(False), counters)


def test_a_layer_that_pads_its_result_packs_its_weight_with_the_same_kernel(run_python):
    script = """
        import lazytensor as lt

        x, first, second = (lt.random.normal(s) for s in [(1, 8, 20, 20), *[(8, 8, 3, 3)] * 2])
        lt.eval(x, first, second)
        lt.metrics.clear_all()
        lt.eval(lt.nn.conv(lt.nn.conv(x, first), second, padding=1))
        count = lt.metrics.counter_value
        assert count("KernelCompiles") == count("KernelLaunches")
    """
    run_python(script)


def test_concatenation_after_convolutions_takes_no_launch(counters):
    def branches(m, x):
        parts = [m.active(x, outputs, 1) for outputs in (16, 32, 48)]
        return m.active(m.xp.concat(parts, axis=1), CHANNELS, 1)

    def one_layer(m, x):
        return m.active(x, CHANNELS, 1)

    assert launches(branches, counters) == launches(one_layer, counters) + 3


def test_a_value_that_is_both_padded_and_concatenated_is_not_copied(counters):
    def ghost(m, x):
        half = m.active(x, CHANNELS // 2, 1)
        return m.xp.concat([half, m.active(half, CHANNELS // 2, 3, groups=CHANNELS // 2)], axis=1)

    one = launches(ghost, counters)
    assert launches(lambda m, x: ghost(m, ghost(m, x)), counters) - one == 2


def shuffled_channels(m, x):
    return m.xp.moveaxis(x.reshape((2, 2, -1, SIDE, SIDE)), 1, 2).reshape(x.shape)


def shuffled_pixels(m, x):
    squares = x.reshape((2, -1, 2, 2, SIDE, SIDE))
    return m.xp.moveaxis(squares, (2, 3), (3, 5)).reshape((2, -1, 2 * SIDE, 2 * SIDE))


def instance_norm(m, x):
    planes = x.reshape((1, -1, SIDE, SIDE))
    return (planes - m.xp.mean(planes, axis=(2, 3), keepdims=True)).reshape(x.shape)


@pytest.mark.parametrize("layer", [shuffled_channels, shuffled_pixels, instance_norm])
def test_the_channels_stay_last_through_a_reshape_that_joins_axes(layer, counters, tmp_path):
    def network(m, x):
        return m.active(m.nn.relu(layer(m, m.active(x, 96, 1))), CHANNELS, 1)

    with lt.debug.settings(LT_DUMP_DIR=str(tmp_path), LT_DUMP_STAGES="fusions"):
        launches(network, counters)
    fusions = "".join(path.read_text() for path in tmp_path.glob("*.fusions"))
    after_the_stem = fusions[fusions.index("96*i") :]
    assert not re.search(rf"\b({SIDE**2}|{4 * SIDE**2})\*i", after_the_stem), "a plane's stride"


def test_a_residual_that_comes_from_a_linear_layer_is_not_transposed(counters):
    def block(m, x):
        pixels = m.xp.moveaxis(m.conv(x, CHANNELS, 3, groups=CHANNELS), 1, -1)
        return x + m.xp.moveaxis(pixels @ m.weight(CHANNELS, CHANNELS), -1, 1)

    def network(depth):
        def layers(m, x):
            x = m.xp.moveaxis(m.xp.moveaxis(x, 1, -1) @ m.weight(CHANNELS, CHANNELS), -1, 1)
            for _ in range(depth):
                x = block(m, x)
            return m.active(x, CHANNELS, 3)

        return layers

    assert launches(network(3), counters) - launches(network(1), counters) == 2 * 2


@pytest.mark.parametrize("is_nested", [False, True], ids=["list", "nested"])
def test_a_dense_block_copies_no_features(is_nested, counters):
    def block(depth):
        def layers(m, x):
            features = [x]
            for _ in range(depth):
                features.append(m.conv(m.nn.relu(x - 1), 16, 3))
                x = m.xp.concat([x, features[-1]] if is_nested else features, axis=1)
            return m.active(x, CHANNELS, 1)

        return layers

    # Each layer has an activation and a convolution.
    assert launches(block(6), counters) - launches(block(3), counters) == 3 * 2


@pytest.mark.parametrize(
    ("shape", "window", "stride", "is_tiled"),
    [
        ((2, 67, 13, 11), (3, 3), 1, True),
        ((1, 64, 19, 23), (7, 5), 2, True),
        ((3, 70, 41), (9,), 1, True),
        ((3, 70, 41), (3,), 1, False),
        ((2, 3, 33, 35), (5, 5), 1, False),
    ],
    ids=str,
)
def test_a_depthwise_layer_by_itself_takes_tiles_if_it_is_wide(shape, window, stride, is_tiled):
    draw = np.random.default_rng(0).integers
    arrays = [draw(-3, 4, each).astype(np.float32) for each in (shape, (shape[1], 1, *window))]
    options = {"stride": stride, "padding": window[0] // 2, "groups": shape[1]}
    conv = getattr(functional, f"conv{len(window)}d")
    lt.metrics.clear_all()
    with lt.debug.settings(LT_PROFILE=True):
        result = np.asarray(lt.nn.conv(*map(lt.asarray, arrays), **options))
    np.testing.assert_array_equal(result, conv(*map(torch.from_numpy, arrays), **options).numpy())
    assert ("depthwise" in lt.debug.kernel_report()) == is_tiled
