"""The extension built from python/native. It checks each argument that is typed `object`."""

from sanderling._arrays import Array
from sanderling._model_info import Metadata, Plan, Signature

VERSION: str

class CancelToken:
    """Stops the runs that were given it. Once cancelled, it stays so."""

    def __init__(self) -> None: ...
    def cancel(self) -> None:
        """Cancels the token. Any thread may call this."""

    def cancelled(self) -> bool:
        """Whether `cancel` has been called."""

class Session:
    def run(
        self,
        arrays: list[tuple[str, str, Array]],
        signature: object,
        timeout: object,
        cancel: object,
        /,
    ) -> list[tuple[str, str, list[int], Array]]: ...

class Model:
    def format(self) -> str: ...
    def metadata(self) -> Metadata: ...
    def signatures(self) -> list[Signature]: ...
    def resolve_key(self, key: object, /) -> str: ...
    def operator_counts(self) -> dict[str, int]: ...
    def plan(self, signature: object, shapes: object, /) -> Plan: ...
    def session(self) -> Session: ...

class Classifier:
    def classify_file(
        self, file: object, timeout: object, cancel: object, /
    ) -> list[tuple[int, str, float]]: ...
    def classify_pixels(
        self, array: Array, timeout: object, cancel: object, /
    ) -> list[tuple[int, str, float]]: ...
    def notices(self) -> list[str]: ...

def load(source: object, /, **options: object) -> Model: ...
def make_classifier(model: object, /, **options: object) -> Classifier: ...
