"""ONNX Runtime's exceptions. Each is a sanderling.Error too."""

from sanderling._errors import Error


class Fail(Error):
    """A run failed or was terminated."""


class InvalidArgument(Error):
    """A name, type, shape or value does not suit the model."""


class InvalidGraph(Error):
    """The model is inconsistent."""


class InvalidProtobuf(Error):
    """The file is not an ONNX model."""


class NoSuchFile(Error):
    """The model, or a file of its weights, cannot be read."""


class NotImplemented(Error):
    """The model or the call needs something that Sanderling lacks."""


class RuntimeException(Error):
    """Never raised. It is here for scripts that list it in an `except`."""


class EPFail(Error):
    """Never raised. It is here for scripts that list it in an `except`."""
