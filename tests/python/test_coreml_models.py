"""Core ML models as wholes: real ones, compression, control flow, state, images and bad files."""

import json
import shutil

import numpy as np
import pytest

import sanderling as sl
from command_support import (
    all_predictions,
    assert_refused,
    predictions_of,
    random_pixels,
    save_image,
)
from coreml_models import NEWEST, assert_computes, convert, ct, mb, program, save, types
from oracles import run_in_order, run_litert, run_onnxruntime, seeded

X = seeded((3, 8))
WEIGHTS = seeded((6, 8))
INNER = "Data/com.apple.CoreML/model.mlmodel"
BLOBS = "Data/com.apple.CoreML/weights/weight.bin"


def dense(x):
    return mb.relu(
        x=mb.linear(x=x, weight=mb.const(val=WEIGHTS, name="w"), name="product"), name="y"
    )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save(tmp_path_factory.mktemp("dense"), dense, [X])


@pytest.fixture
def package(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy.mlpackage")


def edit(package, change):
    """Calls `change` with the model's message and its main block."""
    spec = ct.utils.load_spec(str(package / INNER))
    change(spec, *spec.mlProgram.functions["main"].block_specializations.values())
    (package / INNER).write_bytes(spec.SerializeToString())


def refusal(model, code):
    with pytest.raises(sl.Error) as caught:
        sl.load(model)
    assert caught.value.code == code, caught.value
    return str(caught.value)


@pytest.mark.parametrize("optimize", [False, True])
def test_basic_pitch_agrees_with_its_onnx_twin(corpus, optimize):
    audio = seeded((1, 43844, 1)) / 8
    notes, onsets, contours = run_onnxruntime(
        (corpus / "onnx/basic_pitch.onnx").read_bytes(), [audio]
    )
    ours = run_in_order(
        sl.load(corpus / "coreml/basic_pitch.mlpackage", optimize=optimize), [audio]
    )
    for result, expected in zip(ours, [contours, onsets, notes], strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("optimize", [False, True])
def test_dtln_aec_agrees_with_its_tflite_twin(corpus, optimize):
    model = sl.load(corpus / "coreml/dtln_aec_128_1.mlpackage", optimize=optimize)
    twin = (corpus / "tflite/dtln_aec_128_1.tflite").read_bytes()
    state = np.zeros((1, 2, 128, 2), np.float32)
    for frame in range(3):
        microphone, loopback = (abs(seeded((1, 1, 257), seed=2 * frame + i)) for i in (0, 1))
        # The TFLite file takes log(x * x + 1e-7), and this one log(x + 1e-7). The norm that follows
        # hides the difference, unless a magnitude is near zero.
        inputs = {"mic_magnitude": microphone**2, "lpb_magnitude": loopback**2, "states_in": state}
        ours = model.session().run(inputs)
        mask, state = run_litert(twin, [microphone, state, loopback])
        np.testing.assert_allclose(ours["Identity"], mask, atol=1e-5)
        np.testing.assert_allclose(ours["Identity_1"], state, atol=1e-5)


def test_the_mnist_network_reads_a_nine(corpus, command):
    model, image = corpus / "coreml/mnist_cnn.mlmodel", corpus / "images/mnist_nine.bmp"
    result = command("classify", model, image, "--json")
    assert predictions_of(result)[0]["label"] == "9"
    assert "guess" not in result.stderr
    pixels = sl.load_image(image)[None, None, :, :, 0].astype(np.float32)
    assert sl.load(model).session().run({"image": pixels})["classLabel"].tolist() == ["9"]


def test_half_precision_is_computed_in_float32(tmp_path):
    weights = seeded((200, 100))

    def build(x):
        return mb.mul(x=mb.linear(x=x, weight=weights), y=8192.0)

    x = seeded((2, 100))
    options = {"compute_precision": ct.precision.FLOAT16, "pass_pipeline": ct.PassPipeline.DEFAULT}
    path = save(tmp_path, build, [x], ct.target.iOS15, **options)
    expected = x @ weights.astype(np.float16).astype(float).T * 8192
    assert abs(expected).max() > np.finfo(np.float16).max
    assert_computes(path, [x], expected, tolerance=1e-3)


def test_a_hard_swish_in_half_precision_is_one_step(tmp_path):
    def build(x):
        return mb.mul(x=x, y=mb.sigmoid_hard(x=x, alpha=np.float16(1 / 6), beta=np.float16(0.5)))

    model = sl.load(save(tmp_path, build, [X.astype(np.float16)]))
    assert sum("hard_swish" in step.kernel for step in model.plan().steps) == 1


def test_half_precision_inputs_and_outputs_keep_their_type(tmp_path):
    x = X.astype(np.float16)
    [y] = run_in_order(sl.load(save(tmp_path, lambda x: mb.square(x=x), [x])), [x])
    np.testing.assert_array_equal(y, x * x, strict=True)


def codes(bits, shape, signed=False):
    values = np.random.default_rng(bits).integers(0, 2**bits, shape) - signed * 2 ** (bits - 1)
    return values.astype(
        types.nptype_from_builtin(types.string_to_builtin(f"{'' if signed else 'u'}int{bits}"))
    )


def compressed_for_ios_16():
    mask = seeded((6, 8)) > 0
    shape, data = np.uint32([6, 8]), seeded((6, 8), np.int8)
    return [
        mb.constexpr_affine_dequantize(
            quantized_data=data, zero_point=np.int8(3), scale=abs(seeded((6,))), axis=0
        ),
        mb.constexpr_affine_dequantize(
            quantized_data=data // 2, zero_point=data[0] // 2, scale=np.float32(-0.5), axis=1
        ),
        *(
            mb.constexpr_lut_to_dense(
                indices=seeded((6 * bits,), np.uint8), lut=seeded((2**bits,)), shape=shape
            )
            for bits in (1, 2, 4, 6, 8)
        ),
        mb.constexpr_sparse_to_dense(
            nonzero_data=WEIGHTS[mask], mask=np.packbits(mask, bitorder="little"), shape=shape
        ),
        mb.constexpr_cast(source_val=WEIGHTS.astype(np.float16), output_dtype="fp32"),
    ]


def compressed_for_ios_18():
    mask = codes(1, (6, 8))
    count = int(mask.sum())
    table = mb.constexpr_blockwise_shift_scale(
        data=codes(8, (1, 1, 256, 1), True), scale=np.float32([[[[0.5]]]])
    )
    sparse = [
        mb.constexpr_lut_to_sparse(
            indices_mask=mask, indices_nonzero_data=codes(2, count), lut=seeded((2, 1, 4, 1))
        ),
        mb.constexpr_sparse_blockwise_shift_scale(
            data_mask=mask, nonzero_data=codes(4, count, True), scale=seeded((6, 2))
        ),
    ]
    return [
        *(
            mb.constexpr_blockwise_shift_scale(
                data=codes(bits, (6, 8), signed),
                scale=abs(seeded(blocks)),
                offset=codes(bits, blocks, signed),
            )
            for bits, signed in [(4, True), (4, False), (8, True)]
            for blocks in [(1, 1), (6, 1), (6, 2), (3, 4)]
        ),
        mb.constexpr_blockwise_shift_scale(
            data=codes(8, (6, 8)), scale=seeded((6, 1)), offset=seeded((6, 1), seed=1)
        ),
        *(
            mb.constexpr_lut_to_dense(indices=codes(bits, (6, 8)), lut=seeded((3, 1, 2**bits, 1)))
            for bits in (1, 2, 3, 4, 6, 8)
        ),
        mb.constexpr_lut_to_dense(
            indices=codes(4, (3, 8)), lut=seeded((1, 2, 16, 2)), vector_axis=0
        ),
        mb.constexpr_lut_to_dense(indices=codes(8, (6, 8)), lut=table),
        *(
            mb.constexpr_sparse_to_dense(nonzero_data=values, mask=places)
            for places, values in sparse
        ),
    ]


def decompressed(weight):
    """By coremltools, which does not follow a table that is itself compressed."""
    op = weight.op
    if op.op_type == "constexpr_lut_to_dense" and op.lut.val is None:
        return op.decompress(op.indices.val, op.lut.op.materialized_val_inference(), None)
    return op.materialized_val_inference()


@pytest.mark.parametrize(
    ("make", "target"), [(compressed_for_ios_16, ct.target.iOS16), (compressed_for_ios_18, NEWEST)]
)
def test_compressed_weights(tmp_path, make, target):
    expected = []

    def build(x):
        weights = make()
        expected.extend(X.astype(float) @ decompressed(each).T for each in weights)
        return [mb.linear(x=x, weight=each) for each in weights]

    assert_computes(save(tmp_path, build, [X], target), [X], expected, tolerance=1e-3)


def test_a_branch_and_a_loop_follow_their_inputs(tmp_path):
    def build(x, count):
        def body(index, total, items):
            is_odd = mb.equal(x=mb.mod(x=index, y=2), y=1)
            total = mb.cond(
                pred=is_odd,
                _true_fn=lambda: mb.mul(x=total, y=0.5, name="halved"),
                _false_fn=lambda: mb.add(x=total, y=x),
                name="branch",
            )
            return mb.add(x=index, y=1), total, mb.list_write(ls=items, index=index, value=total)

        _, total, items = mb.while_loop(
            _cond=lambda index, total, items: mb.less(x=index, y=mb.squeeze(x=count)),
            _body=body,
            loop_vars=(0, x, mb.make_list(init_length=1, elem_shape=X.shape)),
            name="loop",
        )
        places = mb.range_1d(start=0, end=mb.list_length(ls=items), step=1)
        return total, mb.list_gather(ls=items, indices=places)

    path = save(tmp_path, build, [X, np.int32([0])])
    totals = [2 * X, X, 2 * X, X, 2 * X]
    for count in (1, 4, 5):
        assert_computes(path, [X, np.int32([count])], [totals[count - 1], np.stack(totals[:count])])
    session = sl.load(path).session()
    session.start_profiling()
    session.run({"x": X, "count": np.int32([2])})
    profile = session.profile()
    paths = {source.path for step in profile.steps for source in step.info.sources}
    assert "main/loop_0/body/branch/true/halved" in paths


def test_state_lasts_from_run_to_run(tmp_path):
    def build(x, total):
        added = mb.add(x=mb.read_state(input=total), y=x)
        return mb.mul(x=mb.coreml_update_state(state=total, value=added), y=np.float16(2))

    x = np.float16([1, 2])
    model = sl.load(save(tmp_path, build, [x, mb.StateTensorSpec((2,), types.fp16)]))
    assert [each.name for each in model.signature().inputs] == ["x"]
    session = model.session()
    for count in (1, 2, 3):
        [y] = session.run({"x": x}).values()
        np.testing.assert_array_equal(y, 2 * count * x)
    np.testing.assert_array_equal(session.read_variable("total"), 3 * x)
    session.reset()
    np.testing.assert_array_equal(session.read_variable("total"), 0 * x)


def test_functions_are_signatures(tmp_path, original):
    other = save(tmp_path, lambda x: mb.abs(x=x, name="y"), [X])
    functions = ct.utils.MultiFunctionDescriptor()
    functions.add_function(str(other), "main", "absolute")
    functions.add_function(str(original), "main", "dense")
    functions.default_function_name = "dense"
    ct.utils.save_multifunction(functions, str(tmp_path / "both.mlpackage"))
    model = sl.load(tmp_path / "both.mlpackage")
    assert list(model.signatures) == ["dense", "absolute"]
    session = model.session()
    np.testing.assert_array_equal(session.run({"x": X}, signature="absolute")["y"], abs(X))
    np.testing.assert_allclose(
        session.run({"x": X}, signature="dense")["y"], (X @ WEIGHTS.T).clip(0), atol=1e-5
    )


@pytest.mark.parametrize("target", [NEWEST, None], ids=["program", "network"])
@pytest.mark.parametrize("kind", ["range", "list"])
def test_flexible_shapes(tmp_path, target, kind):
    shape = (
        (ct.RangeDim(1, 9, default=3), 8)
        if kind == "range"
        else ct.EnumeratedShapes([(3, 8), (5, 8)])
    )
    inputs = [ct.TensorType("x", shape, np.float32)]
    spec = mb.TensorSpec(inputs[0].shape.symbolic_shape)
    path = save(tmp_path, dense, [spec], target, inputs=inputs)
    [info] = sl.load(path).signature().inputs
    assert (tuple(info.shape), tuple(info.example_shape)) == ((-1, 8), (3, 8))
    x = seeded((5, 8))
    assert_computes(path, [x], (x @ WEIGHTS.T).clip(0))


@pytest.mark.parametrize("target", [NEWEST, None], ids=["program", "network"])
@pytest.mark.parametrize(("order", "labels"), [("RGB", ["a", "b", "c"]), ("BGR", [7, 8, 9])])
def test_an_image_is_scaled_once_and_its_classes_are_named(
    tmp_path, command, target, order, labels
):
    def build(x):
        return mb.softmax(x=mb.reduce_mean(x=x, axes=[2, 3]))

    shape, bias = (1, 3, 4, 5), np.float32([0.5, -1, 0.25])
    image = ct.ImageType("x", shape, scale=0.02, bias=bias.tolist(), color_layout=order)
    source = program(build, [mb.TensorSpec(shape)], target)
    source.functions["main"].set_input_types((image,))
    path = tmp_path / ("model.mlmodel" if target is None else "model.mlpackage")
    convert(source, target, inputs=[image], classifier_config=ct.ClassifierConfig(labels)).save(
        str(path)
    )
    pixels = random_pixels(5, 4)
    predictions = all_predictions(command, path, save_image(tmp_path / "image.png", pixels), 3)
    weights = np.exp(pixels.mean((0, 1))[:: 1 if order == "RGB" else -1] * 0.02 + bias)
    assert [each["label"] for each in predictions] == list(map(str, labels))
    np.testing.assert_allclose(
        [each["score"] for each in predictions], weights / weights.sum(), rtol=1e-4
    )


def test_tensors_and_operators_keep_their_names(original, tmp_path):
    symbols = tmp_path / "debug_info.json"
    path = [{"Type": "Program"}, {"Type": "Operation", "Operator": "linear", "Output": "product"}]
    symbols.write_text(
        json.dumps(
            {
                "debugSymbolToOperationPath": {"product:linear": path},
                "debugSymbolToHandles": {"product:linear": [12]},
            }
        )
    )
    session = sl.load(original, debug_symbols=symbols).session()
    outputs = session.run({"x": X}, capture=["product"])
    session.start_profiling()
    session.run({"x": X})
    profile = session.profile()
    np.testing.assert_allclose(outputs["product"], X @ WEIGHTS.T, atol=1e-5)
    source = profile.steps[0].info.sources[0]
    assert (source.name, source.type, source.path) == ("product", "linear", "main/product")
    assert (source.debug_symbol, list(source.debug_handles)) == ("product:linear", [12])


def test_a_diff_names_the_operation_with_a_changed_weight(original, package):
    contents = bytearray((package / BLOBS).read_bytes())
    contents[-4:] = np.float32(9).tobytes()
    (package / BLOBS).write_bytes(contents)
    found = sl.diff(original, package, {"x": X})
    assert not found.match
    assert found.first_divergence.b.name == "product"


def test_a_diff_passes_over_masks_that_hide_by_different_numbers(tmp_path):
    def model(hidden, factor):
        def build(x):
            mask = mb.select(cond=mb.greater(x=x, y=-1.0), a=0.0, b=hidden, name=f"mask{factor}")
            scores = mb.mul(x=mb.sin(x=x), y=float(factor), name=f"scores{factor}")
            return mb.softmax(x=mb.add(x=scores, y=mask, name=f"sum{factor}"), name="y")

        (tmp_path / str(factor)).mkdir()
        return save(tmp_path / str(factor), build, [X])

    found = sl.diff(model(-np.inf, 2), model(-3e4, 3), {"x": X})
    assert found.first_divergence.b.name == "scores3"
    assert "mask3" not in [pair.b.tensor for pair in found.pairs]


def test_a_package_loads_however_it_is_named(package, command):
    expected = (X @ WEIGHTS.T).clip(0)
    renamed = shutil.copytree(package, package.parent / "plain")
    for path in (f"{package}/", package / INNER, renamed):
        assert_computes(path, [X], expected)
    weights = {"weights/weight.bin": (package / BLOBS).read_bytes()}
    model = sl.load((package / INNER).read_bytes(), external_data=weights)
    assert model.format == "coreml"
    np.testing.assert_allclose(run_in_order(model, [X])[0], expected, atol=1e-5)
    for arguments in (["inspect"], ["profile", "--runs", 1], ["bench", "--runs", 1], ["diff"]):
        result = command(arguments[0], f"{package}/", *arguments[1:])
        assert result.returncode == 0, result.stderr


def test_missing_or_short_weights_name_the_file_and_the_tensor(package):
    whole = (package / BLOBS).read_bytes()
    for damaged in (whole[:-1], whole[:70], b"", bytes(len(whole))):
        (package / BLOBS).write_bytes(damaged)
        message = refusal(package, "invalid_model")
        assert "tensor 'w'" in message and "weights/weight.bin" in message
    (package / BLOBS).unlink()
    message = refusal(package, "file_access")
    assert "tensor 'w'" in message and "weights/weight.bin" in message


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("fileName", "@model_path/../../../outside.bin", "inside the model's folder"),
        ("fileName", "{outside}", "inside the model's folder"),
        ("fileName", "@model_path/link.bin", "leads out"),
        ("offset", 2**64 - 8, "too short"),
    ],
)
def test_weights_never_come_from_outside(package, field, value, cause):
    outside = shutil.copy(package / BLOBS, package.parent / "outside.bin")
    (package / INNER).with_name("link.bin").symlink_to(outside)

    def change(spec, block):
        [weights] = (each for each in block.operations if each.outputs[0].name == "w")
        given = value.format(outside=outside) if field == "fileName" else value
        setattr(weights.attributes["val"].blobFileValue, field, given)

    edit(package, change)
    assert cause in refusal(package, "invalid_model")


