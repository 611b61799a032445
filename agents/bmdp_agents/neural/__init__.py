"""Small networks for the field's baselines. They are trained in torch, and kept and run as NumPy arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

DEVICE = ContextVar("device", default="cpu")


def require_torch(user: str) -> None:
    """Import torch now, so that its absence shows before any episode is spent."""
    try:
        import_module("torch")
    except ImportError as error:
        raise ImportError(f"{user} needs torch: pip install 'bmdp-gym[deep]'") from error


def checked_device(device: Any) -> str:
    """The name of a device that torch can train on here. Raises `ValueError` otherwise."""
    import torch

    try:
        return str(torch.zeros(1, device=device).device)
    except (
        AssertionError,
        ImportError,
        RuntimeError,
        TypeError,
    ) as error:  # as torch's backends variously raise
        raise ValueError(f"device {device!r} is not available: {str(error).splitlines()[0]:.200}") from error


@contextmanager
def training_on(device: str) -> Iterator[None]:
    """Where the tensors of this block are made."""
    token = DEVICE.set(device)
    try:
        yield
    finally:
        DEVICE.reset(token)
