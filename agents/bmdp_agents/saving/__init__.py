"""Saves agents and wrappers as one zip file with no pickle in it. Parts declare their state with `schema`."""

import lazy_loader

# Lazy, because every part imports `schema`, and loading imports the parts.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
