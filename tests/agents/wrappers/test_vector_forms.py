import collections
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from bmdp_agents import DecodeObservation, vector
from bmdp_agents.sb3 import VecDecodeObservation
from tests.agents.toys import Counter, Tape, lock, tutorial_q_learning
from tests.agents.wrappers.decoders import Largest

FORKED = {
    "async": partial(AsyncVectorEnv, context="fork"),
    "subproc": partial(SubprocVecEnv, start_method="fork"),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


class ByStep:
    """Decodes a `Counter` by its step, and notes what it was fitted to."""

    def refit(self, experience, rng):
        type(self).experience = experience

    def decode(self, observations, levels):
        return observations[:, 1].astype(int)


def wrap(envs, *args, **options):
    form = vector.DecodeObservation if isinstance(envs, gym.vector.VectorEnv) else VecDecodeObservation
    return form(envs, *args, **options)


def play(envs, steps, seed=0):
    """Each copy's episodes of random play, as lists of (what was shown, the reward, the true state)."""
    rng, n, sb3 = np.random.default_rng(seed), envs.num_envs, isinstance(envs, VecDecodeObservation)
    space = envs.action_space if sb3 else envs.single_action_space
    mode = AutoresetMode.SAME_STEP if sb3 else envs.metadata["autoreset_mode"]
    if sb3:
        envs.seed(seed)
    shown = envs.reset() if sb3 else envs.reset(seed=seed)[0]
    episodes, waiting = [[[(each, 0, None)]] for each in shown], np.zeros(n, bool)
    for _ in range(steps):
        actions = np.full(n, space.start) if waiting.all() else rng.integers(space.n, size=n) + space.start
        shown, rewards, *ends, infos = envs.step(actions)
        assert envs.observation_space.contains(shown[0] if sb3 else shown)
        ended = np.any(ends, axis=0)
        for copy in range(n):
            reset = ended[copy] and mode is AutoresetMode.SAME_STEP
            if sb3:
                last, info = infos[copy].get("terminal_observation", shown[copy]), infos[copy]
            else:
                last = infos["final_obs"][copy] if reset else shown[copy]
                info = {
                    key: values[copy]
                    for key, values in (infos["final_info"] if reset else infos).items()
                    if "final" not in key
                }
            assert info["decoded_state"] == last
            if waiting[copy]:
                assert rewards[copy] == 0
                episodes[copy].append([])
            episodes[copy][-1].append((last, rewards[copy], info.get("latent_state")))
            if reset:
                episodes[copy].append([(shown[copy], 0, None)])
        waiting = ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED and ended.any():
            before, (shown, _) = shown, envs.reset(options={"reset_mask": ended})
            assert (shown == before)[~ended].all()
            for copy in np.flatnonzero(ended):
                episodes[copy].append([(shown[copy], 0, None)])
    envs.close()
    return episodes


KINDS = {
    **{f"sync {mode.value}": partial(SyncVectorEnv, autoreset_mode=mode) for mode in AutoresetMode},
    **{f"async {mode.value}": partial(FORKED["async"], autoreset_mode=mode) for mode in AutoresetMode},
    "dummy": DummyVecEnv,
    "subproc": FORKED["subproc"],
}


class FreshCounter(Counter):
    """Neither library copies the last observation before it resets."""

    def reset(self, **options):
        self.buffer = self.buffer.copy()
        return super().reset(**options)


@pytest.mark.parametrize("kind", KINDS)
def test_final_observations_are_decoded_and_no_transition_spans_a_reset(kind):
    envs = wrap(KINDS[kind]([FreshCounter] * 3), ByStep(), memory=False)
    episodes = [episode for copy in play(envs, 60) for episode in copy[4:-1]]
    expected = envs.decode([[0, step, 0] for step in range(6)]).tolist()
    assert len(set(expected)) == 6 and {len(episode) for episode in episodes} == {3, 4, 6}
    assert all([label for label, *_ in episode] == expected[: len(episode)] for episode in episodes)
    seen = ByStep.experience
    followed = seen.successors >= 0
    before, after = seen.observations[followed], seen.observations[seen.successors[followed]]
    assert len(before) > 100 and (after[:, :2] - before[:, :2] == [0, 1]).all()
    assert (after[:, 2] == seen.actions[followed] + 1).all() and (after[:, 1] == seen.rewards[followed]).all()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_state_has_one_label_in_all_batched_copies(mode):
    # With two actions none kills, and with even switching the state would be a coin that no decoder needs.
    task = {"horizon": 3, "n_actions": 2, "switch": 0.0}
    envs = wrap(gym.make_vec("BMDP-Lock-v0", 8, autoreset_mode=mode, **task), seed=0)
    labels = collections.defaultdict(set)
    for copy in play(envs, 80):
        for episode in copy[-8:]:
            for level, (label, _, state) in enumerate(episode[1:]):
                labels[level, state].add(label)
    assert len(labels) == 6 and sorted(map(len, labels.values())) == [1] * 6
    assert len(set.union(*labels.values())) == 6


@pytest.mark.parametrize("horizon", ["auto", None])
def test_with_one_copy_all_three_give_the_same_labels_and_bonuses(horizon):
    options = {"seed": 0, "bonus": 1.0, "horizon": horizon}
    env, rng, expected = DecodeObservation(lock(), **options), np.random.default_rng(0), []
    for episode in range(12):
        expected.append((env.reset(seed=None if episode else 0)[0], 0))
        expected += [env.step(rng.integers(4, size=1)[0])[:2] for _ in range(3)]
    for kind in [kind for kind in KINDS if kind.startswith(("sync", "dummy"))]:
        (episodes,) = play(wrap(KINDS[kind]([lock]), **options), 48)
        found = [step[:2] for episode in episodes[:12] for step in episode]
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=kind)


