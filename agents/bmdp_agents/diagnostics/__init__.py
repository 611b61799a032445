"""Compares an agent, or anyone's encoder, with the environment's true states."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
