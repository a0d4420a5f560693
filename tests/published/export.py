"""Downloads and exports the published models, and prepares real input for them.

Usage: export.py CORPUS CACHE [NAME...]. It runs in an environment of its own, from the
requirements.txt beside it, and makes CACHE/NAME/ for each model that has no such folder yet. A
folder holds the ONNX files and inputs*.npz.
"""

import json
import os
import shutil
import sys
from pathlib import Path

# These are read when the libraries are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

import numpy as np
import onnx
import onnxruntime as ort
import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from PIL import Image, ImageOps

CORPUS, CACHE = map(Path, sys.argv[1:3])
SENTENCES = [
    "A sanderling runs along the shore.",
    "The birds feed at the edge of the waves, and hurry up the beach when the next one breaks.",
    "I did not like this film at all.",
]
# "The quick brown fox jumps over the lazy dog.", in the phonetic alphabet that Piper reads.
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."  # noqa: RUF001
TOKEN_AXES = {0: "batch", 1: "length"}


def download(repository, patterns=("*.json", "*.txt", "model.safetensors")):
    return Path(
        snapshot_download(repository, allow_patterns=list(patterns), cache_dir=CACHE / "downloads")
    )


class Traced(torch.nn.Module):
    """A function of tensors that uses a model's weights."""

    def __init__(self, model, function):
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, *tensors):
        return self.function(*tensors)


