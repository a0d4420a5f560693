"""Whole IR models: the corpus, names, metadata, and files that cannot be run."""

import re
import shutil

import numpy as np
import openvino as ov
import pytest
from openvino.preprocess import PrePostProcessor
from PIL import Image

import operators
import sanderling as sl
from openvino_models import assert_close, build, check, const, load, ops, run_openvino, serialize
from oracles import distance, run_in_order, run_onnxruntime, seeded

X = seeded([2, 3])
WEIGHTS = seeded([3, 40])
DETECTOR, LANDMARKS = "face-detection-retail-0004", "landmarks-regression-retail-0009"


def inputs_for(corpus, model, photograph="astronaut.png"):
    def one(shape):
        if len(shape) < 4:
            return seeded(shape)
        image = Image.open(corpus / "images" / photograph).convert("RGB").resize(shape[:1:-1])
        return np.float32(image)[None, :, :, ::-1].transpose(0, 3, 1, 2).copy()

    return [one(each.shape) for each in model.signature().inputs]


@pytest.mark.parametrize(
    "name",
    [
        "samplenet",
        "gesture_embedder",
        "face-detection-adas-0001_fp16",
        f"{DETECTOR}_fp16",
        f"{LANDMARKS}_fp16",
        f"{LANDMARKS}_fp32",
    ],
)
def test_float_models_agree_with_openvino(corpus, name):
    path = corpus / f"openvino/{name}.xml"
    theirs = ov.Core().read_model(path)
    # The reference operators take many seconds over a detector.
    for optimize in [True] if name.startswith("face") else [False, True]:
        model = sl.load(path, optimize=optimize)
        assert model.format == "openvino"
        signature, inputs = model.signature(), inputs_for(corpus, model)
        ours = [each.name for each in [*signature.inputs, *signature.outputs]]
        assert ours == [each.any_name for each in [*theirs.inputs, *theirs.outputs]]
        assert_close(run_in_order(model, inputs), run_openvino(path, inputs))


@pytest.mark.parametrize("name", [DETECTOR, LANDMARKS])
def test_int8_models_are_within_their_noise(corpus, name):
    """The noise is how far OpenVINO's int8 result is from its float one."""
    path = corpus / f"openvino/{name}_fp16-int8.xml"
    model, noise, errors = sl.load(path), [], []
    for photograph in ["astronaut.png", "grace_hopper.bmp", "camera.png"]:
        inputs = inputs_for(corpus, model, photograph)
        (exact,) = run_openvino(corpus / f"openvino/{name}_fp16.xml", inputs)
        (theirs,), (ours,) = run_openvino(path, inputs), run_in_order(model, inputs)
        # Of the detections, only the face is stable.
        noise.append(distance(theirs[:, :, 0], exact[:, :, 0]))
        errors.append(distance(ours[:, :, 0], exact[:, :, 0]))
    assert max(errors) <= 1.5 * max(noise)
    if model.plan().instruction_set != "none":
        kinds = ("conv", "pointwise", "depthwise", "winograd")
        products = [step.kernel for step in model.plan().steps if step.kernel.startswith(kinds)]
        counts = model.operator_counts
        assert len(products) == counts["Convolution"] + counts.get("GroupConvolution", 0)
        assert all("_u8" in kernel for kernel in products)


def test_a_diff_finds_that_the_onnx_twin_takes_its_channels_in_reverse(corpus):
    paths, x = (
        (corpus / "onnx/samplenet.onnx", corpus / "openvino/samplenet.xml"),
        seeded([1, 3, 32, 32]),
    )
    assert_close(run_openvino(paths[1], [x[:, ::-1].copy()]), run_onnxruntime(paths[0], [x]))
    assert sl.diff(*map(sl.load, paths), {"data": x}).first_divergence.cause == "channel_order"


def dense(x):
    product = ops.matmul(
        x, const(WEIGHTS), False, False, name="__module.head.0/aten::linear/MatMul"
    )
    product.output(0).set_names({"17", "hidden"})
    y = ops.relu(product, name="relu")
    y.output(0).set_names({"y"})
    return y


@pytest.fixture(scope="module")
def files():
    return serialize(build(dense, X))


def write(folder, xml, weights, names=("model.xml", "model.bin")):
    (folder / names[0]).write_bytes(xml)
    (folder / names[1]).write_bytes(weights)
    return folder / names[0]


def refusal(source, code):
    with pytest.raises(sl.Error) as caught:
        load(source) if isinstance(source, tuple) else sl.load(source)
    assert caught.value.code == code, caught.value
    return str(caught.value)


