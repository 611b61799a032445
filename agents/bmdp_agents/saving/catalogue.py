"""Finds the class that a file means by a declared name."""

from importlib import import_module

from bmdp_agents.saving.archive import Refused
from bmdp_agents.schema import DECLARED, Declaration

# Between them, these modules import every declared part. They are imported in turn until the name has turned
# up, so those that need scikit-learn or another slow library come last.
ENTRY_MODULES = (
    "agent",
    "tabular",
    "wrapper",
    "decoders.auto",
    "decoders.mixtures",
    "decoders.inverse",
    "saving.migrations.retired_v2",
    "saving.migrations.retired_reading",
    "baselines.uniform",
    "baselines.pcid",
    "baselines.ppe",
    "baselines.homer",
    "baselines.briee",
    "paper.url",
    "paper.pac",
    "decoders.sklearn.clusterer",
)


def declared_as(name: str) -> Declaration:
    """The declaration with this name. Raises `Refused` if there is none."""
    for module in ENTRY_MODULES:
        if name in DECLARED:
            break
        import_module(f"bmdp_agents.{module}")
    if name not in DECLARED:
        raise Refused(f"it needs {name!r}, which is no part of this release")
    return DECLARED[name]