def export(path, model, function, inputs, axes, outputs):
    """`axes` gives the dynamic axes of each input."""
    with torch.no_grad():
        torch.onnx.export(
            Traced(model, function).eval(),
            tuple(torch.as_tensor(each) for each in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dict(zip(inputs, axes, strict=True)),
            opset_version=17,
            dynamo=False,
        )


def save_sentences(folder, source, names):
    """Saves two sentences and a padded batch, which it returns."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    for index, text in enumerate([SENTENCES[:1], SENTENCES[1:2], SENTENCES]):
        tokens = tokenizer(text, padding=True, return_tensors="np", return_token_type_ids=True)
        inputs = {name: tokens[name].astype(np.int64) for name in names}
        np.savez(folder / f"inputs{index}.npz", **inputs)
    return inputs


def save_images(folder, source, batches, **options):
    """Saves each batch of the corpus's images, and returns the last."""
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    for index, names in enumerate(batches):
        images = [Image.open(CORPUS / "images" / name).convert("RGB") for name in names]
        tensors = processor(images, return_tensors="pt", **options)
        inputs = {name: tensors[name].numpy() for name in processor.model_input_names}
        np.savez(folder / f"inputs{index}.npz", **inputs)
    return inputs


def minilm(folder):
    files = ["onnx/model.onnx", "onnx/model_quantized.onnx"]
    source = download("Xenova/all-MiniLM-L6-v2", [*files, "*.json"])
    for name in files:
        shutil.copy(source / name, folder)
    save_sentences(folder, source, ["input_ids", "attention_mask", "token_type_ids"])


def fused_minilm(folder):
    """MiniLM in the com.microsoft operators of ONNX Runtime's optimiser and quantiser."""
    source = prepare("minilm")
    for path in source.glob("inputs*.npz"):
        shutil.copy(path, folder)
    fused = optimize_model(str(source / "model.onnx"), "bert", 12, 384, opt_level=0)
    fused.save_model_to_file(str(folder / "model.onnx"))
    quantize_dynamic(
        folder / "model.onnx",
        folder / "model_quantized.onnx",
        weight_type=QuantType.QUInt8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def piper(folder):
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    source = download("rhasspy/piper-voices", [f"{voice}*"])
    shutil.copy(source / voice, folder / "model.onnx")
    table = json.loads((source / f"{voice}.json").read_text(encoding="utf-8"))["phoneme_id_map"]
    for index, phonemes in enumerate([PHONEMES, " ".join(PHONEMES.split()[-3:])]):
        ids = [number for each in "_".join(f"^{phonemes}$") for number in table[each]]
        np.savez(
            folder / f"inputs{index}.npz",
            input=np.array([ids]),
            input_lengths=np.array([len(ids)]),
            scales=np.float32([0, 1, 0]),  # Noise, duration, noise of the duration.
        )


def image_classifier(folder, repository):
    source = download(repository)
    inputs = save_images(folder, source, [["parrot.jpg"], ["chelsea.png", "hot_dog.jpg"]])
    model = transformers.AutoModelForImageClassification.from_pretrained(source)
    axes = [{0: "batch"}]
    export(folder / "model.onnx", model, lambda x: model(x).logits, inputs, axes, ["logits"])


def save_probabilities(folder, to_logits):
    """What the publisher's own code makes of each of the corpus's images."""
    images, results = CORPUS / "images", {}
    for path in sorted(images.rglob("*.*")):
        with torch.no_grad():
            logits = to_logits(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
        results[str(path.relative_to(images))] = logits[0].softmax(0).numpy()
    np.savez(folder / "probabilities.npz", **results)


def timm_photographs(folder):
    repository = "timm/resnet18.a1_in1k"
    shutil.copy(download(repository) / "config.json", folder)
    model = timm.create_model(f"local-dir:{download(repository)}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    save_probabilities(folder, lambda image: model(transform(image)[None]))
    inputs = {"x": torch.zeros(1, 3, 224, 224)}
    export(folder / "model.onnx", model, model.__call__, inputs, [{0: "batch"}], ["logits"])


def transformers_photographs(folder, name, repository):
    source = download(repository)
    shutil.copy(source / "preprocessor_config.json", folder / "config.json")
    (folder / "model.onnx").hardlink_to(prepare(name) / "model.onnx")
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    model = transformers.AutoModelForImageClassification.from_pretrained(source)
    save_probabilities(folder, lambda image: model(**processor(image, return_tensors="pt")).logits)


def distilbert(folder):
    source = download("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    inputs = save_sentences(folder, source, ["input_ids", "attention_mask"])
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source)

    def classify(ids, mask):
        return model(ids, attention_mask=mask).logits

    export(folder / "model.onnx", model, classify, inputs, [TOKEN_AXES] * 2, ["logits"])


def detr(folder):
    source = download("facebook/detr-resnet-50")
    size = {"shortest_edge": 320, "longest_edge": 480}
    inputs = save_images(
        folder, source, [["pets.jpg"], ["chelsea.png", "astronaut.png"]], size=size
    )
    model = transformers.DetrForObjectDetection.from_pretrained(source)

    def detect(pixels, mask):
        found = model(pixels, pixel_mask=mask)
        return found.logits, found.pred_boxes

    axes = [{0: "batch", 2: "height", 3: "width"}, {0: "batch", 1: "height", 2: "width"}]
    export(folder / "model.onnx", model, detect, inputs, axes, ["logits", "boxes"])


def speech(rate):
    """What the Piper voice says, at that many samples a second."""
    voice = prepare("piper")
    session = ort.InferenceSession(voice / "model.onnx")
    samples = session.run(None, dict(np.load(voice / "inputs0.npz")))[0].ravel()
    return np.fft.irfft(np.fft.rfft(samples), len(samples) * rate // 22050)


def whisper(folder):
    source = download("openai/whisper-tiny")
    processor = transformers.WhisperProcessor.from_pretrained(source)
    heard = {"features": processor(speech(16000), sampling_rate=16000).input_features[0][None]}
    np.savez(folder / "inputs0.npz", **heard)
    processor.tokenizer.set_prefix_tokens(language="en", task="transcribe")
    prompt = np.array([processor.tokenizer.prefix_tokens])
    np.save(folder / "prompt.npy", prompt)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(source)

    def encode(features):
        return model.model.encoder(features).last_hidden_state

    def decode(ids, encoded):
        # Without a mask, the model uses an operator that cannot be exported.
        decoded = model.model.decoder(ids, torch.ones_like(ids), encoded, use_cache=False)
        return model.proj_out(decoded.last_hidden_state)

    export(folder / "encoder.onnx", model, encode, heard, [{0: "batch"}], ["encoded"])
    encoded = torch.zeros(1, model.config.max_source_positions, model.config.d_model)
    inputs = {"input_ids": prompt, "encoded": encoded}
    export(folder / "decoder.onnx", model, decode, inputs, [TOKEN_AXES, {0: "batch"}], ["logits"])


def distilgpt2(folder):
    source = download("distilbert/distilgpt2")
    prompt = transformers.AutoTokenizer.from_pretrained(source)([SENTENCES[0]]).input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(source)
    layers, heads = model.config.n_layer, model.config.n_head
    parts = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]

    def inputs(past_length):
        past = np.zeros((1, heads, past_length, model.config.n_embd // heads), np.float32)
        positions = np.arange(past_length + len(prompt[0]))[None]
        return {
            "input_ids": np.array(prompt),
            "attention_mask": np.ones_like(positions),
            "position_ids": positions[:, past_length:],
            **{f"past.{part}": past.copy() for part in parts},
        }

    def decode(ids, mask, positions, *past):
        cache = transformers.DynamicCache()
        for layer in range(layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(
            ids, attention_mask=mask, position_ids=positions, past_key_values=cache
        ).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    np.savez(folder / "inputs0.npz", **inputs(0))
    axes = [TOKEN_AXES, {0: "batch", 1: "total"}, TOKEN_AXES]
    axes += [{0: "batch", 2: "past"}] * len(parts)
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    export(folder / "model.onnx", model, decode, inputs(3), axes, outputs)


def fused_distilgpt2(folder):
    source = prepare("distilgpt2")
    shutil.copy(source / "inputs0.npz", folder)
    fused = optimize_model(str(source / "model.onnx"), "gpt2", 12, 768, opt_level=0)
    fused.save_model_to_file(str(folder / "model.onnx"))


MODELS = {
    "minilm": minilm,
    "fused_minilm": fused_minilm,
    "piper": piper,
    "distilgpt2": distilgpt2,
    "fused_distilgpt2": fused_distilgpt2,
    "distilbert": distilbert,
    "whisper": whisper,
    "resnet50": lambda folder: image_classifier(folder, "microsoft/resnet-50"),
    "vit": lambda folder: image_classifier(folder, "google/vit-base-patch16-224"),
    "resnet18_photographs": timm_photographs,
    "resnet50_photographs": lambda folder: transformers_photographs(
        folder, "resnet50", "microsoft/resnet-50"
    ),
    "vit_photographs": lambda folder: transformers_photographs(
        folder, "vit", "google/vit-base-patch16-224"
    ),
    "detr": detr,
}


def prepare(name):
    """The model's folder, which appears only when it is complete."""
    folder = CACHE / name
    if not folder.exists():
        print(f"Preparing {name}", flush=True)
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        MODELS[name](partial)
        partial.rename(folder)
    return folder


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[3:] or MODELS:
        prepare(name)
