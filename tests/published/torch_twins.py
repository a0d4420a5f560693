"""Converts PyTorch models to several formats, and records what PyTorch computes.

Usage: torch_twins.py CACHE. It runs in the environment of export.py, and makes CACHE/twins_NAME/
with model.onnx, model.xml, model.bin, inputs.npz and expected.npz. The output is named "output".
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

# These are read when the libraries are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import snapshot_download

Example = tuple[torch.nn.Module, dict[str, torch.Tensor]]
SENTENCE = "The birds feed at the edge of the waves, and hurry up the beach when the next breaks."
TOKENS = 64


def download(repository: str) -> str:
    cache = os.environ.get("SANDERLING_MODEL_CACHE")
    return snapshot_download(
        repository,
        allow_patterns=["*.json", "*.txt", "model.safetensors"],
        cache_dir=cache and Path(cache) / "downloads",
    )


def resnet18() -> Example:
    model = timm.create_model(f"local-dir:{download('timm/resnet18.a1_in1k')}", pretrained=True)
    coarse = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    return model.eval(), {"x": torch.nn.functional.interpolate(coarse, 224, mode="bicubic")}


class Encoder(torch.nn.Module):
    """A transformer with tensors as its only arguments and result."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids, attention_mask=attention_mask).last_hidden_state


def minilm() -> Example:
    source = download("sentence-transformers/all-MiniLM-L6-v2")
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokens = tokenizer([SENTENCE], padding="max_length", max_length=TOKENS, return_tensors="pt")
    model = Encoder(transformers.AutoModel.from_pretrained(source))
    return model.eval(), {name: tokens[name] for name in ("input_ids", "attention_mask")}


MODELS: dict[str, Callable[[], Example]] = {"resnet18": resnet18, "minilm": minilm}


def save_openvino(model: torch.nn.Module, inputs: dict[str, torch.Tensor], folder: Path) -> None:
    """model.xml has float32 weights, and model_fp16.xml the compressed ones that are the default.
    model_int8.xml is from NNCF."""
    import nncf
    import openvino as ov

    program = torch.export.export(model, tuple(inputs.values()))
    converted = ov.convert_model(program, input=[list(each.shape) for each in inputs.values()])
    for port, name in zip(converted.inputs, inputs, strict=True):
        port.get_tensor().set_names({name})
    converted.output().get_tensor().set_names({"output"})
    ov.save_model(converted, folder / "model.xml", compress_to_fp16=False)
    ov.save_model(converted, folder / "model_fp16.xml")
    samples = nncf.Dataset([{name: each.numpy() for name, each in inputs.items()}])
    kind = nncf.ModelType.TRANSFORMER if isinstance(model, Encoder) else None
    quantized = nncf.quantize(converted, samples, model_type=kind, subset_size=1)
    ov.save_model(quantized, folder / "model_int8.xml")


def convert_to_all(name: str, folder: Path) -> None:
    model, inputs = MODELS[name]()
    np.savez(folder / "inputs.npz", **{key: each.numpy() for key, each in inputs.items()})
    with torch.no_grad():
        np.savez(folder / "expected.npz", output=model(*inputs.values()).numpy())
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            folder / "model.onnx",
            input_names=list(inputs),
            output_names=["output"],
            opset_version=17,
            dynamo=False,
        )
    save_openvino(model, inputs, folder)


def prepare(cache: Path, name: str) -> Path:
    """The model's folder, which appears only when it is complete."""
    folder = cache / f"twins_{name}"
    if not folder.exists():
        print(f"Preparing {folder.name}", flush=True)
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        convert_to_all(name, partial)
        partial.rename(folder)
    return folder


if __name__ == "__main__":
    os.environ["SANDERLING_MODEL_CACHE"] = sys.argv[1]
    torch.set_num_threads(1)
    for each in MODELS:
        prepare(Path(sys.argv[1]), each)
