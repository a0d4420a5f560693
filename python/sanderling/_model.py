"""Loading a model and looking at it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TypeVar

from sanderling import _native
from sanderling._arrays import FileContent, FilePath
from sanderling._callbacks import Callbacks
from sanderling._custom_operator import CustomOperator
from sanderling._errors import Error, ErrorCode
from sanderling._model_info import CacheEntry, Metadata, Plan, Signature
from sanderling._processing import Postprocess, Preprocess, Recipe
from sanderling._session import LogEvent, Session

_Entry = TypeVar("_Entry")


class Model:
    """A loaded and compiled model, immutable and safe to share between threads. See `load`."""

    def __init__(self, native: _native.Model, callbacks: Callbacks) -> None:
        self._native = native
        self._callbacks = callbacks

    def __repr__(self) -> str:
        return f"<sanderling.Model: {self.format}>"

    @property
    def format(self) -> str:
        """The file's format: "tflite", "onnx", "openvino" or "coreml"."""
        return self._native.format()

    @cached_property
    def metadata(self) -> Metadata:
        """The preprocessing and labels that the file carries."""
        return self._native.metadata()

    @cached_property
    def recipe(self) -> Recipe:
        """What `preprocess` and `postprocess` came to."""
        return self._native.recipe()

    @property
    def threads(self) -> int:
        """The most that one run uses."""
        return self._native.threads()

    @cached_property
    def signatures(self) -> Mapping[str, Signature]:
        """By key, in the file's order. A file without any has one, "serving_default"."""
        return MappingProxyType({entry.key: entry for entry in self._native.signatures()})

    def signature(self, key: str | None = None) -> Signature:
        """The signature that a run uses. None means the only one, or else "serving_default"."""
        return self.signatures[self._native.resolve_key(key)]

    @cached_property
    def operator_counts(self) -> Mapping[str, int]:
        """How many operators of each type the file holds, by the format's own type names."""
        return MappingProxyType(self._native.operator_counts())

    def plan(
        self, signature: str | None = None, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> Plan:
        """The steps that a run takes. An input left out of `shapes` has its `example_shape`."""
        return self._native.plan(signature, {} if shapes is None else shapes)

    def session(
        self,
        *,
        threads: int = 0,
        release_dynamic_tensors: bool = False,
        large_tensor_threshold: int = 0,
        memory_limit: int = 0,
        allowed_folder: FilePath | None = None,
        graceful_shutdown_period: float | None = None,
        extended_shutdown_period: float | None = None,
        log: Callable[[LogEvent], object] | None = None,
    ) -> Session:
        """A new Session. All of a Model's Sessions share its weights.

        Args:
            threads: The most that one run uses, if that is fewer than the Model's.
            release_dynamic_tensors: Frees each tensor outside the arena after its last use, instead
                of keeping its memory for the next run.
            large_tensor_threshold: Tensors of at least this many bytes stay out of the arena, and
                exist only while needed. It implies `release_dynamic_tensors`. 0 means none.
            memory_limit: Work that needs more bytes than this raises `memory_limit`. 0 means none.
            allowed_folder: The model's own save and restore operators may use only files under it.
                Without one, they may use only a path that is a string among the run's inputs.
            graceful_shutdown_period: Seconds that a stopped run waits for a custom operator. With
                either period set, those run on a thread of their own.
            extended_shutdown_period: Seconds more, after which it raises `operator_abandoned`.
            log: Gets each event, on the thread that is using the Session.
        """
        if log is not None and not callable(log):
            raise Error(ErrorCode.INVALID_ARGUMENT, "log must be a function or None")
        callbacks = Callbacks()
        sink = None
        if log is not None:
            sink = callbacks.add(lambda name, message: log(LogEvent(name=name, message=message)))
        native = _native.make_session(
            self._native,
            threads=threads,
            release_dynamic_tensors=release_dynamic_tensors,
            large_tensor_threshold=large_tensor_threshold,
            memory_limit=memory_limit,
            allowed_folder=allowed_folder,
            graceful_shutdown_period=graceful_shutdown_period,
            extended_shutdown_period=extended_shutdown_period,
            log=sink,
        )
        return Session(native, self.signature, callbacks)


def load(
    source: FilePath | FileContent,
    *,
    threads: int = 0,
    precision: str = "f32",
    device: str = "cpu",
    clustering: bool = True,
    offload_small: bool = False,
    optimize: bool = True,
    flush_subnormals: bool = True,
    save_memory: bool = False,
    cache_folder: FilePath | None = None,
    cache_limit: int = 10 << 30,
    custom_operators: Mapping[str, CustomOperator] | None = None,
    external_data: Mapping[str, FileContent] | None = None,
    debug_symbols: FilePath | None = None,
    preprocess: Preprocess | None = None,
    postprocess: Postprocess | None = None,
    timeout: float | None = None,
    cancel: _native.CancelToken | None = None,
    should_abort: Callable[[], object] | None = None,
    polling_period: float = 0.001,
) -> Model:
    """Loads a TFLite, ONNX, OpenVINO IR or Core ML model, recognised by its content.

    Args:
        source: The path of a file or an .mlpackage folder; or a file's bytes, which are copied. A
            file is mapped, so do not rewrite it in place while the Model lives.
        threads: The most threads that one run uses. 0 means all that the process may use.
        precision: "f32"; "bf16", which lets convolutions and matrix products round their
            operands to bfloat16 where the processor is faster that way; or "f16", which does the
            same with float16 on a GPU.
        device: "cpu", "vulkan" or one such as "vulkan:1". What a GPU cannot run stays on the CPU.
        clustering: Reorders operators so that a GPU gets as few partitions as can be.
        offload_small: Gives a GPU even the partitions that are too small to repay their transfers.
        optimize: False runs the graph as imported, on the slow reference operators.
        flush_subnormals: Treats subnormal floats as zero during a run.
        save_memory: Does without the larger weights that make 3 by 3 convolutions faster.
        cache_folder: Packed weights are kept there, and a later load maps them back in.
        cache_limit: In bytes. Beyond it, the least recently used entries go, unless in use.
        custom_operators: By type: a TFLite operator's custom code, or an ONNX node's "domain.Type".
        external_data: Files of weights, by the names that the model gives them. They are copied.
            Any other is read from the model's folder.
        debug_symbols: A JSON file that says where each operator came from.
        preprocess: Built into the graph, so that an input takes pixels. Guesses raise warnings.
        postprocess: Built into the graph, so that an output gives the best classes.
        timeout: This and the rest stop loading, as they stop `Session.run`.
    """
    callbacks = Callbacks()
    operators = {}
    for key, custom in to_dict(custom_operators, "custom_operators").items():
        if not isinstance(custom, CustomOperator):
            message = f"custom_operators[{key!r}] must be a CustomOperator"
            raise Error(ErrorCode.INVALID_ARGUMENT, message)
        operators[key] = callbacks.add(custom._apply_shape_rule), callbacks.add(custom._apply_run)
    native = _native.load(
        source,
        (timeout, cancel, should_abort, polling_period),
        threads=threads,
        precision=precision,
        device=device,
        clustering=clustering,
        offload_small=offload_small,
        optimize=optimize,
        flush_subnormals=flush_subnormals,
        save_memory=save_memory,
        cache_folder=cache_folder,
        cache_limit=cache_limit,
        custom_operators=operators,
        external_data=to_dict(external_data, "external_data"),
        debug_symbols=debug_symbols,
        preprocess=preprocess,
        postprocess=postprocess,
    )
    model = Model(native, callbacks)
    for notice in model.recipe.notices:
        warnings.warn(notice, stacklevel=2)
    return model


def list_cache(folder: FilePath) -> list[CacheEntry]:
    """The entries in a `cache_folder`, the most recently used first."""
    return _native.list_cache(folder)


def clear_cache(folder: FilePath) -> list[CacheEntry]:
    """Removes the entries that are not in use, and returns them. It touches no other file."""
    return _native.clear_cache(folder)


def to_dict(mapping: Mapping[str, _Entry] | None, name: str) -> dict[str, _Entry]:
    if not isinstance(mapping, Mapping | None):
        raise Error(ErrorCode.INVALID_ARGUMENT, f"{name} must be a mapping or None")
    return dict(mapping or {})
