"""What has changed since format 2 in decoders and in reading observations, by saved name."""

import numpy as np

from bmdp_agents.decoders.auto import AutoDecoder
from bmdp_agents.saving.migrations import retired, retired_reading, retired_v2
from bmdp_agents.saving.migrations.change import Change, Fields, Table
from bmdp_agents.schema import DECLARED

SEARCH_STATE = (
    "clean surprised ignored shows_level rows_seen rows_when_clean next_contest pause reproduced warned"
)


def _keep_model(decoder: Fields) -> None:
    """The fitted default decoder goes on predicting, until learning refits it from the kept observations."""
    kept = {field: decoder[field] for field in ("without", "pool_levels", "model", "doubt")}
    for field in SEARCH_STATE.split():
        decoder.pop(field, None)
    fresh = AutoDecoder()
    decoder |= {field: getattr(fresh, key) for field, key in DECLARED["auto-decoder"].fields.items()} | kept
    if "clean" in decoder:
        decoder["clean"] = decoder["doubt"] is None


def _no_examples_from_the_log(agent: Fields) -> None:
    """Behind format 1's encoder, the log holds features and no observations."""
    reader, gallery = agent["reader"], agent["gallery"]
    if isinstance(agent["tracker"].encoder, retired_reading.RowEncoder) and not gallery.rows:
        gallery.rows, gallery.levels = [np.zeros((0, reader.size), reader.dtype)], [np.zeros(0, np.int64)]


def _clusters(model: Fields) -> retired_v2.Clusters:
    view = {field: value for field, value in model["view"].items() if field != "is_brisk"}
    return retired_v2.Clusters(**view, **{field: model[field] for field in ("weights", "biases", "joined")})


def _table(table: Fields) -> retired_v2.SomeColumns:
    no_offsets = np.zeros((1, 1), np.float32)
    return retired_v2.SomeColumns(table["columns"], retired.NearestRow(no_offsets, np.array(table["rows"])))


CHANGES: Table = {
    "auto-decoder": Change(_keep_model),
    "auto-model": _clusters,
    "auto-view": dict,
    "auto-whitener": dict,
    "auto-table": _table,
    "auto-markers": lambda old: retired_v2.Markers(old["indicator"], old["weights"], old["joined"]),
    "auto-switches": lambda old: old["threshold"],
    "auto-spots": lambda old: retired_v2.Spots(
        **old["palette"], matches=old["matches"], **old["backdrop"] or {}
    ),
    "auto-palette": dict,
    "auto-backdrop": dict,
    "decoding-agent": Change(_no_examples_from_the_log),
    "encoder": retired_reading.encoder,
    "text-leaf": lambda old: retired_reading.WordsAndPairs(**old),
}
