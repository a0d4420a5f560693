"""Healthy twins that other tools make raise no alarm."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

import sanderling as sl
from analyser_support import verdict
from onnx_models import parse
from oracles import onnx_tensors, run_litert, seeded
from session_support import floats


def inputs_for(path):
    infos = sl.load(path).signature().inputs
    return {info.name: seeded(info.example_shape) / 2 for info in infos}


class OneSample(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.samples = iter([inputs])

    def get_next(self):
        return next(self.samples, None)


def save_optimized(source, path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def save_qdq(source, path):
    """It leaves out each Relu that a quantiser's range implies."""
    quantization.quantize_static(source, path, OneSample(inputs_for(source)))


def save_dynamic(source, path):
    quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)


def save_half(source, path):
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), path)


@pytest.mark.parametrize("save", [save_optimized, save_qdq, save_dynamic, save_half])
@pytest.mark.parametrize("name", ["samplenet", "dtln_1"])
def test_onnx_runtimes_twins_raise_no_alarm(corpus, tmp_path, name, save):
    source, twin = corpus / f"onnx/{name}.onnx", tmp_path / "twin.onnx"
    save(source, twin)
    for sides in [(source, twin), (twin, source)]:
        assert verdict(sl.diff(*sides, inputs_for(source))) == (True, None)


@pytest.mark.parametrize("seed", range(3))
def test_a_recurrence_beside_its_spelled_out_quantised_twin(corpus, seed):
    sides = corpus / "onnx/dtln_1.onnx", corpus / "tflite/dtln_1_dynamic_range.tflite"
    assert verdict(sl.diff(*sides, seed=seed)) == (True, None)


def test_another_runtimes_coarse_sigmoid_raises_no_alarm():
    model = parse("main (float[3] x) => (float[3] y) { y = Sigmoid(x) }")
    inputs = {"x": floats(-10, -12, -14)}
    recorded = onnx_tensors(onnx.load_from_string(model), inputs)
    assert sl.diff(model, inputs | recorded).match
    assert not sl.diff(model, inputs | {"y": recorded["y"] * np.float32(1.1)}).match


def test_weights_that_are_scaled_later_are_not_called_different(corpus, tmp_path):
    source, twin = corpus / "onnx/dtln_1.onnx", tmp_path / "twin.onnx"
    save_dynamic(source, twin)
    assert verdict(sl.diff(source, twin, tolerance=0.01)) == (False, "quantization")


def test_a_recorded_quantised_output(corpus):
    path = corpus / "tflite/mlperf_ic_int8.tflite"
    signature = sl.load(path).signature()
    x = seeded(signature.inputs[0].example_shape, np.int8)
    (y,) = run_litert(path.read_bytes(), [x], optimized=True)
    for scores, matches in [(y, True), (np.roll(y, 1), False)]:
        recorded = {signature.inputs[0].name: x, signature.outputs[0].name: scores}
        assert sl.diff(path, recorded).match == matches
