"""Well-known networks, layer for layer, with batch normalisation folded away."""

from benchmarks.models.network import Network, Value


def mobilenet_v2() -> Network:
    """Width 1.0, for 224 x 224 images and 1000 classes."""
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
    network = Network((224, 224, 3))
    x = network.conv(network.input, 32, size=3, stride=2, relu6=True)
    for expansion, channels, blocks, stride in stages:
        for block in range(blocks):
            x = _inverted_residual(network, x, expansion, channels, stride if block == 0 else 1)
    x = network.conv(x, 1280, size=1, relu6=True)
    network.dense(network.global_average(x), 1000)
    return network


def _inverted_residual(
    network: Network, x: Value, expansion: int, channels: int, stride: int
) -> Value:
    y = x if expansion == 1 else network.conv(x, x.channels * expansion, size=1, relu6=True)
    y = network.depthwise(y, size=3, stride=stride, relu6=True)
    y = network.conv(y, channels, size=1, relu6=False)
    return network.add(y, x) if y.shape == x.shape else y
