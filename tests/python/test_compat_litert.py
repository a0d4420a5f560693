"""sanderling.compat beside LiteRT."""

import numpy as np
import pytest

import sanderling as sl
import sanderling.compat as tflite
from compat_support import assert_script_agrees
from oracles import seeded
from session_support import accumulator, arithmetic, floats, raises
from tflite_models import Builder, Tensor, add_input, apply, declared, table


def two_ways(names=("bias", "b", "a", "sum", "product", "shifted"), signature=False):
    """shifted = a + b + bias and product = a * b, with no index equal to its place in a list."""
    main = Builder()
    bias = main.add_tensor(floats(10, 20))
    b, a = add_input(main, -1, 2), add_input(main, -1, 2)
    total, product = apply(main, "ADD", a, b), apply(main, "MUL", a, b)
    shifted = apply(main, "ADD", total, bias)
    main.subgraph.inputs, main.subgraph.outputs = [a, b], [shifted, product]
    if signature:
        main.add_signature("both", {"z": a, "y": b}, {"sum": shifted, "a": product})
    for tensor, name in zip(main.subgraph.tensors, names, strict=True):
        tensor.name = name
    return main.finish()


MODELS = {
    "plain": two_ways(),
    "signature": two_ways(signature=True),
    "one name": two_ways(["x"] * 6),
    "no names": two_ways([""] * 6),
}


def allocated(model, **options):
    interpreter = tflite.Interpreter(model_content=model, **options)
    interpreter.allocate_tensors()
    return interpreter


@pytest.mark.parametrize("name", MODELS)
def test_tensors_go_by_the_files_indices(name):
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model, num_threads=2)
        see(interpreter.get_input_details(), interpreter.get_output_details())
        see(interpreter.get_tensor_details(), interpreter.get_signature_list())
        for rows in (1, 3, 2):
            for details in interpreter.get_input_details():
                interpreter.resize_tensor_input(details["index"], [rows, 2], strict=True)
            interpreter.allocate_tensors()
            see(interpreter.get_input_details(), interpreter.get_output_details())
            x = seeded((rows, 2))
            interpreter.set_tensor(2, x)
            x[:] = 0
            interpreter.tensor(1)()[:] = seeded((rows, 2), seed=1)
            see(interpreter.get_tensor(2), interpreter.get_tensor(0))
            interpreter.invoke()
            see(interpreter.get_tensor(np.int32(4)), interpreter.tensor(5)().copy())
            interpreter.get_tensor(5)[:] = 0
            interpreter.tensor(4)()[:] += 1
            see(interpreter.get_tensor(5), interpreter.get_tensor(4))
    """
    assert_script_agrees(script, model=MODELS[name])


def test_a_free_resize_changes_the_rank():
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        see_raised(RuntimeError, interpreter.resize_tensor_input, 1, [4, 3, 2], strict=True)
        for index in (1, 2):
            interpreter.resize_tensor_input(index, np.array([4, 3, 2]))
        interpreter.allocate_tensors()
        for index in (1, 2):
            interpreter.set_tensor(index, seeded((2, 3, 4), seed=index).T)
        interpreter.invoke()
        see(interpreter.get_output_details(), interpreter.get_tensor(5))
    """
    assert_script_agrees(script, model=MODELS["plain"])


