"""The exceptions, which mirror <sanderling/error.h>."""

import enum


class ErrorCode(enum.StrEnum):
    """Why a call failed. Each code equals its name in lower case, such as "invalid_model"."""

    INTERNAL = enum.auto()
    FILE_ACCESS = enum.auto()
    INVALID_MODEL = enum.auto()
    UNSUPPORTED = enum.auto()
    INVALID_ARGUMENT = enum.auto()
    INVALID_FILE = enum.auto()
    UNKNOWN_SIGNATURE = enum.auto()
    UNKNOWN_NAME = enum.auto()
    MISSING_INPUT = enum.auto()
    WRONG_TYPE = enum.auto()
    WRONG_SHAPE = enum.auto()
    WRONG_BYTE_COUNT = enum.auto()
    LIMIT_EXCEEDED = enum.auto()
    OUT_OF_MEMORY = enum.auto()
    SESSION_BUSY = enum.auto()
    CANCELLED = enum.auto()
    DEADLINE_EXCEEDED = enum.auto()
    INVALID_RESIZE = enum.auto()
    NOT_ALLOCATED = enum.auto()
    UNASSIGNED_VARIABLE = enum.auto()
    OPERATOR_FAILED = enum.auto()
    OPERATOR_ABANDONED = enum.auto()
    MEMORY_LIMIT = enum.auto()
    PATH_NOT_ALLOWED = enum.auto()
    STATE_MISMATCH = enum.auto()
    NOT_FINITE = enum.auto()
    CLOSED = enum.auto()
    DEVICE_UNAVAILABLE = enum.auto()
    DEVICE_LOST = enum.auto()


class Error(Exception):
    """A rejected model, input or option, or a run that did not finish."""

    code: ErrorCode

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        # Exception's own would call __init__ without the code, so that the error could not leave
        # a worker process.
        return type(self), (self.code, str(self)), self.__dict__


class Cancelled(Error):
    """The run's CancelToken was cancelled, or its `should_abort` said so."""


class DeadlineExceeded(Error):
    """The run's timeout passed."""


_SUBCLASSES = {ErrorCode.CANCELLED: Cancelled, ErrorCode.DEADLINE_EXCEEDED: DeadlineExceeded}


def make_error(code_name: str, message: str, cause: BaseException | None) -> BaseException:
    """What the extension raises for a C++ Error. `cause` is what a custom operator raised."""
    if cause is not None and not isinstance(cause, Exception):
        return cause  # Such as KeyboardInterrupt, which no `except Error` should swallow.
    code = ErrorCode(code_name)
    error = _SUBCLASSES.get(code, Error)(code, message)
    if cause is not None:
        error.__cause__ = cause
    return error
