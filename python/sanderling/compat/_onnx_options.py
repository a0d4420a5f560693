"""ONNX Runtime's options and providers."""

import enum
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sanderling._errors import ErrorCode
from sanderling._native import CancelToken
from sanderling.compat._support import BadValue, CallFailed, PartialInterface
from sanderling.compat.capi import onnxruntime_pybind11_state as errors

CPU_PROVIDER = "CPUExecutionProvider"
FLUSH_SUBNORMALS = "session.set_denormal_as_zero"


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions(PartialInterface):
    """Making an InferenceSession warns of each hint that it does not follow."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise CallFailed(ErrorCode.UNKNOWN_NAME, f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size


class RunOptions(PartialInterface):
    """Setting `terminate`, from any thread, stops the runs that were given these options."""

    __slots__ = (
        "_token",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        self._token = CancelToken()
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False

    @property
    def terminate(self) -> bool:
        return self._token.cancelled()

    @terminate.setter
    def terminate(self, wanted: bool) -> None:
        if wanted:
            self._token.cancel()
        elif self._token.cancelled():
            self._token = CancelToken()

    def add_run_config_entry(self, key: str, value: str) -> None:
        warnings.warn(f"Sanderling ignores the run option {key!r}", stacklevel=2)


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Sanderling writes no log at any level."""


def set_default_logger_verbosity(level: int) -> None:
    """Sanderling writes no log at any level."""


def disable_telemetry_events() -> None:
    """Sanderling sends none."""


def check_options(options: SessionOptions, keywords: Iterable[str]) -> None:
    if options.optimized_model_filepath:
        message = "Sanderling writes no optimised model: leave out optimized_model_filepath"
        raise errors.NotImplemented(ErrorCode.UNSUPPORTED, message)
    hints = {
        "graph_optimization_level": not options.graph_optimization_level,
        "execution_mode": options.execution_mode != ExecutionMode.ORT_SEQUENTIAL,
        "execution_order": options.execution_order != ExecutionOrder.DEFAULT,
        "enable_mem_pattern": not options.enable_mem_pattern,
        "enable_mem_reuse": not options.enable_mem_reuse,
    }
    ignored = [name for name, is_set in hints.items() if is_set]
    ignored += [key for key in options._entries if key != FLUSH_SUBNORMALS]
    ignored += sorted(keywords)
    if ignored:
        warnings.warn(f"Sanderling ignores these options: {', '.join(ignored)}", stacklevel=3)


def check_providers(providers: Sequence[object] | None) -> None:
    if providers is None:
        return
    if isinstance(providers, str):
        providers = [providers]
    if not isinstance(providers, Sequence):
        raise BadValue(ErrorCode.INVALID_ARGUMENT, "providers must be a list")
    names = [each[0] if isinstance(each, tuple) and each else each for each in providers]
    if not all(isinstance(name, str) for name in names):
        message = "each provider must be a name, or a name and its options"
        raise BadValue(ErrorCode.INVALID_ARGUMENT, message)
    if others := [name for name in names if name != CPU_PROVIDER]:
        warnings.warn(f"Sanderling runs this on the CPU, and not on {others}", stacklevel=3)
