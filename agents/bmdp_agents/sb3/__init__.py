"""All that knows Stable-Baselines3's classes. That library is imported when a name here is first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