def test_the_exceptions_are_litert_s(tmp_path):
    script = """
        import ai_edge_litert.interpreter as tflite
        see_raised(ValueError, tflite.Interpreter)
        see_raised(ValueError, tflite.Interpreter, missing)
        see_raised(ValueError, tflite.Interpreter, missing, model)
        see_raised(ValueError, tflite.Interpreter, model_content=b"not a model at all")
        see_raised(ValueError, tflite.Interpreter, model_content=other_format)
        see_raised(ValueError, tflite.Interpreter, model_content=model, num_threads=0)
        interpreter = tflite.Interpreter(model_content=model)
        x = seeded((1, 2))
        see_raised(RuntimeError, interpreter.invoke)
        see_raised(ValueError, interpreter.set_tensor, 1, x)
        see_raised(ValueError, interpreter.get_tensor, 5)
        interpreter.allocate_tensors()
        for wrong in (x.astype(float), x.tolist(), x[0], seeded((2, 2))):
            see_raised(ValueError, interpreter.set_tensor, 1, wrong)
        for index in (-1, 6):
            see_raised(ValueError, interpreter.set_tensor, index, x)
            see_raised(ValueError, interpreter.get_tensor, index)
            see_raised(RuntimeError, interpreter.resize_tensor_input, index, [1, 2])
        see_raised(TypeError, interpreter.get_tensor, 1.0)
        see_raised(ValueError, interpreter.get_tensor_details, 1)
        see_raised(ValueError, interpreter.get_signature_runner, "nothing")
        see_raised(ValueError, interpreter.get_signature_runner(), y=x)
        see_raised(ValueError, interpreter.get_signature_runner(), y=x, q=x)
        see_raised(RuntimeError, interpreter.resize_tensor_input, 1, [-1, 2])
        interpreter.resize_tensor_input(1, [3, 2])
        see_raised(RuntimeError, interpreter.invoke)
        interpreter.resize_tensor_input(2, [5, 2])
        see_raised(RuntimeError, interpreter.allocate_tensors)
    """
    given = {"missing": str(tmp_path / "missing.tflite"), "other_format": arithmetic()}
    assert_script_agrees(script, model=MODELS["signature"], **given)


def test_a_signature_runner_shares_the_interpreters_tensors():
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        runner = interpreter.get_signature_runner()
        for rows in (3, 1):
            see(runner(z=seeded((rows, 2)), y=seeded((rows, 2), seed=1)))
            see(runner.get_input_details(), runner.get_output_details())
            see(interpreter.get_input_details(), interpreter.get_tensor(5))
    """
    assert_script_agrees(script, model=MODELS["signature"])


def test_resource_variables_outlast_a_reset():
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        see(interpreter.get_signature_list(), interpreter.num_subgraphs())
        see(interpreter.get_signature_runner("set")(x=seeded((2,))))
        for turn in range(3):
            see(interpreter.get_signature_runner("add")(x=seeded((2,), seed=turn)))
            interpreter.reset_all_variables()
    """
    assert_script_agrees(script, model=accumulator())


def recurrent(with_resource):
    """An RNN cell, whose state is tensor 1. A resource variable may hold its last output."""
    main = Builder()
    x = add_input(main, 1, 2)
    state = main.add_tensor(Tensor(np.zeros((1, 3), np.float32), is_variable=True))
    weights = seeded((3, 2)), seeded((3, 3)) / 4, seeded((3,))
    y = apply(main, "RNN", x, *weights, state, result=declared(1, 3), options=table("RNNOptions"))
    main.add_signature("step", {"x": x}, {"y": y})
    if with_resource:
        main.add_operator("ASSIGN_VARIABLE", [main.add_variable("last"), y], [])
        main.subgraph.outputs = [y]
        getter = main.add_subgraph()
        last = apply(getter, "READ_VARIABLE", getter.add_variable("last"), result=declared(1, 3))
        getter.add_signature("last", {}, {"y": last})
    return main.finish()


