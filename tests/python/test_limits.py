"""The limits of docs/limits.md that all the model formats share."""

import struct

import numpy as np
import onnx
import pytest
from coremltools.proto import MIL_pb2, Model_pb2
from onnx import helper, numpy_helper

import sanderling as sl
import tflite_models
from benchmarks.large_graphs import SHAPES, WRITERS, Node
from onnx_models import Input, build, parse
from session_support import raises
from test_onnx_control_flow import field

EVERY_FORMAT = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
MOST_NODES = 2_000_000


def load(files):
    return sl.load(files[0], external_data={"model.bin": files[1]})


def tanh_of(*shape):
    return [Node("input", shape=shape), Node("tanh", (0,), shape)]


def long_field(number, payload):
    """As `field`, for the numbers whose tag takes two bytes."""
    return bytes([number << 3 & 127 | 130, number >> 4]) + field(1, payload)[1:]


def program_with(block):
    """An ML Program around the bytes of its main block."""
    function = field(2, b"CoreML5") + field(3, field(1, b"CoreML5") + field(2, block))
    program = field(2, field(1, b"main") + field(2, function))
    return b"\x08\x06" + field(2, field(10, field(1, b"y"))) + long_field(502, program)


@EVERY_FORMAT
@pytest.mark.parametrize("make", SHAPES.values(), ids=SHAPES)
def test_the_benchmarks_graphs_compute_what_they_describe(write, make):
    values = [np.float32([[1, 2], [-3, 0.5]])]
    functions = {"tanh": np.tanh, "add": np.add, "transpose": np.transpose}
    functions |= {"join": lambda *x: np.concatenate(x), "constant": lambda: float(len(values))}
    for node in make(8)[1:]:
        values.append(functions[node.kind](*(values[each] for each in node.operands)))
    (result,) = load(write(make(8))).session().run({"t0": values[0]}).values()
    np.testing.assert_allclose(result, values[-1], rtol=1e-5)


@EVERY_FORMAT
def test_rank(write):
    assert load(write(tanh_of(*[1] * 16))).signature().outputs[0].shape == (1,) * 16
    with raises("limit_exceeded", "rank 17", "16"):
        load(write(tanh_of(*[1] * 17)))


@EVERY_FORMAT
def test_elements(write):
    assert load(write(tanh_of(2**18, 2**18))).signature().outputs[0].bytes == 4 * 2**36
    for shape in [(2**18, 2**18 + 1), (2**30, 2**30, 2**30)]:
        with raises("limit_exceeded", str(2**36)):
            load(write(tanh_of(*shape)))


def onnx_of_many_nodes(count):
    return onnx.ModelProto(ir_version=10).SerializeToString() + field(7, field(1, b"") * count)


def tflite_of_many_nodes(count):
    """Its list of operators is moved to the end, where every entry points at the same table."""
    model = bytearray(tflite_models.single("TANH", tflite_models.declared(2, is_input=True)))
    subgraph = tflite_models.schema.Model.GetRootAs(model).Subgraphs(0)._tab
    place = subgraph.Pos + subgraph.Offset(10)
    struct.pack_into("<I", model, place, len(model) - place)
    entries = np.arange(4 * count + 4, 4, -4, np.uint32)
    return (
        bytes(model) + struct.pack("<I", count) + entries.tobytes() + struct.pack("<HHi", 4, 4, 4)
    )


def openvino_of_many_nodes(count):
    return b'<net version="11"><layers>' + b"<layer/>" * count + b"</layers></net>"


def program_of_many_nodes(count):
    return program_with(field(3, b"") * count)


def network_of_many_nodes(count):
    return b"\x08\x04" + field(2, field(10, b"")) + long_field(500, field(1, b"") * count)


