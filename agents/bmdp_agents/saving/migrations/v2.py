"""What changed from format 2 to format 3, by saved name."""

from array import array

import numpy as np

from bmdp_agents.experience.columns import Column
from bmdp_agents.memory import Memory
from bmdp_agents.model.samples import Gallery
from bmdp_agents.running.bonus import CountBonus
from bmdp_agents.saving.migrations import retired, retired_reading, retired_v2
from bmdp_agents.saving.migrations.change import Change, Fields, Table
from bmdp_agents.saving.migrations.v2_greedy import add_greedy

SEGMENT_STEPS = 16  # format 2 logged a stationary task's episodes in pieces of this length
SEARCH_STATE = (
    "clean surprised ignored shows_level rows_seen rows_when_clean next_contest pause reproduced warned"
)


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


def _codebook(fields: Fields) -> None:
    fields["bonus"] = CountBonus(fields["bonus"], centred=not fields["shape"].horizon)
    fields["n_given"] = len(fields["labels"])
    fields["shown"] = Column(np.int32)


def _gallery(agent: Fields) -> None:
    """Behind format 1's encoder, the log holds features and no observations, and so gives no examples."""
    reader, old = agent["reader"], agent["gallery"]
    agent["gallery"] = gallery = Gallery()
    gallery.texts, gallery.room = old["texts"], old["room"]
    if isinstance(agent["tracker"].encoder, retired_reading.RowEncoder):
        gallery.keep(np.zeros((0, reader.size), reader.dtype), np.zeros(0, np.int64), reader)
    for rows, levels in zip(old["rows"], old["levels"], strict=True):
        gallery.keep(rows, levels, reader)


def _clusters(model: Fields) -> retired_v2.Clusters:
    view = {field: value for field, value in model["view"].items() if field != "is_brisk"}
    return retired_v2.Clusters(**view, **{field: model[field] for field in ("weights", "biases", "joined")})


def _table(table: Fields) -> retired_v2.SomeColumns:
    no_offsets = np.zeros((1, 1), np.float32)
    return retired_v2.SomeColumns(table["columns"], retired.NearestRow(no_offsets, np.array(table["rows"])))


CHANGES: Table = {
    # Agents and wrappers
    "codebook": Change(_codebook, added={"retired": [], "lent": {}, "n_stale": 0, "n_relabellings": 0}),
    "decoding-agent": Change(_gallery),
    "gallery": dict,
    "journal": Change(added={"masks": array("B")}),
    "log": Change(_link_trajectories),
    "state-tracker": Change(dropped="latest", added={"memory": Memory(), "fitter": None}),
    # Reading observations
    "encoder": retired_reading.encoder,
    "text-leaf": lambda old: retired_reading.WordsAndPairs(**old),
    # The default decoder
    "auto-decoder": Change(dropped=SEARCH_STATE),
    "auto-markers": lambda old: retired_v2.Markers(old["indicator"], old["weights"], old["joined"]),
    "auto-model": _clusters,
    "auto-spots": lambda old: retired_v2.Spots(
        **old["palette"], matches=old["matches"], **old["backdrop"] or {}
    ),
    "auto-switches": lambda old: old["threshold"],
    "auto-table": _table,
    **dict.fromkeys(["auto-backdrop", "auto-palette", "auto-view", "auto-whitener"], dict),
    # Learners
    "counts": Change(added={"allowed": np.zeros(0, np.int64)}),
    "frontier-learner": Change(add_greedy, dropped="stint route search_route earning_route earning_values"),
    "ucbvi": Change(add_greedy, dropped="route"),
    **dict.fromkeys(
        ["greedy-policy", "route", "recent-returns", "stint", "search-schedule", "policy-trial"], dict
    ),
}