def test_a_linked_folder_does_not_bring_weights_from_outside(package):
    folder, outside = (package / INNER).parent, package.parent / "outside"
    (package / INNER).rename(package / "model")
    folder.rename(outside)
    folder.symlink_to(outside)
    (outside / "model.mlmodel").symlink_to(package / "model")
    assert "leads out" in refusal(package, "invalid_model")


def test_a_bad_manifest_is_named(package, original):
    text = (package / "Manifest.json").read_text()
    for damaged, cause in [
        (text[:50], "Manifest.json"),
        ("[]", "Manifest.json"),
        (text.replace("com.apple.CoreML/model.mlmodel", "../../model.mlmodel"), "inside"),
        (text.replace("com.apple.CoreML/model.mlmodel", str(original / INNER)), "inside"),
    ]:
        (package / "Manifest.json").write_text(damaged)
        assert cause in refusal(package, "invalid_model")
    (package / "Manifest.json").write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert sl.load(package).format == "coreml"
    (package / INNER).unlink()
    assert "model.mlmodel" in refusal(package, "file_access")


def test_a_compiled_model_is_refused_with_advice(tmp_path, command):
    compiled = tmp_path / "model.mlmodelc"
    compiled.mkdir()
    (compiled / "coremldata.bin").write_bytes(bytes(64))
    (compiled / "model.mil").write_text("program(1.0)\n{\n}\n")
    for path in (compiled, compiled / "model.mil"):
        assert_refused(command("inspect", path), ".mlmodelc", "load the .mlpackage or .mlmodel")


