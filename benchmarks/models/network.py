"""A network in no particular format, with weights that keep every layer's values moderate."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
Activation = Literal["relu", "relu6", "swish", "hard_swish", "sigmoid", "hard_sigmoid"] | None


@dataclass(frozen=True)
class Value:
    """A batch of one: (height, width, channels), or (channels,) after pooling."""

    name: str
    shape: tuple[int, ...]

    @property
    def channels(self) -> int:
        return self.shape[-1]


@dataclass(frozen=True)
class Conv:
    """Padded so that stride 1 keeps the size. Weights are [out, in or 1, height, width]."""

    x: Value
    y: Value
    weights: Weights
    bias: Weights
    stride: int
    depthwise: bool
    activation: Activation


@dataclass(frozen=True)
class Add:
    x: Value
    skip: Value
    y: Value
    activation: Activation


@dataclass(frozen=True)
class Scale:
    """Multiplies each channel by its gate."""

    x: Value
    gates: Value
    y: Value


@dataclass(frozen=True)
class MaxPool:
    """3 x 3, with stride 2."""

    x: Value
    y: Value


@dataclass(frozen=True)
class GlobalAverage:
    x: Value
    y: Value


@dataclass(frozen=True)
class Dense:
    """Weights are [out, in]."""

    x: Value
    y: Value
    weights: Weights
    bias: Weights
    activation: Activation


Layer = Conv | Add | Scale | MaxPool | GlobalAverage | Dense


class Network:
    """Each method appends a layer and returns its result. The last one is the output."""

    def __init__(self, input_shape: tuple[int, int, int]) -> None:
        self.input = Value("input", input_shape)
        self.layers: list[Layer] = []
        self._random = np.random.default_rng(0)

    @property
    def output(self) -> Value:
        return self.layers[-1].y

    def conv(
        self, x: Value, channels: int, size: int, stride: int = 1, activation: Activation = None
    ) -> Value:
        y = self._strided_value("conv", x, stride, channels)
        weights, bias = self._parameters((channels, x.channels, size, size), activation)
        return self._append(Conv(x, y, weights, bias, stride, False, activation))

    def depthwise(self, x: Value, size: int, stride: int, activation: Activation) -> Value:
        y = self._strided_value("depthwise", x, stride, x.channels)
        weights, bias = self._parameters((x.channels, 1, size, size), activation)
        return self._append(Conv(x, y, weights, bias, stride, True, activation))

    def add(self, x: Value, skip: Value, activation: Activation = None) -> Value:
        return self._append(Add(x, skip, self._value("add", x.shape), activation))

    def scale(self, x: Value, gates: Value) -> Value:
        return self._append(Scale(x, gates, self._value("scale", x.shape)))

    def max_pool(self, x: Value) -> Value:
        return self._append(MaxPool(x, self._strided_value("pool", x, 2, x.channels)))

    def global_average(self, x: Value, *, keep_axes: bool = False) -> Value:
        shape = (1, 1, x.channels) if keep_axes else (x.channels,)
        return self._append(GlobalAverage(x, self._value("average", shape)))

    def dense(self, x: Value, channels: int, activation: Activation = None) -> Value:
        weights, bias = self._parameters((channels, x.channels), activation)
        return self._append(Dense(x, self._value("dense", (channels,)), weights, bias, activation))

    def _append(self, layer: Layer) -> Value:
        self.layers.append(layer)
        return layer.y

    def _value(self, kind: str, shape: tuple[int, ...]) -> Value:
        return Value(f"{kind}_{len(self.layers)}", shape)

    def _strided_value(self, kind: str, x: Value, stride: int, channels: int) -> Value:
        height, width = (math.ceil(size / stride) for size in x.shape[:2])
        return self._value(kind, (height, width, channels))

    def _parameters(
        self, shape: tuple[int, ...], activation: Activation
    ) -> tuple[Weights, Weights]:
        # A rectifier halves the mean square, so the weights before one double it.
        deviation = math.sqrt((2 if activation else 1) / math.prod(shape[1:]))
        weights = self._random.normal(0, deviation, shape)
        bias = self._random.normal(0, 0.1, shape[0])
        return weights.astype(np.float32), bias.astype(np.float32)