@pytest.mark.parametrize("with_resource", [False, True])
def test_stateful_tensors_are_read_written_and_reset(with_resource):
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        x = seeded((1, 2))
        step = lambda x: interpreter.get_signature_runner("step")(x=x)
        see(step(x=x), step(x=x), interpreter.get_tensor(1))
        interpreter.allocate_tensors()
        see(step(x=x))
        interpreter.reset_all_variables()
        if with_resource:
            see(interpreter.get_signature_runner("last")())
        see(step(x=x))
        interpreter.set_tensor(1, seeded((1, 3)))
        see(step(x=x))
        interpreter.resize_tensor_input(0, [2, 2])
        see(step(x=x))
    """
    assert_script_agrees(script, model=recurrent(with_resource), with_resource=with_resource)


def test_strings_scalars_and_complex_numbers():
    main = Builder()
    words = main.add_tensor(Tensor(np.array([b"", b""], object), is_input=True))
    picked = apply(main, "GATHER", words, np.int32([1, 0]))
    negated = apply(main, "NEG", add_input(main))
    z = add_input(main, 2, dtype=np.complex64)
    main.subgraph.outputs = [picked, negated, apply(main, "MUL", z, z)]
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        interpreter.allocate_tensors()
        values = np.array(["café", "b"]), np.float32(3), np.complex64([1 + 2j, 3j])
        for details, value in zip(interpreter.get_input_details(), values):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        for details in interpreter.get_input_details() + interpreter.get_output_details():
            see(details, interpreter.get_tensor(details["index"]))
    """
    assert_script_agrees(script, model=main.finish())


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
@pytest.mark.parametrize("resolver", ["BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"])
def test_inner_tensors_are_kept_on_request(resolver):
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(
            model_content=model,
            experimental_op_resolver_type=tflite.OpResolverType[resolver],
            experimental_preserve_all_tensors=True,
        )
        for index in (1, 2):
            interpreter.resize_tensor_input(index, [3, 2])
        interpreter.allocate_tensors()
        for index in (1, 2):
            interpreter.set_tensor(index, seeded((3, 2), seed=index))
        interpreter.invoke()
        for details in interpreter.get_tensor_details():
            see(details, interpreter.get_tensor(details["index"]))
    """
    assert_script_agrees(script, model=MODELS["plain"], resolver=resolver)


@pytest.mark.parametrize("name", ["signature", "one name", "no names"])
def test_an_inner_tensor_is_never_mistaken_for_its_namesake(name):
    interpreter = allocated(MODELS[name], experimental_preserve_all_tensors=True)
    interpreter.invoke()
    with raises("unsupported", "tensor 3", "no name of its own"):
        interpreter.get_tensor(3)


def test_what_cannot_be_honoured_says_so():
    interpreter = allocated(MODELS["plain"])
    with pytest.warns(UserWarning, match="call invoke"):
        interpreter.get_tensor(5)
    interpreter.invoke()
    with raises("unsupported", "experimental_preserve_all_tensors"):
        interpreter.get_tensor(3)
    with raises("unsupported", "'bias'", "[2, 1]"):
        interpreter.set_tensor(0, floats(1, 2))
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(0)()[:] = 0
    with pytest.raises(AttributeError, match=r"sanderling\.compat's Interpreter has no"):
        interpreter._get_ops_details()
    interpreter.resize_tensor_input(1, [2, 2])
    with pytest.warns(UserWarning, match="the file's shapes"):
        interpreter.get_tensor_details()
    with pytest.raises(ValueError, match="delegate"):
        tflite.lite.experimental.load_delegate("libedgetpu.so.1")
    with raises("unsupported", "delegates"):
        allocated(MODELS["plain"], experimental_delegates=[object()])
    with pytest.warns(UserWarning, match="ignores"):
        allocated(MODELS["plain"], experimental_disable_delegate_clustering=True)


def test_a_first_subgraph_that_no_signature_runs_is_not_swapped_for_another():
    first = Builder()
    apply(first, "NEG", add_input(first, 2))
    second = first.add_subgraph()
    x = add_input(second, 2)
    second.add_signature("serving_default", {"x": x}, {"y": apply(second, "ABS", x)})
    interpreter = allocated(first.finish())
    assert interpreter.get_signature_runner()(x=floats(-1, 2))["y"].tolist() == [1, 2]
    with raises("unsupported", "get_signature_runner"):
        interpreter.set_tensor(0, floats(1, 2))
    with raises("unsupported", "get_signature_runner"):
        interpreter.invoke()


def test_an_operator_that_is_missing_raises_either_of_litert_s_exceptions():
    main = Builder()
    apply(main, "custom:Unknown", add_input(main, 2), options=b"")
    with pytest.raises(sl.Error, match="Unknown") as caught:
        tflite.lite.Interpreter(model_content=main.finish())
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, RuntimeError)


def test_the_corpus_is_described_as_litert_describes_it(corpus, subtests):
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_path=path)
        see(interpreter.get_input_details(), interpreter.get_output_details())
        see(interpreter.get_signature_list())
        for subgraph in range(interpreter.num_subgraphs()):
            see(interpreter.get_tensor_details(subgraph))
        for key in interpreter.get_signature_list():
            runner = interpreter.get_signature_runner(key)
            see(runner.get_input_details(), runner.get_output_details())
    """
    refused = {"split_concat_edgetpu", "whitespace_tokenizer_flex"}
    paths = [path for path in sorted(corpus.glob("tflite/*.tflite")) if path.stem not in refused]
    assert paths
    for path in paths:
        with subtests.test(path.stem):
            assert_script_agrees(script, tolerance=0, path=path)