@pytest.mark.parametrize(
    "make",
    [
        onnx_of_many_nodes,
        tflite_of_many_nodes,
        openvino_of_many_nodes,
        program_of_many_nodes,
        network_of_many_nodes,
    ],
)
def test_too_many_nodes_are_refused_before_any_is_imported(make):
    """The nodes are empty, so importing one would give another error."""
    with raises("limit_exceeded", f"{MOST_NODES} nodes"):
        sl.load(make(MOST_NODES + 1))


@pytest.mark.parametrize("depth", [65, 5000])
def test_nesting_in_openvino(depth):
    layer = b'<layers><layer id="0" type="Loop"><body>'
    text = b'<net version="11">' + layer * depth + b"</body></layer></layers>" * depth + b"</net>"
    with raises("limit_exceeded", "nested", "64"):
        sl.load(text)


@pytest.mark.parametrize("depth", [65, 5000])
def test_nesting_in_coreml(depth):
    block = b""
    for _ in range(depth):
        block = field(3, field(1, b"cond") + field(4, block))
    with raises("limit_exceeded", "nest", "64"):
        sl.load(program_with(block))


def test_a_small_file_folds_few_constants():
    """Each Tile is within the growth that one node is allowed. Together they make 512 MiB."""
    model = parse(
        """g (float[1] x) => (y) <int64[1] size = {262144}, int64[1] times = {8}> {
            a = ConstantOfShape(size)
            b = Tile(a, times)
            c = Tile(b, times)
            d = Tile(c, times)
            y = Add(x, d)
        }"""
    )
    *earlier, last = sl.load(model).plan().steps
    assert "y" in last.sources
    assert any("d" in step.sources for step in earlier)


def test_a_sparse_onnx_tensor_of_gigabytes():
    model = build([helper.make_node("Add", ["x", "w"], ["y"])], {"x": Input(np.float32([1]))})
    values, indices = numpy_helper.from_array(np.float32([1]), "w"), np.int64([0])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2**30])
    model.graph.sparse_initializer.append(sparse)
    with raises("limit_exceeded", "sparse", "128 times"):
        sl.load(model.SerializeToString())


def test_a_sparse_tflite_tensor_of_gigabytes():
    fields = {"shape": [2**30], "sparsity": tflite_models.table("SparsityParameters")}
    weights = tflite_models.Tensor(np.float32([1]), fields=fields)
    with raises("limit_exceeded", "sparse", "128 times"):
        sl.load(tflite_models.single("ADD", tflite_models.declared(1, is_input=True), weights))


def test_a_coreml_state_of_gigabytes():
    model = Model_pb2.Model.FromString(WRITERS["Core ML"](tanh_of(2))[0])
    state = model.mlProgram.functions["main"].inputs.add(name="cache").type.stateType
    state.wrappedType.CopyFrom(model.mlProgram.functions["main"].inputs[0].type)
    state.wrappedType.tensorType.dimensions[0].constant.size = 2**30
    with raises("limit_exceeded", "state 'cache'", "128 times"):
        sl.load(model.SerializeToString())


def test_a_coreml_palette_of_gigabytes():
    """Each of 2^15 indices stands for a vector of 2^15 floats."""
    model = Model_pb2.Model.FromString(WRITERS["Core ML"](tanh_of(2))[0])
    block = model.mlProgram.functions["main"].block_specializations["CoreML5"]
    palette = block.operations.add(type="constexpr_lut_to_dense")
    palette.outputs.add(name="dense", type=block.operations[0].outputs[0].type)
    for name, data_type, shape, size in [
        ("indices", MIL_pb2.UINT8, [2**15], 2**15),
        ("lut", MIL_pb2.FLOAT16, [1, 1, 2**15], 2**16),
        ("vector_axis", MIL_pb2.INT32, [], 4),
    ]:
        value = palette.inputs[name].arguments.add().value
        value.type.tensorType.dataType, value.type.tensorType.rank = data_type, len(shape)
        for each in shape:
            value.type.tensorType.dimensions.add().constant.size = each
        value.immediateValue.tensor.bytes.values = bytes(size)
    with raises("limit_exceeded", "compressed", "128 times"):
        sl.load(model.SerializeToString())
