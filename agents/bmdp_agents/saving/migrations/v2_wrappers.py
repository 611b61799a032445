"""What has changed since format 2 in wrappers, by saved name."""

import numpy as np

from bmdp_agents.experience.columns import Column
from bmdp_agents.running.bonus import CountBonus
from bmdp_agents.saving.migrations.change import Change, Fields, Table


def _codebook(fields: Fields) -> None:
    fields["bonus"] = CountBonus(fields["bonus"], centred=not fields["shape"].horizon)
    fields["n_given"] = len(fields["labels"])
    fields["shown"] = Column(np.int32)


CHANGES: Table = {
    "codebook": Change(rewrite=_codebook, added={"retired": [], "n_stale": 0, "n_relabellings": 0})
}