RUN_TWICE = """
    import ai_edge_litert.interpreter as tflite
    interpreter = tflite.Interpreter(str(path))
    interpreter.allocate_tensors()
    for turn in range(2):
        for details in interpreter.get_input_details():
            x = np.abs(seeded(details["shape"].tolist(), details["dtype"], seed=turn))
            interpreter.set_tensor(details["index"], x)
        interpreter.invoke()
        for details in interpreter.get_output_details():
            y = interpreter.get_tensor(details["index"])
            scale, zero_point = details["quantization"]
            see(details, (y.astype(float) - zero_point) * scale if scale else y)
"""


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("basic_pitch", 1e-3),
        ("call_once_mul", 1e-4),
        ("dtln_aec_128_1", 1e-4),
        ("face_detection_full_range_sparse", 1e-4),
        ("face_detection_short_range", 1e-4),
        ("keyword_svdf_scrambled", 0.02),
        ("lstm", 1e-4),
        ("micro_speech_int8", 0.02),
        ("mlperf_ad_int8", 0.02),
        ("mlperf_ic_float", 1e-4),
        ("mnist_lstm_float", 1e-4),
        ("mobilenet_v1_0.25_224_float_metadata", 1e-4),
        ("multi_signatures", 1e-4),
        ("multi_subgraphs_while", 1e-4),
        ("recommendation_rnn_i10o100", 1e-4),
        ("reverse_signature_model", 1e-4),
        ("selfie_segmentation", 1e-3),
        ("text_classifier_metadata", 1e-4),
        ("ultraface_slim_320", 1e-4),
        ("yamnet_metadata", 0.1),
    ],
)
def test_an_ordinary_script_runs_a_real_model(corpus, name, tolerance):
    assert_script_agrees(RUN_TWICE, tolerance=tolerance, path=corpus / f"tflite/{name}.tflite")


def test_a_script_trains_through_signatures(corpus):
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(path)
        interpreter.allocate_tensors()
        train = interpreter.get_signature_runner("train")
        for step in range(5):
            x = seeded(train.get_input_details()["x"]["shape"].tolist(), seed=step)
            see(train(x=x, y=3 * x))
        see(interpreter.get_signature_runner("get_weights")())
    """
    assert_script_agrees(script, path=corpus / "tflite/training_linear.tflite")


def test_a_batching_script_that_resizes_and_reads_the_outputs_too():
    script = """
        import ai_edge_litert.interpreter as tflite
        interpreter = tflite.Interpreter(model_content=model)
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        for details in inputs + outputs:
            interpreter.resize_tensor_input(details["index"], [3, 2])
        interpreter.allocate_tensors()
        see(interpreter.get_tensor(outputs[0]["index"]).shape)
        see(interpreter.tensor(outputs[1]["index"])().shape)
        for details in inputs:
            interpreter.set_tensor(details["index"], x)
        interpreter.invoke()
        see(interpreter.get_tensor(outputs[0]["index"]))
    """
    assert_script_agrees(script, model=MODELS["plain"], x=seeded((3, 2)))