@pytest.mark.parametrize("kind", ["sync SameStep", "dummy"])
def test_copies_have_one_set_of_counts(kind):
    envs = wrap(KINDS[kind]([lock] * 4), bonus=2.0, seed=0)
    envs.reset()
    np.testing.assert_allclose(envs.step(np.zeros(4, int))[1], 2 / np.sqrt([1, 2, 3, 4]), rtol=1e-6)


def cue_lock():
    return gym.make("BMDP-CueLock-v0", horizon=5, n_actions=2, observe_level=False)


def labels_at_the_door(episodes):
    """The labels shown there, after each of the two cues."""
    steps = [step for copy in episodes for episode in copy for step in episode]
    return [{label for label, _, state in steps if state == door} for door in (8, 9)]


@pytest.mark.parametrize(
    ("kind", "horizon"),
    [("dummy", "auto"), ("sync SameStep", None), ("single", "auto")],
)
def test_labels_carry_what_must_be_remembered_also_when_shared_or_loaded(kind, horizon, tmp_path):
    if kind == "single":
        envs = DecodeObservation(cue_lock(), Largest(), seed=0)
        tutorial_q_learning(envs, 200)
    else:
        play(envs := wrap(KINDS[kind]([cue_lock] * 4), Largest(), horizon=horizon, seed=0), 250)
    assert envs.remembers
    first, second = labels_at_the_door(play(envs.share(DummyVecEnv([cue_lock] * 3)), 50, seed=1))
    assert first and second and not first & second
    loaded = vector.DecodeObservation.load(
        envs.save(tmp_path / "d"), SyncVectorEnv([cue_lock] * 3), frozen=True, decoder=Largest()
    )
    assert labels_at_the_door(play(loaded, 60, seed=1)) == [first, second]


def test_without_memory_the_door_has_one_label():
    play(envs := wrap(DummyVecEnv([cue_lock] * 4), Largest(), memory=False, seed=0), 150)
    first, second = labels_at_the_door(play(envs.freeze(), 50))
    assert first == second and not envs.remembers


