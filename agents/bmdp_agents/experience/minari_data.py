"""Reads a Minari dataset, which is the Farama Foundation's format for logged episodes."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.experience.leaves import JpegFrames
from bmdp_agents.experience.task_record import record_of_spec


def read(dataset_or_id: Any) -> dict[str, Any]:
    """The arguments of the `Trajectories` that a dataset holds."""
    dataset = local(dataset_or_id) if isinstance(dataset_or_id, str) else dataset_or_id
    if not hasattr(dataset, "iterate_episodes"):
        raise TypeError(f"from_minari takes a MinariDataset or its id, not {dataset!r:.60}")
    episodes, space = list(dataset.iterate_episodes()), dataset.observation_space
    task, longest = record_of_spec(dataset.env_spec), max((len(each.rewards) for each in episodes), default=0)
    horizon = task["horizon"] if task else None
    return {
        "observations": [episode.observations for episode in episodes],
        "actions": [episode.actions for episode in episodes],
        "rewards": [episode.rewards for episode in episodes],
        "terminated": [bool(np.any(episode.terminations[-1:])) for episode in episodes],
        "horizon": horizon if horizon and horizon >= longest else None,  # else the word means something else
        "observation_space": _with_jpeg(space) if dataset.storage.jpeg_encoding else space,
        "action_space": dataset.action_space,
        "task": task,
    }


def local(dataset_id: str) -> Any:
    """The `MinariDataset` with this id. Nothing is downloaded."""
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


def _with_jpeg(space: Any) -> spaces.Space:
    """The space, with a mark on each part that Minari has compressed."""
    from minari.dataset.minari_storage import is_image_space

    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _with_jpeg(part)) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_with_jpeg, space.spaces))
    return JpegFrames(space.shape) if is_image_space(space) else space
