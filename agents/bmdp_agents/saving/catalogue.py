"""Finds the class that a file means by a declared name. Only here does saving import higher layers."""

from collections.abc import Iterator

from bmdp_agents.saving.archive import Refused
from bmdp_agents.schema import DECLARED, Declaration


def imports() -> Iterator[None]:
    """Imports every declared part, in steps, so that a file pays only for the libraries that it needs."""
    import bmdp_agents.agent
    import bmdp_agents.decoders.auto
    import bmdp_agents.tabular
    import bmdp_agents.wrapper

    yield
    import bmdp_agents.baselines.briee
    import bmdp_agents.baselines.homer
    import bmdp_agents.baselines.pcid
    import bmdp_agents.baselines.ppe
    import bmdp_agents.baselines.uniform
    import bmdp_agents.decoders.inverse
    import bmdp_agents.paper.pac
    import bmdp_agents.paper.url
    import bmdp_agents.saving.migrations.readers

    yield
    import bmdp_agents.decoders.sklearn.clusterer  # noqa: F401

    yield


def declared_as(name: str) -> Declaration:
    """The declaration with this name. Raises `Refused` if there is none."""
    if name not in DECLARED and not any(name in DECLARED for _ in imports()):
        raise Refused(f"it needs {name!r}, which is no part of this release")
    return DECLARED[name]
