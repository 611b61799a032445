"""Small networks for the field's baselines. They are trained in torch, and kept and run as NumPy arrays."""

from importlib import import_module


def require_torch(user: str) -> None:
    """Import torch now, so that its absence shows before any episode is spent."""
    try:
        import_module("torch")
    except ImportError as error:
        raise ImportError(f"{user} needs torch: pip install 'bmdp-gym[deep]'") from error