@pytest.mark.parametrize(
    ("kind", "name"), [("treeEnsembleClassifier", "a tree ensemble"), ("pipeline", "pipeline")]
)
def test_another_kind_of_model_is_refused_with_advice(kind, name):
    spec = ct.proto.Model_pb2.Model(specificationVersion=1)
    getattr(spec, kind).SetInParent()
    message = refusal(spec.SerializeToString(), "unsupported")
    assert name in message and "ML Program" in message


def test_a_window_that_misses_its_declared_shape_is_refused(tmp_path):
    def build(x):
        # Core ML declares a last window that starts beyond the input, and PyTorch has none.
        return mb.max_pool(x=x, kernel_sizes=[1], strides=[2], pad_type="valid", ceil_mode=True)

    message = refusal(save(tmp_path, build, [X[None]]), "unsupported")
    assert "[1, 3, 4], where the file declares [1, 3, 5]" in message


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    def build(x):
        resized = mb.resize_bilinear(x=x, sampling_mode="OFFSET_CORNERS", name="resized")
        return resized, mb.relu(x=x, name="first"), mb.abs(x=x, name="second")

    def change(spec, block):
        block.operations[-2].type = "nonesuch"
        block.operations[-1].inputs["novelty"].arguments.add().name = "x"

    path = save(tmp_path, build, [X[None]])
    edit(path, change)
    assert refusal(path, "unsupported").endswith(
        "abs 'second' (argument 'novelty'); nonesuch 'first'; "
        "resize_bilinear 'resized' (sampling_mode 'offset_corners')"
    )
