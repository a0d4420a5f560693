"""Where models can run."""

from dataclasses import dataclass

from sanderling import _native


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """The CPU, or a GPU."""

    name: str
    """For `load`'s `device`: "cpu", or one such as "vulkan:0"."""
    description: str
    """The maker's name for it, or the CPU's instruction set."""
    kind: str
    """One of "cpu", "discrete", "integrated", "virtual" and "software"."""
    precisions: list[str]
    memory_bytes: int
    """Of a GPU."""


def devices() -> list[DeviceInfo]:
    """The CPU, and then each GPU that can be used. "vulkan" means the first, the strongest kind."""
    return _native.devices()
