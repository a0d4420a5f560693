"""Each runtime, set up for its lowest latency in float32, bf16 or the model's own integers."""

import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import sanderling as sl
from benchmarks.workload import Tensors, Workload

Run = Callable[[], Tensors]
"""One inference, from NumPy inputs to NumPy outputs, which the next call may overwrite."""


@dataclass(frozen=True)
class Settings:
    threads: int
    precision: str = "f32"
    """Or "bf16", which Sanderling and OpenVINO alone heed."""
    plain: bool = False
    """Asks a format's own runtime for its unoptimised kernels."""


@dataclass(frozen=True)
class Engine:
    title: str
    version: str
    formats: tuple[str, ...]
    open: Callable[[Workload, Settings], Run]


def open_sanderling(workload: Workload, settings: Settings, **options: Any) -> Run:
    model = sl.load(
        workload.path, threads=settings.threads, precision=settings.precision, **options
    )
    session = model.session()
    return lambda: session.run(workload.inputs, signature=workload.signature)


def _open_onnxruntime(workload: Workload, settings: Settings) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    if settings.plain:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(workload.path, options, ["CPUExecutionProvider"])
    names = workload.output_names
    return lambda: dict(zip(names, session.run(names, workload.inputs), strict=True))


def _litert_tensors(interpreter: Any, signature: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """LiteRT's details of the inputs and of the outputs, by their names in the signature."""
    if interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(signature)
        return runner.get_input_details(), runner.get_output_details()
    return (
        {details["name"]: details for details in interpreter.get_input_details()},
        {details["name"]: details for details in interpreter.get_output_details()},
    )


def _open_litert(workload: Workload, settings: Settings) -> Run:
    # The Interpreter hands every operator that it can to XNNPACK.
    resolver = OpResolverType.BUILTIN_REF if settings.plain else OpResolverType.AUTO
    interpreter = Interpreter(
        str(workload.path), num_threads=settings.threads, experimental_op_resolver_type=resolver
    )
    inputs, outputs = _litert_tensors(interpreter, workload.signature)
    for name, array in workload.inputs.items():
        interpreter.resize_tensor_input(inputs[name]["index"], array.shape)
    interpreter.allocate_tensors()

    def run() -> Tensors:
        for name, array in workload.inputs.items():
            interpreter.set_tensor(inputs[name]["index"], array)
        interpreter.invoke()
        return {name: interpreter.get_tensor(details["index"]) for name, details in outputs.items()}

    return run


def _openvino_names(workload: Workload, model: Any) -> dict[str, str]:
    """OpenVINO may know a TFLite tensor by its own name only, and not by the signature's."""
    names = {name: name for name in [*workload.inputs, *workload.output_names]}
    if workload.format == "tflite":
        known = {name for port in [*model.inputs, *model.outputs] for name in port.get_names()}
        for tensors in _litert_tensors(Interpreter(str(workload.path)), workload.signature):
            names |= {name: tensors[name]["name"] for name in tensors.keys() - known}
    return names


def _open_openvino(workload: Workload, settings: Settings) -> Run:
    properties = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": settings.threads,
        # Otherwise it takes one thread for each physical core, whatever it is asked for.
        "ENABLE_HYPER_THREADING": True,
        # Otherwise it computes in bf16 where the processor can, and quantises some activations.
        "INFERENCE_PRECISION_HINT": settings.precision,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    core = openvino.Core()
    model = core.read_model(workload.path)
    names = _openvino_names(workload, model)
    model.reshape({names[name]: list(array.shape) for name, array in workload.inputs.items()})
    request = core.compile_model(model, "CPU", properties).create_infer_request()
    for name, array in workload.inputs.items():
        request.set_tensor(names[name], openvino.Tensor(array, shared_memory=True))

    def run() -> Tensors:
        request.infer(share_outputs=True)
        return {name: request.get_tensor(names[name]).data for name in workload.output_names}

    return run


_version = importlib.metadata.version

SANDERLING = Engine("Sanderling", sl.__version__, ("onnx", "tflite"), open_sanderling)
PEERS = {
    "onnxruntime": Engine("ONNX Runtime", _version("onnxruntime"), ("onnx",), _open_onnxruntime),
    "litert": Engine("LiteRT", _version("ai-edge-litert"), ("tflite",), _open_litert),
    "openvino": Engine("OpenVINO", _version("openvino"), ("onnx", "tflite"), _open_openvino),
}
HOME_RUNTIMES = {"onnx": PEERS["onnxruntime"], "tflite": PEERS["litert"]}
