"""Times PyTorch's eager float32 models for benchmarks.gpu, and prints their seconds as JSON.

It runs in the environment that exports models. The weights are random, which changes no time.
"""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any

import timm
import torch
import transformers

from benchmarks.timing import median_seconds


def _models() -> dict[str, tuple[Any, Any]]:
    image = torch.rand(1, 3, 224, 224)
    minilm = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    return {
        "resnet50": (timm.create_model("resnet50"), image),
        "mobilenet_v2": (timm.create_model("mobilenetv2_100"), image),
        "minilm": (
            transformers.BertModel(minilm, add_pooling_layer=False),
            torch.ones(1, 128, dtype=torch.int64),
        ),
    }


def _run(model: Callable[[Any], Any], given: Any, device: str) -> object:
    """From the host's memory to the host's memory, as Sanderling's runs are."""
    return model(given.to(device))[0].cpu()


def main(device: str, seconds: float) -> None:
    # Otherwise convolutions would round their operands to 10 bits.
    torch.backends.cudnn.allow_tf32 = False
    times = {}
    if device != "cuda" or torch.cuda.is_available():
        with torch.inference_mode():
            for name, (model, given) in _models().items():
                run = functools.partial(_run, model.eval().to(device), given, device)
                times[name] = median_seconds([run], seconds)[0]
    print(json.dumps(times))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