def test_tensors_and_operators_keep_their_names(files):
    session = load(files).session()
    session.start_profiling()
    results = session.run({"x0": X}, capture=["hidden"])
    assert list(results) == ["y", "hidden"]
    assert_close([results["hidden"]], [X @ WEIGHTS])
    sources = {each.type: each for step in session.profile().steps for each in step.info.sources}
    assert sources["ReLU"].path == "main/relu"
    assert sources["MatMul"].module == "head.0"


def test_two_results_of_one_tensor_and_an_input_as_a_result():
    def network(x):
        y = ops.relu(x).output(0)
        return [y, x.output(0), y]

    check(network, X)


def test_compressed_weights_give_the_same_plan():
    def network(x):
        scale, bias = const(seeded([1, 80])), const(seeded([1, 80], seed=1))
        y = ops.add(ops.matmul(x, const(seeded([80, 3])), False, True), bias)
        y = ops.mvn(ops.gelu(y, "erf"), const([-1]), True, 1e-5, "inside_sqrt")
        return ops.add(ops.multiply(y, scale), bias)

    plans = [check(network, X, half=half).plan().steps for half in (False, True)]
    assert [step.kernel for step in plans[0]] == [step.kernel for step in plans[1]]
    assert len(plans[1]) == 2


def test_a_bias_and_an_activation_fuse_into_a_one_dimensional_convolution():
    def network(x):
        y = ops.convolution(x, const(seeded([8, 4, 3])), [1], [1], [1], [1])
        return ops.reduce_max(ops.relu(ops.add(y, const(seeded([1, 8, 1])))), const([2]))

    for dynamic in (False, True):
        steps = (
            check(network, seeded([2, 4, 9]), dynamic=dynamic).plan(shapes={"x0": [2, 4, 9]}).steps
        )
        assert not any(step.kernel.startswith(("add", "clamp")) for step in steps)


def test_a_fixed_input_can_be_resized(files):
    runner = load(files).session().runner()
    runner.resize("x0", [5, 3], strict=False)
    runner.allocate()
    runner.input_buffer("x0")[:] = x = seeded([5, 3])
    runner.invoke()
    assert_close([runner.output("y")], [np.maximum(x @ WEIGHTS, 0)])


@pytest.mark.parametrize("shape", ["...", "1..8,3", "?,3"])
def test_open_sizes_and_ranks(files, shape):
    xml = files[0].replace(b'shape="2,3"', f'shape="{shape}"'.encode())
    x = seeded([5, 3])
    assert_close(run_in_order(load((xml, files[1])), [x]), [np.maximum(x @ WEIGHTS, 0)])


def image_model():
    model = build(lambda x: ops.reduce_mean(x, const([1, 2])), seeded([1, 3, 3, 3]))
    steps = PrePostProcessor(model)
    steps.input().tensor().set_layout(ov.Layout("NHWC"))
    return steps.build()


def test_layout_and_model_info_reach_the_classifier(tmp_path):
    model = image_model()
    values = {"labels": "blue green bright_red", "reverse_input_channels": "False"}
    for key, value in (values | {"scale_values": "255 255 255", "topk": "2"}).items():
        model.set_rt_info(value, ["model_info", key])
    path = write(tmp_path, *serialize(model))
    assert sl.load(path).metadata.layout == "NHWC"
    with pytest.warns(UserWarning, match="softmax"):
        found = sl.Classifier(path).classify(np.full((3, 3, 3), [250, 100, 0], np.uint8))
    assert [each.label for each in found] == ["bright red", "green"]


@pytest.mark.parametrize(
    ("name", "takes_pixels"),
    [(f"{LANDMARKS}_fp32", True), ("face-detection-adas-0001_fp16", True), ("samplenet", False)],
)
def test_model_optimizers_record_tells_of_bgr_pixels(corpus, name, takes_pixels):
    metadata = sl.load(corpus / f"openvino/{name}.xml", optimize=False).metadata
    stated = list(metadata.mean), list(metadata.std), metadata.channel_order
    assert stated == (([0], [1], "BGR") if takes_pixels else ([], [], ""))


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml.replace(b"\n", b"\r\n"),
        lambda xml: b"\xef\xbb\xbf" + xml,
        lambda xml: xml.decode().encode("utf-16"),
        lambda xml: b"\n" + xml.partition(b"?>")[2],
        lambda xml: xml.replace(b"<net ", b"<!-- a > b -->\n<net "),
        lambda xml: xml.replace(b'"2,3"', b'" 2, 3 "').replace(b'"false"', b'"False"'),
    ],
)
@pytest.mark.parametrize("names", [("a b.v2.xml", "a b.v2.bin"), ("MODEL.XML", "MODEL.BIN")])
def test_files_as_people_save_them(files, tmp_path, change, names):
    model = sl.load(write(tmp_path, change(files[0]), files[1], names))
    assert_close(run_in_order(model, [X]), [np.maximum(X @ WEIGHTS, 0)])


