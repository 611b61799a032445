import gymnasium as gym
import numpy as np

from bmdp_agents.experience import levels
from bmdp_gym import planning
from tests.agents.toys import lock


def episodes_to_depth(core, depths):
    """Observations [episodes, levels, features] of a policy that is optimal down to each depth."""
    batch, best, seen = core.batch(len(depths), len(depths)), planning.optimal_policy(core.mdp), []
    observations = batch.reset()
    for level in range(core.horizon):
        seen.append(observations)
        observations, _ = batch.step((best[level, batch.states] + (level >= depths)) % core.mdp.n_actions)
    return np.stack(seen, axis=1)


def test_all_500_levels_of_the_diabolical_lock_are_read_from_a_bounded_sample():
    core = gym.make("BMDP-DiabolicalLock-v0", horizon=500).unwrapped
    reader = levels.LevelReader(500, np.random.default_rng(0))
    for episode in episodes_to_depth(core, np.linspace(0, 500, 40)):
        reader.add(episode)
    assert sum(each.nbytes for each in reader.sample) <= levels.SAMPLE_BYTES
    for episode in episodes_to_depth(core, np.full(10, 500)):
        assert reader.read(episode).tolist() == list(range(500))


def test_a_level_that_training_never_reached_is_not_guessed():
    reader, episodes = (
        levels.LevelReader(6, np.random.default_rng(0)),
        episodes_to_depth(lock(6).unwrapped, np.arange(20)),
    )
    for episode in episodes[1:]:
        reader.add(episode[:4])
    assert reader.read(episodes[0]).tolist() == [0, 1, 2, 3, -1, -1]


def test_one_pixel_that_shows_the_level_is_read_from_frames_too_large_to_keep(monkeypatch):
    monkeypatch.setattr(levels, "SAMPLE_BYTES", 2**14)
    rng = np.random.default_rng(0)
    reader, frames = (
        levels.LevelReader(5, rng),
        np.tile(rng.integers(200, size=10_000, dtype=np.uint8), (5, 1)),
    )
    frames[:, 7_777] = np.arange(5)
    for _ in range(10):
        reader.add(frames)
    assert sum(each.nbytes for each in reader.sample) <= 2**14
    assert reader.read(frames).tolist() == [0, 1, 2, 3, 4]
