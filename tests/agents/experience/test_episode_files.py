import contextlib
import json
import warnings

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import DecodingAgent, Trajectories, collect
from bmdp_agents.experience.task_record import OtherTaskWarning, record_after_move, record_of

LENGTHS, ENDED, WIDTH = [2, 4, 1, 4, 3], [True, False, True, True, True], 4
RNG = np.random.default_rng(0)
SEEN = [RNG.normal(size=(length + 1, 3)) for length in LENGTHS]
ACTIONS = [RNG.integers(3, size=length) for length in LENGTHS]
REWARDS = [RNG.normal(size=length) for length in LENGTHS]
LAST = [np.arange(length) == length - 1 for length in LENGTHS]
TERMINALS = [last & ended for last, ended in zip(LAST, ENDED, strict=True)]
TIMEOUTS = [last & (not ended) for last, ended in zip(LAST, ENDED, strict=True)]
STEPS = {"actions": ACTIONS, "rewards": REWARDS}
PAIRS = {"observations": [each[:-1] for each in SEEN], "next_observations": [each[1:] for each in SEEN]}
MASK = [np.ones(length) for length in LENGTHS]


def flat(**arrays):
    return {name: np.concatenate(episodes) for name, episodes in arrays.items()}


def padded(in_front=False, **arrays):
    def pad(episode, length):
        filler = np.full((WIDTH - length, *episode.shape[1:]), np.nan if episode.ndim > 1 else 0)
        return np.concatenate([filler, episode] if in_front else [episode, filler])

    return {name: np.stack(list(map(pad, episodes, LENGTHS))) for name, episodes in arrays.items()}


def loaded(folder, arrays, suffix=".npz"):
    path = folder / f"own{suffix}"
    if suffix == ".npz":
        np.savez_compressed(path, **arrays)
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update(arrays)
    return Trajectories.load(path)


TABLE = flat(**PAIRS, **STEPS, terminals=TERMINALS, timeouts=TIMEOUTS)
LAYOUTS = {
    "joined": flat(observations=SEEN, **STEPS) | {"lengths": LENGTHS, "terminated": ENDED},
    "joined, flags for steps": flat(observations=SEEN, **STEPS, terminated=TERMINALS) | {"lengths": LENGTHS},
    "mask": padded(observations=SEEN, **STEPS, mask=MASK) | {"terminated": ENDED},
    "mask in front": padded(True, observations=SEEN, **STEPS, mask=MASK, terminated=TERMINALS),
    "mask of observations": padded(
        observations=SEEN, **STEPS, mask=[[1, *each] * np.ones(1) for each in MASK]
    )
    | {"terminated": ENDED},
    "lengths": padded(observations=SEEN, **STEPS) | {"lengths": np.float32(LENGTHS), "terminated": ENDED},
    "padded after a flag": padded(observations=SEEN, **STEPS, terminations=TERMINALS, truncations=TIMEOUTS),
    "padded pairs": padded(**PAIRS, **STEPS, dones=LAST, timeouts=TIMEOUTS),
    "table": TABLE | {"infos/qpos": np.zeros(2)},
    "table of columns": {name: array.reshape(len(array), -1) for name, array in TABLE.items()},
    "table without timeouts": flat(**PAIRS, **STEPS, terminals=TERMINALS),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".npz", ".h5"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_episodes(layout, suffix, tmp_path):
    data = loaded(tmp_path, LAYOUTS[layout], suffix)
    found = data.observations, data.actions, data.rewards, data.terminated.tolist()
    np.testing.assert_equal(found, (SEEN, ACTIONS, REWARDS, ENDED))


def test_a_table_without_next_observations_keeps_the_reward_that_ends_an_episode(tmp_path):
    table = {name: array for name, array in TABLE.items() if name != "next_observations"}
    data = loaded(tmp_path, table)
    np.testing.assert_equal(data.rewards, [REWARDS[0], REWARDS[1][:-1], *REWARDS[2:]])
    np.testing.assert_equal(data.observations[1], SEEN[1][:-1])
    assert data.terminated.tolist() == ENDED
    np.testing.assert_equal(loaded(tmp_path, table | {"horizon": WIDTH}).rewards, REWARDS)
    with pytest.warns(UserWarning, match="All rewards came at steps that a time limit ended"):
        loaded(tmp_path, table | {"rewards": table["timeouts"]})


@pytest.mark.parametrize("suffix", [".npz", ".hdf5"])
def test_a_table_may_have_several_actions_and_parts(suffix, tmp_path):
    table = {f"{name}/x": array for name, array in flat(**PAIRS).items()}
    table |= flat(actions=[np.c_[each, each] for each in ACTIONS], rewards=REWARDS, terminals=TERMINALS)
    data = loaded(tmp_path, table, suffix)
    np.testing.assert_equal(data.observations, [{"x": each} for each in SEEN])
    assert data.action_space == gym.spaces.MultiDiscrete([3, 3])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (flat(observations=SEEN, **STEPS), "no axis of episodes"),
        (flat(observations=SEEN, **STEPS) | {"lengths": [3, 3]}, "call for 8 rows of observations"),
        ({"obs": 0}, "needs an array named 'observations', but has obs"),
        (TABLE | {"actions": np.array([[0], [0, 1]], object)}, "'actions'.*could run code"),
        (TABLE | {"terminals": np.arange(14)}, "terminals.*only 0 and 1"),
        (LAYOUTS["mask"] | {"mask": [[1, 0, 1, 0]] * 5}, "middle of episode 0"),
        (LAYOUTS["lengths"] | {"lengths": np.add(LENGTHS, 1)}, "lengths reach 5 steps"),
        (TABLE | {"about": json.dumps({"version": 99})}, "Upgrade"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(arrays, message, tmp_path):
    with pytest.raises(ValueError, match=f"own.npz.*{message}"):
        loaded(tmp_path, arrays)


def test_arrays_that_are_not_read_are_named(tmp_path):
    arrays = {"observations": np.zeros((2, 4, 1)), "actions": np.zeros((2, 3)), "reward": np.ones((2, 3))}
    with pytest.warns(UserWarning, match=r"no rewards.*\['reward'\] are not read"):
        assert loaded(tmp_path, arrays | {"terminated": True}).terminated.all()


def test_episodes_with_no_flags_that_end_early_were_ended_by_the_task(tmp_path):
    with pytest.warns(UserWarning, match="The 3 with fewer than 4 steps.*terminated"):
        for data in Trajectories(SEEN, ACTIONS), loaded(tmp_path, flat(**PAIRS, **STEPS, dones=LAST)):
            assert data.terminated.tolist() == [True, False, True, False, True]
    with warnings.catch_warnings(action="error"):
        assert not Trajectories(SEEN[:1] * 2, ACTIONS[:1] * 2).terminated.any()


def test_a_damaged_file_is_refused_or_gives_the_same_steps(tmp_path):
    data = Trajectories([[0, 1, 2]], [[1, 0]])
    whole = (path := data.save(tmp_path / "data")).read_bytes()
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :])
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            np.testing.assert_equal(Trajectories.load(path).observations, data.observations)
    path.write_bytes(whole[:100])
    with pytest.raises(ValueError, match="damaged"):
        Trajectories.load(path)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.text("a\0\xff中\ud800", max_size=4), min_size=2, max_size=5))
