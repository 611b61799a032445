"""Comparing agents: single runs, sweeps of them, and reports.

To read it, follow one job: a run is `settings`, `single`, `trial` and `result`; a sweep is `sweep`, `runner`
and `store`; a report starts at `reporting`; the battery is `scoring`, and the search is `tuning`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
