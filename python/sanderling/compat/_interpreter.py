"""LiteRT's Interpreter."""

import enum
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from sanderling._arrays import Array, FileContent, FilePath
from sanderling._errors import Error, ErrorCode
from sanderling._model import Model, load
from sanderling.compat._subgraph import Subgraph
from sanderling.compat._support import BadValue, ModelRefused, PartialInterface, content_of
from sanderling.compat._tflite_file import Details, FileSignature, TfliteFile


class OpResolverType(enum.Enum):
    """BUILTIN_REF runs the reference operators. The others all mean the tuned kernels."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: FilePath, options: object = None) -> NoReturn:
    """Raises ValueError, which scripts catch to go on without the delegate."""
    message = f"failed to load a delegate from {library}: Sanderling does not run delegates"
    raise BadValue(ErrorCode.UNSUPPORTED, message)


class SignatureRunner(PartialInterface):
    """`Interpreter.get_signature_runner` makes one."""

    def __init__(self, subgraph: Subgraph, signature: FileSignature) -> None:
        self._subgraph = subgraph
        self._signature = signature

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """Resizes the inputs to suit, and gives copies of the outputs."""
        indices = self._signature.inputs
        if inputs.keys() != indices.keys():
            message = f"the signature takes {list(indices)}, but was given {list(inputs)}"
            is_short = inputs.keys() < indices.keys()
            raise BadValue(ErrorCode.MISSING_INPUT if is_short else ErrorCode.UNKNOWN_NAME, message)
        for name, value in inputs.items():
            self._subgraph.resize(indices[name], tuple(np.shape(value)), False)
        self._subgraph.allocate()
        for name, value in inputs.items():
            self._subgraph.write(indices[name], value)
        self._subgraph.invoke()
        return {name: self._subgraph.read(i)[()] for name, i in self._signature.outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return {name: self._subgraph.details(i) for name, i in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, Details]:
        return {name: self._subgraph.details(i) for name, i in self._signature.outputs.items()}


class Interpreter(PartialInterface):
    """Runs a TFLite model. A tensor's index is its place in the file, as in LiteRT.

    One thread uses it at a time. `num_threads` of None means 1.
    """

    def __init__(
        self,
        model_path: FilePath | None = None,
        model_content: FileContent | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        source = model_path or model_content
        if not source or (model_path and model_content):
            message = "give either `model_path` or `model_content`"
            raise BadValue(ErrorCode.INVALID_ARGUMENT, message)
        if experimental_delegates:
            message = "Sanderling does not run delegates: leave out `experimental_delegates`"
            raise BadValue(ErrorCode.UNSUPPORTED, message)
        if (
            experimental_disable_delegate_clustering
            or experimental_default_delegate_latest_features
            or experimental_compress_quantization_zero_points
            or experimental_disable_delegate_node_fusion
            or experimental_force_delegate_node_profiling
        ):
            message = "Sanderling ignores the options that tune LiteRT's delegates and memory"
            warnings.warn(message, stacklevel=2)
        self._model = _load(source, num_threads, experimental_op_resolver_type)
        self._file = TfliteFile(content_of(source))
        self._session = self._model.session()
        self._keeps_all = experimental_preserve_all_tensors
        self._subgraphs: dict[int, Subgraph] = {}
        self._main = self._subgraph(0)

    def allocate_tensors(self) -> None:
        self._main.allocate()

    def get_input_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._file.inputs(0)]

    def get_output_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._file.outputs(0)]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        """The file's tensors. An inner one has the file's shape, unless an invoke has kept it."""
        subgraph = self._subgraph(subgraph_index)
        if subgraph.has_stale_shapes():
            message = "an input was resized, but inner tensors are listed with the file's shapes"
            warnings.warn(message, stacklevel=2)
        return [subgraph.details(i) for i in range(self._file.tensor_count(subgraph_index))]

    def num_subgraphs(self) -> int:
        return self._file.subgraph_count

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int] | Array, strict: bool = False
    ) -> None:
        """With `strict`, only dimensions declared as -1 may change."""
        shape = np.array(tensor_size, np.int64)
        if shape.ndim != 1:
            raise BadValue(ErrorCode.INVALID_RESIZE, f"{tensor_size!r} is not a list of sizes")
        self._main.resize(operator.index(input_index), tuple(shape.tolist()), bool(strict))

    def set_tensor(self, tensor_index: int, value: object) -> None:
        """Copies a value of exactly its type and shape into an input or a stateful tensor."""
        self._main.write(operator.index(tensor_index), value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy, which is a NumPy scalar if the tensor has no axes."""
        return self._subgraph(subgraph_index).read(tensor_index)[()]

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor as it then is. An input can be filled in place."""
        return lambda: self._main.view(operator.index(tensor_index))

    def invoke(self) -> None:
        self._main.invoke()

    def reset_all_variables(self) -> None:
        """Resets stateful tensors. As in LiteRT, resource variables keep their values."""
        self._main.reset_stateful_tensors()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in self._file.signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """None means the only signature."""
        signatures = self._file.signatures
        if signature_key is None and len(signatures) == 1:
            (signature_key,) = signatures
        if signature_key not in signatures:
            message = f"signature_key must be one of {sorted(signatures)}, not {signature_key!r}"
            raise BadValue(ErrorCode.UNKNOWN_SIGNATURE, message)
        signature = signatures[signature_key]
        return SignatureRunner(self._subgraph(signature.subgraph), signature)

    def _subgraph(self, number: int) -> Subgraph:
        if number not in self._subgraphs:
            if not 0 <= number < self._file.subgraph_count:
                message = f"there is no subgraph {number}: the model has {self.num_subgraphs()}"
                raise BadValue(ErrorCode.INVALID_ARGUMENT, message)
            self._subgraphs[number] = Subgraph(
                self._file, number, self._model, self._session, self._keeps_all
            )
        return self._subgraphs[number]


def _load(source: FilePath | FileContent, threads: object, resolver: object) -> Model:
    threads = 1 if threads is None else threads
    if not isinstance(threads, int) or threads < 1:
        message = f"num_threads must be a whole number from 1 up, not {threads!r}"
        raise BadValue(ErrorCode.INVALID_ARGUMENT, message)
    if not isinstance(resolver, OpResolverType):
        raise BadValue(ErrorCode.INVALID_ARGUMENT, f"{resolver!r} is not an OpResolverType")
    try:
        model = load(source, threads=threads, optimize=resolver != OpResolverType.BUILTIN_REF)
    except Error as error:
        kind = ModelRefused if error.code == ErrorCode.UNSUPPORTED else BadValue
        raise kind(error.code, str(error)) from None
    if model.format != "tflite":
        message = f"the model is {model.format}, not TFLite: use sanderling.load"
        raise BadValue(ErrorCode.INVALID_MODEL, message)
    return model
