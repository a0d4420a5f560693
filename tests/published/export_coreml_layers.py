"""Converts single PyTorch layers to Core ML, and records what PyTorch computes.

Usage: export_coreml_layers.py CACHE. It runs in the environment of export.py, and makes
CACHE/coreml_layers/NAME/ with a model for each form, and tensors.npz with "x" and "expected".
"""

import sys
from collections.abc import Callable
from pathlib import Path

import coremltools as ct
import numpy as np
import torch
from torch import nn
from torch.nn import functional

IMAGE, SEQUENCE = (2, 4, 9, 8), (5, 2, 8)
FORMS = {
    "ios15.mlpackage": {
        "minimum_deployment_target": ct.target.iOS15,
        "compute_precision": ct.precision.FLOAT32,
    },
    "ios18_fp16.mlpackage": {"minimum_deployment_target": ct.target.iOS18},
    "network.mlmodel": {"convert_to": "neuralnetwork"},
}


class Call(nn.Module):
    """A function, as a module."""

    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(x)


def in_every_form() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    images = {
        "conv": nn.Conv2d(4, 6, 3, 2, 1, dilation=2, groups=2),
        "conv_same": nn.Conv2d(4, 6, (2, 4), padding="same"),
        "conv_transpose": nn.ConvTranspose2d(4, 6, 3, 2, 1, output_padding=1, groups=2),
        "max_pool": nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        "average_pool": nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        "average_pool_with_padding": nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        "adaptive_pool": nn.AdaptiveAvgPool2d((3, 4)),
        "batch_norm": nn.BatchNorm2d(4),
        "instance_norm": nn.InstanceNorm2d(4, affine=True),
        "group_norm": nn.GroupNorm(2, 4),
        "local_norm": nn.LocalResponseNorm(3, alpha=0.5),
        "nearest": nn.Upsample(scale_factor=(2, 3)),
        "bilinear": nn.Upsample(size=(13, 5), mode="bilinear"),
        "bilinear_corners": nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
        "pixel_shuffle": nn.PixelShuffle(2),
        "hard_swish": nn.Hardswish(),
        "prelu": nn.PReLU(4),
    }
    return {name: (layer, IMAGE) for name, layer in images.items()} | {
        "conv_1d": (nn.Conv1d(2, 3, 3, 2, 1), SEQUENCE),
        "conv_3d": (nn.Conv3d(2, 3, 2, (1, 2, 1), 1), (1, *IMAGE)),
        "rms_norm": (Call(lambda x: x * torch.rsqrt(x.pow(2).mean(-1, True) + 1e-6)), SEQUENCE),
    }


def in_programs_alone() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    grid = torch.randn(2, 3, 5, 2).half().float()
    attend = functional.scaled_dot_product_attention
    return {
        "nearest_by_fractions": (nn.Upsample(size=(13, 20)), IMAGE),
        "grid_sample": (Call(lambda x: functional.grid_sample(x, grid, align_corners=True)), IMAGE),
        "causal_attention": (Call(lambda x: attend(x, x, x, is_causal=True)), IMAGE),
    }


def save(folder: Path, layer: nn.Module, shape: tuple[int, ...], forms: list[str]) -> None:
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    x = torch.randn(shape)
    with torch.no_grad():
        for weights in layer.parameters():
            weights.normal_(0, 0.3)
        np.savez(partial / "tensors.npz", x=x.numpy(), expected=layer.eval()(x).numpy())
    for form in forms:
        model = ct.convert(
            torch.export.export(layer, (x,)).run_decompositions({}),
            inputs=[ct.TensorType("x", shape, np.float32)],
            skip_model_load=True,
            **FORMS[form],
        )
        model.save(str(partial / form))
    partial.rename(folder)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for layers, forms in [(in_every_form(), [*FORMS]), (in_programs_alone(), [*FORMS][:2])]:
        for name, (layer, shape) in layers.items():
            folder = Path(sys.argv[1]) / "coreml_layers" / name
            if not folder.exists():
                save(folder, layer, shape, forms)
