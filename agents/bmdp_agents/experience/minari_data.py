"""Reads a Minari dataset, which is the Farama Foundation's format for logged episodes."""

from typing import Any

import numpy as np


def read(dataset_or_id: Any) -> dict[str, Any]:
    """The arguments of the `Trajectories` that a dataset holds."""
    dataset = _local(dataset_or_id) if isinstance(dataset_or_id, str) else dataset_or_id
    if not hasattr(dataset, "iterate_episodes"):
        raise TypeError(f"from_minari takes a MinariDataset or its id, not {dataset!r:.60}")
    episodes = list(dataset.iterate_episodes())
    return {
        "observations": [episode.observations for episode in episodes],
        "actions": [episode.actions for episode in episodes],
        "rewards": [episode.rewards for episode in episodes],
        "terminated": [bool(np.any(episode.terminations[-1:])) for episode in episodes],
        "observation_space": dataset.observation_space,
        "action_space": dataset.action_space,
    }


def _local(dataset_id: str) -> Any:
    try:
        import minari
    except ImportError as error:
        raise ImportError("Minari datasets need Minari: pip install 'bmdp-gym[minari]'") from error
    try:
        return minari.load_dataset(dataset_id)
    except FileNotFoundError:
        raise FileNotFoundError(
            f"There is no local Minari dataset {dataset_id!r}. `minari download ID` fetches a public one."
        ) from None
