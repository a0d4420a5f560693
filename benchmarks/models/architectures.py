"""Well-known networks, layer for layer, with batch normalisation folded away. Each takes 224 x 224
images, and has 1000 classes."""

from benchmarks.models.network import Activation, Network, Value

_IMAGE = (224, 224, 3)
_CLASSES = 1000


def resnet18() -> Network:
    return _resnet(blocks=(2, 2, 2, 2), has_bottlenecks=False)


def resnet50() -> Network:
    return _resnet(blocks=(3, 4, 6, 3), has_bottlenecks=True)


def _resnet(blocks: tuple[int, ...], *, has_bottlenecks: bool) -> Network:
    network = Network(_IMAGE)
    x = network.max_pool(network.conv(network.input, 64, 7, 2, "relu"))
    for stage, count in enumerate(blocks):
        width = 64 << stage
        for block in range(count):
            stride = 2 if stage > 0 and block == 0 else 1
            if has_bottlenecks:
                y = network.conv(x, width, 1, 1, "relu")
                y = network.conv(network.conv(y, width, 3, stride, "relu"), 4 * width, 1)
            else:
                y = network.conv(network.conv(x, width, 3, stride, "relu"), width, 3)
            skip = x if x.shape == y.shape else network.conv(x, y.channels, 1, stride)
            x = network.add(y, skip, "relu")
    network.dense(network.global_average(x), _CLASSES)
    return network


def mobilenet_v2() -> Network:
    # Expansion, channels, blocks, and the first block's stride.
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    network = Network(_IMAGE)
    x = network.conv(network.input, 32, 3, 2, "relu6")
    for expansion, channels, blocks, stride in stages:
        for block in range(blocks):
            y = _expand(network, x, x.channels * expansion, 3, stride if block == 0 else 1, "relu6")
            x = _project(network, y, channels, x)
    network.dense(network.global_average(network.conv(x, 1280, 1, 1, "relu6")), _CLASSES)
    return network


def mobilenet_v3_small() -> Network:
    # Window, expanded channels, squeezed channels, channels, stride, activation.
    blocks: list[tuple[int, int, int, int, int, Activation]] = [
        (3, 16, 8, 16, 2, "relu"),
        (3, 72, 0, 24, 2, "relu"),
        (3, 88, 0, 24, 1, "relu"),
        (5, 96, 24, 40, 2, "hard_swish"),
        (5, 240, 64, 40, 1, "hard_swish"),
        (5, 240, 64, 40, 1, "hard_swish"),
        (5, 120, 32, 48, 1, "hard_swish"),
        (5, 144, 40, 48, 1, "hard_swish"),
        (5, 288, 72, 96, 2, "hard_swish"),
        (5, 576, 144, 96, 1, "hard_swish"),
        (5, 576, 144, 96, 1, "hard_swish"),
    ]
    network = Network(_IMAGE)
    x = network.conv(network.input, 16, 3, 2, "hard_swish")
    for size, expanded, squeezed, channels, stride, activation in blocks:
        y = _expand(network, x, expanded, size, stride, activation)
        if squeezed:
            y = _squeeze_and_excite(network, y, squeezed, "relu", "hard_sigmoid")
        x = _project(network, y, channels, x)
    x = network.global_average(network.conv(x, 576, 1, 1, "hard_swish"))
    network.dense(network.dense(x, 1024, "hard_swish"), _CLASSES)
    return network


def efficientnet_b0() -> Network:
    # Expansion, window, channels, blocks, and the first block's stride.
    stages = [
        (1, 3, 16, 1, 1),
        (6, 3, 24, 2, 2),
        (6, 5, 40, 2, 2),
        (6, 3, 80, 3, 2),
        (6, 5, 112, 3, 1),
        (6, 5, 192, 4, 2),
        (6, 3, 320, 1, 1),
    ]
    network = Network(_IMAGE)
    x = network.conv(network.input, 32, 3, 2, "swish")
    for expansion, size, channels, blocks, stride in stages:
        for block in range(blocks):
            y = _expand(
                network, x, x.channels * expansion, size, stride if block == 0 else 1, "swish"
            )
            y = _squeeze_and_excite(network, y, x.channels // 4, "swish", "sigmoid")
            x = _project(network, y, channels, x)
    network.dense(network.global_average(network.conv(x, 1280, 1, 1, "swish")), _CLASSES)
    return network


def _expand(
    network: Network, x: Value, channels: int, size: int, stride: int, activation: Activation
) -> Value:
    y = x if channels == x.channels else network.conv(x, channels, 1, 1, activation)
    return network.depthwise(y, size, stride, activation)


def _squeeze_and_excite(
    network: Network, x: Value, squeezed: int, activation: Activation, gate: Activation
) -> Value:
    y = network.conv(network.global_average(x, keep_axes=True), squeezed, 1, 1, activation)
    return network.scale(x, network.conv(y, x.channels, 1, 1, gate))


def _project(network: Network, x: Value, channels: int, skip: Value) -> Value:
    y = network.conv(x, channels, 1)
    return network.add(y, skip) if y.shape == skip.shape else y