def test_missing_or_short_weights_name_the_file_and_the_tensor(corpus, tmp_path):
    path = shutil.copyfile(corpus / "openvino/samplenet.xml", tmp_path / "net.xml")
    message = refusal(path, "file_access")
    assert "net.bin" in message
    assert "tensor '" in message
    assert "external_data" in refusal(path.read_bytes(), "file_access")
    whole = (corpus / "openvino/samplenet.bin").read_bytes()
    for size in (0, 1000, len(whole) - 1):
        (tmp_path / "net.bin").write_bytes(whole[:size])
        message = refusal(path, "invalid_model")
        assert all(part in message for part in ("net.bin", "tensor '", "too short")), message
    assert "load 'net.xml' instead" in refusal(tmp_path / "net.bin", "invalid_model")


def test_the_cache_notices_other_weights(tmp_path):
    weights, x = seeded([64, 64]), seeded([2, 64])
    xml, _ = serialize(build(lambda x: ops.matmul(x, const(weights), False, False), x))
    for each in (weights, -weights):
        model = sl.load(write(tmp_path, xml, each.tobytes()), cache_folder=tmp_path / "cache")
        assert_close(run_in_order(model, [x]), [x @ each])
        del model


def test_weights_stay_inside_the_folder(files, tmp_path):
    (tmp_path / "inner").mkdir()
    write(tmp_path, *files, ("inner/model.xml", "outside.bin"))
    (tmp_path / "inner/model.bin").symlink_to(tmp_path / "outside.bin")
    assert "out of the model's folder" in refusal(tmp_path / "inner/model.xml", "invalid_model")


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ('offset="0"', 'offset="4"', "too short"),
        ('offset="0"', 'offset="-4"', "negative"),
        ('offset="0"', f'offset="{2**63 - 1}"', "too short"),
        ('offset="0"', f'offset="{2**64}"', "not a valid offset"),
        ('size="480"', 'size="400"', "needs 480 bytes"),
        ('shape="2,3"', 'shape="2,4"', "MatMul"),
        ('shape="2,3"', 'shape="2,x"', "not a valid size"),
        ('from-layer="0" from-port="0"', 'from-layer="3" from-port="1"', "cycle"),
        ('from-layer="0"', 'from-layer="9"', "no output port"),
        ('<edge from-layer="0"', '<other from-layer="0"', "no edge leads"),
        ('layer id="1"', 'layer id="0"', "id 0"),
        ("</net>", "", "cut short"),
        ("layers>", "others>", "not an OpenVINO IR"),
    ],
)
def test_a_damaged_file_names_the_cause(files, before, after, cause):
    assert before.encode() in files[0]
    xml = files[0].replace(before.encode(), after.encode())
    assert cause in refusal((xml, files[1]), "invalid_model")


def test_an_old_version_is_refused_with_advice(files):
    xml = files[0].replace(b'version="11"', b'version="7"')
    assert "convert the original model again" in refusal((xml, files[1]), "unsupported")


def test_all_that_is_unsupported_is_listed_together():
    def network(x):
        first, second = (ops.inverse(x, name=name) for name in ("first", "second"))
        return [first.output(0), second.output(0), ops.add(x, x, "PDPD", name="odd").output(0)]

    message = refusal(serialize(build(network, seeded([3, 3]))), "unsupported")
    assert re.search(r"Inverse '(first', 'second|second', 'first)'", message)
    assert "Add 'odd' (auto_broadcast 'pdpd')" in message


def test_a_custom_operator_stands_in():
    files, x = serialize(build(ops.inverse, seeded([3, 3]))), seeded([3, 3])
    inverse = sl.CustomOperator(lambda node, given: given, lambda c: np.linalg.inv(c.inputs[0]))
    model = load(files, custom_operators={"Inverse": inverse})
    assert_close(run_in_order(model, [x]), run_openvino(files, [x]))


def test_a_type_is_listed_exactly_if_it_is_known():
    template = serialize(build(lambda x: ops.relu(x, name="node"), X))[0].decode()

    def is_known(kind):
        try:
            sl.load(template.replace('"ReLU"', f'"{kind}"').encode(), optimize=False)
        except sl.Error as error:
            return f"{kind} 'node' (opset1)" not in str(error)
        return True

    listed = set(operators.read_types("openvino"))
    assert {kind for kind in listed | {"Inverse", "Proposal"} if is_known(kind)} == listed
