"""Agents that explore block MDPs by learning a decoder and running a tabular learner on its labels."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so a program pays for what it needs.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from bmdp_gym import __version__

        return __version__
    return _public(name)