def test_any_text_comes_back_and_takes_the_room_that_it_needs(tmp_path_factory, texts):
    episodes = [texts] * 50 + [["x" * 20_000, *texts[1:]]]
    data = Trajectories([{"a/b": each} for each in episodes], np.zeros((51, len(texts) - 1)))
    path = data.save(tmp_path_factory.getbasetemp() / "texts")
    assert [each["a/b"].tolist() for each in Trajectories.load(path).observations] == episodes
    assert path.stat().st_size < 35_000


def test_ids_beyond_float64_stay_apart(tmp_path):
    ids = 2**60 + np.array([[0, 1, 2]])
    data = Trajectories.load(Trajectories(ids, [[0, 0]]).save(tmp_path / "ids"))
    assert data.observation_space.dtype == np.int64 and data.observations[0].tolist() == ids[0].tolist()


def test_a_file_records_its_task_and_another_task_draws_a_warning(tmp_path):
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("BMDP-Lock-v0", horizon=2, instance=np.int64(3)))
    task = Trajectories.load(collect(env, episodes=1).save(tmp_path / "data")).task
    assert task == {"id": "BMDP-Lock-v0", "horizon": 2, "args": {"instance": 3}}
    for mode in ("sync", "vector_entry_point"):
        assert record_of(gym.make_vec(task["id"], 2, mode, horizon=2, instance=3)) == task
    assert record_of(gym.wrappers.NormalizeObservation(env))["unrecorded"] == ["NormalizeObservation"]
    with pytest.warns(OtherTaskWarning, match="instance=3, and this environment has instance=0"):
        record_after_move(task, gym.make("BMDP-Lock-v0", horizon=2))
    with warnings.catch_warnings(action="error"):
        assert record_after_move(task, env) == task


class Checksum:
    """A decoder for which only frames that are the same to the last pixel are alike."""

    def refit(self, experience, rng):
        self.known = sorted({row.tobytes() for row in experience.observations})

    def decode(self, observations, levels):
        return np.array([[*self.known, row.tobytes()].index(row.tobytes()) for row in observations])


@pytest.mark.filterwarnings("ignore:`.*` is set to None")
@pytest.mark.parametrize("jpeg", [True, False])
def test_a_minari_dataset_gives_its_task_and_decodes_live_frames(jpeg, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make("BMDP-Maze-v0", horizon=3, instance=2)
    live = collect(recorder := minari.DataCollector(env, jpeg_encoding=jpeg), episodes=2, seed=0)
    data = Trajectories.load(
        Trajectories.from_minari(recorder.create_dataset("maze-v0")).save(tmp_path / "d")
    )
    assert (data.horizon, data.task) == (3, {"id": "BMDP-Maze-v0", "horizon": 3, "args": {"instance": 2}})
    np.testing.assert_equal((data.actions, data.rewards, data.terminated), (live.actions, live.rewards, True))
    assert np.array_equal(data.observations, live.observations) != jpeg
    agent = DecodingAgent.load(
        DecodingAgent.from_data(data, decoder=Checksum()).save(tmp_path / "a"), env, decoder=Checksum
    )
    frames = np.concatenate(live.observations)
    assert len(set(agent.decode(frames))) == len({agent.decode(frame) for frame in frames}) == 8
