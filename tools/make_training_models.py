"""Converts the small training models in tests/data/training, and records TensorFlow's losses.

It needs TensorFlow, which nothing else here does:

    python -m venv /tmp/tensorflow && /tmp/tensorflow/bin/pip install tensorflow-cpu
    /tmp/tensorflow/bin/python tools/make_training_models.py
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "data" / "training"
SIDE = 8
CLASSES = 4
BATCH = 8
BATCHES = 3
STEPS = 24


def dense() -> tuple[Any, Any]:
    stack = [layers.Flatten(), layers.Dense(16, activation="relu"), layers.Dense(CLASSES)]
    return stack, keras.optimizers.SGD(0.1)


def convolutional() -> tuple[Any, Any]:
    stack = [
        layers.Conv2D(4, 3, padding="same", use_bias=False),
        layers.BatchNormalization(momentum=0.8),
        layers.ReLU(),
        layers.MaxPooling2D(),
        layers.Conv2D(6, 3, strides=2, padding="same", activation="relu"),
        layers.AveragePooling2D(2),
        layers.Flatten(),
        layers.Dense(CLASSES),
    ]
    return stack, keras.optimizers.Adam(0.02)


class FusedBatchNorm(layers.Layer):  # type: ignore[misc]
    """What Keras 2 trains a BatchNormalization with, less the running averages."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.scale = self.add_weight(shape=shape[-1:], initializer="ones")
        self.offset = self.add_weight(shape=shape[-1:], initializer="zeros")

    def call(self, x: Any) -> Any:
        return tf.compat.v1.nn.fused_batch_norm(x, self.scale, self.offset)[0]


def fused_batch_norm() -> tuple[Any, Any]:
    stack = [
        layers.DepthwiseConv2D(3, strides=2, depth_multiplier=3, padding="same", use_bias=False),
        FusedBatchNorm(),
        layers.Activation("relu6"),
        layers.DepthwiseConv2D(2, activation="tanh"),
        layers.Flatten(),
        layers.Dense(CLASSES),
    ]
    return stack, keras.optimizers.SGD(0.05, momentum=0.9)


class Trainable(tf.Module):  # type: ignore[misc]
    """The four signatures that on-device training uses by convention."""

    def __init__(self, stack: Any, optimizer: Any) -> None:
        super().__init__()
        self.network = keras.Sequential([keras.Input((SIDE, SIDE, 1)), *stack])
        self.optimizer = optimizer
        optimizer.build(self.network.trainable_variables)
        self.state = [each.value for each in (*self.network.variables, *optimizer.variables)]
        self.names = [f"variable_{index}" for index in range(len(self.state))]

    def train(self, x: Any, y: Any) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            logits = self.network(x, training=True)
            loss = keras.losses.CategoricalCrossentropy(from_logits=True)(y, logits)
        weights = self.network.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss}

    def infer(self, x: Any) -> dict[str, Any]:
        logits = self.network(x)
        return {"output": tf.nn.softmax(logits), "logits": logits}

    def save(self, checkpoint_path: Any) -> dict[str, Any]:
        data = [each.read_value() for each in self.state]
        tf.raw_ops.Save(filename=checkpoint_path, tensor_names=self.names, data=data)
        return {"checkpoint_path": checkpoint_path}

    def restore(self, checkpoint_path: Any) -> dict[str, Any]:
        restored = {}
        for name, variable in zip(self.names, self.state, strict=True):
            restored[name] = tf.raw_ops.Restore(
                file_pattern=checkpoint_path, tensor_name=name, dt=variable.dtype
            )
            variable.assign(restored[name])
        return restored


def convert_signatures(model: Any, signatures: dict[str, Any]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder, signatures=signatures)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.target_spec.supported_ops = [
            tf.lite.OpsSet.TFLITE_BUILTINS,
            tf.lite.OpsSet.SELECT_TF_OPS,
        ]
        converter.experimental_enable_resource_variables = True
        return bytes(converter.convert())


def convert(model: Trainable) -> bytes:
    x = tf.TensorSpec([None, SIDE, SIDE, 1], tf.float32)
    y = tf.TensorSpec([None, CLASSES], tf.float32)
    path = tf.TensorSpec([], tf.string)
    inputs = {"train": [x, y], "infer": [x], "save": [path], "restore": [path]}
    signatures = {
        key: tf.function(getattr(model, key)).get_concrete_function(*specifications)
        for key, specifications in inputs.items()
    }
    return convert_signatures(model, signatures)


def make_batches() -> tuple[Any, Any]:
    """Each class is one random pattern, under noise."""
    generator = np.random.default_rng(0)
    patterns = generator.normal(size=(CLASSES, SIDE, SIDE, 1))
    labels = generator.integers(CLASSES, size=(BATCHES, BATCH))
    x = patterns[labels] + generator.normal(size=(BATCHES, BATCH, SIDE, SIDE, 1))
    return x.astype(np.float32), np.eye(CLASSES, dtype=np.float32)[labels]


def make(describe: Callable[[], tuple[Any, Any]]) -> None:
    keras.utils.set_random_seed(0)
    model = Trainable(*describe())
    (FOLDER / f"{describe.__name__}.tflite").write_bytes(convert(model))
    x, y = make_batches()
    losses = [model.train(x[step % BATCHES], y[step % BATCHES])["loss"] for step in range(STEPS)]
    logits = model.infer(x[0])["logits"]
    np.savez(FOLDER / f"{describe.__name__}.npz", x=x, y=y, losses=losses, logits=logits)


def make_recurrent() -> None:
    """For inference alone. With dynamic sizes, Keras's loops keep TensorFlow's lists of tensors."""
    keras.utils.set_random_seed(0)
    stack = [layers.Bidirectional(layers.GRU(3, return_sequences=True)), layers.LSTM(CLASSES)]
    network = keras.Sequential([keras.Input((None, SIDE)), *stack])
    model = tf.Module()
    model.state = [each.value for each in network.variables]
    infer = tf.function(lambda x: {"logits": network(x)})
    signature = infer.get_concrete_function(tf.TensorSpec([None, None, SIDE], tf.float32))
    (FOLDER / "recurrent.tflite").write_bytes(convert_signatures(model, {"infer": signature}))
    x = make_batches()[0][0, :3, :5, :, 0]
    np.savez(FOLDER / "recurrent.npz", x=x, logits=infer(x)["logits"])


if __name__ == "__main__":
    for description in (dense, convolutional, fused_batch_norm):
        make(description)
    make_recurrent()