@pytest.mark.parametrize("nested", [False, True])
def test_both_shows_the_observation_beside_its_label(nested):
    def make():
        env = lock(1)
        space = gym.spaces.Dict({"observation": env.observation_space})
        return gym.wrappers.TransformObservation(env, lambda x: {"observation": x}, space) if nested else env

    plain, single = lock(1), DecodeObservation(make(), keep_observation="both")
    first, last = plain.reset(seed=0)[0], plain.step(0)[0]
    assert set(single.observation_space) == {"observation", "decoded_state"}
    shown, info = single.reset(seed=0)
    assert shown in single.observation_space and shown["decoded_state"] == info["decoded_state"]
    np.testing.assert_array_equal(shown["observation"], first)

    envs = single.share(KINDS["sync SameStep"]([make] * 2), frozen=False)
    assert envs.reset(seed=0)[0] in envs.observation_space
    finals = [envs.step(np.zeros(2, int))[-1]["final_obs"][0]]
    envs = single.share(DummyVecEnv([make] * 2), frozen=False)
    envs.seed(0)
    envs.reset()
    finals.append(envs.step(np.zeros(2, int))[-1][0]["terminal_observation"])
    for final in finals:
        assert final in single.observation_space
        np.testing.assert_array_equal(final["observation"], last)
    with pytest.raises(ValueError, match="decoded_state"):
        DecodeObservation(single, keep_observation="both")


@pytest.mark.parametrize("kind", ["sync NextStep", "dummy"])
def test_a_bad_step_is_named_and_learning_goes_on_after_a_reset(kind):
    def spoil(observation, *rest):
        return observation * np.nan, *rest

    envs = wrap(KINDS[kind]([lock, lambda: Tape(lock(), 20, spoil)]), seed=0)
    with pytest.raises(ValueError, match="NaN"):
        play(envs, 40)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros(2, int))
    known = envs.n_labels
    assert known >= 4 and len(play(envs, 20)[0]) >= 5


def test_copies_that_outlast_a_given_horizon_are_refused():
    with pytest.raises(ValueError, match="max_episode_steps=2"):
        play(wrap(DummyVecEnv([lock]), horizon=2), 3)


def test_each_wrapper_names_the_one_that_fits():
    with pytest.raises(TypeError, match=r"Use bmdp_agents\.sb3\.VecDecodeObservation"):
        vector.DecodeObservation(DummyVecEnv([lock]))
    with pytest.raises(TypeError, match=r"Use bmdp_agents\.DecodeObservation"):
        VecDecodeObservation(lock())


@pytest.mark.filterwarnings("ignore:.*ERROR")
@pytest.mark.parametrize("kind", ["sync NextStep", "async NextStep", "dummy", "subproc"])
class TestWrappingEachCopy:
    def first_labels(self, kind, makers):
        envs = KINDS[kind](makers)
        try:
            return envs.reset() if kind in ("dummy", "subproc") else envs.reset()[0]
        finally:
            envs.close()

    def test_separate_decoders_stop_at_the_first_reset(self, kind):
        makers = [lambda: gym.wrappers.RecordEpisodeStatistics(DecodeObservation(lock(), seed=0))] * 2
        with pytest.raises(RuntimeError, match=r"VecDecodeObservation.*vector\.DecodeObservation"):
            self.first_labels(kind, makers)

    @pytest.mark.parametrize("frozen", [False, True])
    def test_sharing_an_untrained_decoder_works_in_one_process_only(self, kind, frozen):
        first = DecodeObservation(lock(), seed=0)
        makers = [lambda: first.share(lock(), frozen=frozen)] * 2
        if kind.startswith(("sync", "dummy")):
            assert len(set(self.first_labels(kind, makers))) == 1
        else:
            with pytest.raises(RuntimeError, match="different labels"):
                self.first_labels(kind, makers)

    def test_one_copy_and_frozen_copies_of_one_file_are_fine(self, kind, tmp_path):
        assert self.first_labels(kind, [lambda: DecodeObservation(lock())]) == [0]
        play(trained := wrap(DummyVecEnv([lock] * 2), seed=0), 30)
        path = trained.save(tmp_path / "decoder")
        labels = self.first_labels(kind, [lambda: DecodeObservation.load(path, lock(), frozen=True)] * 2)
        assert labels.tolist() == [trained.decode(lock().reset(seed=0)[0])] * 2
