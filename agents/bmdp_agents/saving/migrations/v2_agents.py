"""What has changed since format 2 in agents, trackers and logs, by saved name."""

from array import array

import numpy as np

from bmdp_agents.experience.columns import Column
from bmdp_agents.experience.recording import SEGMENT_STEPS
from bmdp_agents.memory import Memory
from bmdp_agents.saving.migrations.change import Change, Fields, Table


def _link_trajectories(log: Fields) -> None:
    """A full segment was continued by the next one, if that begins with the label at which it ends."""
    ends, terminated, labels = log.pop("ends").values, log.pop("terminated").values, log["labels"].values
    index = np.arange(len(ends))
    continues = np.zeros(len(ends), bool)
    if not log["horizon"]:
        full = (np.diff(ends, prepend=0) == SEGMENT_STEPS + 1) & ~terminated
        continues[1:] = full[:-1] & (labels[ends[:-1] - 1] == labels[ends[:-1]])
    episodes = np.maximum.accumulate(np.where(continues, 0, index))
    log["trajectories"] = table = Column(np.int64, (4,))
    table.grow(len(ends))[:] = np.column_stack(
        [ends, terminated, episodes, SEGMENT_STEPS * (index - episodes)]
    )


CHANGES: Table = {
    "log": Change(rewrite=_link_trajectories),
    "journal": Change(added={"masks": array("B")}),
    "state-tracker": Change(dropped="latest", added={"memory": Memory(), "fitter": None}),
}
