import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from bmdp_agents import DecodeObservation
from bmdp_agents.sb3 import CheckpointWithDecoder, LabelFirstExtractor, VecDecodeObservation
from tests.agents import toys

pytestmark = pytest.mark.filterwarnings("ignore:Evaluation environment", "ignore:Training and eval")


class Telling(gym.Wrapper):
    def step(self, action):
        observation, *rest, info = self.env.step(action)
        return observation, *rest, {**info, "raw": observation}


def lock():
    return Telling(toys.lock())


def ppo(env, policy="MlpPolicy", algorithm=PPO, **settings):
    return algorithm(policy, env, n_steps=24, batch_size=24, n_epochs=1, seed=0, **settings)


def decoded(n=4, **options):
    return VecDecodeObservation(make_vec_env(lock, n, seed=0), bonus=3.0, seed=0, **options)


@pytest.mark.parametrize(
    "make",
    [
        decoded,
        lambda: VecMonitor(VecDecodeObservation(DummyVecEnv([lock] * 2), bonus=3.0)),
        lambda: DecodeObservation(lock(), bonus=3.0),
    ],
    ids=["monitor below", "monitor above", "monitor added by the model"],
)
def test_logged_returns_are_the_tasks_own(make):
    model = ppo(make()).learn(24)
    assert model.rollout_buffer.rewards.min() > 0.3
    assert len(model.ep_info_buffer) >= 8
    assert {round(float(episode["r"]), 4) for episode in model.ep_info_buffer} <= {0, 1}


@pytest.mark.parametrize("evaluated", ["shared", "shared single", "separate", "separate single", "training"])
def test_evaluation_sees_the_training_labels_frozen_with_no_bonus(evaluated):
    envs = decoded()
    model, other = ppo(envs).learn(96), DummyVecEnv([lock] * 2)
    env = {
        "shared": lambda: envs.share(other),
        "shared single": lambda: envs.share(lock()),
        "separate": lambda: VecDecodeObservation(other, bonus=3.0),
        "separate single": lambda: DecodeObservation(lock(), bonus=3.0),
        "training": lambda: envs,
    }[evaluated]()
    visits, checked = dict(envs._codebook.visits), []

    def check(found, _):
        info = found["info"]
        checked.append(info["decoded_state"] == envs.decode(info["raw"], info["level"]))
        assert found["reward"] in (0, 1)

    evaluate_policy(model, env, 8, callback=check)
    assert len(checked) == 24 and all(checked) and envs._codebook.visits == visits
    model.learn(24, reset_num_timesteps=False)
    assert sum(envs._codebook.visits.values()) > sum(visits.values())


def test_evaluating_a_loaded_model_on_new_labels_is_refused(tmp_path):
    ppo(decoded()).learn(24).save(tmp_path / "model")
    with pytest.raises(RuntimeError, match=r"load\(path, env\)"):
        evaluate_policy(PPO.load(tmp_path / "model"), decoded())


def test_eval_callback_works_under_vec_normalize_with_both_shown():
    envs = decoded(keep_observation="both")
    normalised = [
        VecNormalize(each, norm_obs_keys=["observation"]) for each in (envs, envs.share(make_vec_env(lock)))
    ]
    callback = EvalCallback(normalised[1], eval_freq=12, verbose=0)
    ppo(normalised[0], "MultiInputPolicy").learn(96, callback)
    assert 0 <= callback.last_mean_reward <= 1


def test_the_label_first_network_starts_blind_to_the_observation_and_learns_to_use_it():
    envs = decoded(keep_observation="both")
    model = ppo(envs, "MultiInputPolicy", policy_kwargs={"features_extractor_class": LabelFirstExtractor})
    seen = {
        "observation": np.eye(3, envs.venv.observation_space.shape[0]),
        "decoded_state": np.array([0, 0, 1]),
    }

    def values():
        return model.policy.predict_values(model.policy.obs_to_tensor(seen)[0]).ravel().tolist()

    first, second, third = values()
    assert first == pytest.approx(second, abs=1e-7) and first != pytest.approx(third, abs=1e-4)
    model.learn(96)
    assert values()[0] != pytest.approx(values()[1], abs=1e-7)


PLAY = """
import gymnasium as gym, bmdp_gym
from stable_baselines3.common.env_util import make_vec_env

def play(model, wrap):
    envs, played = wrap(make_vec_env(lambda: gym.make("BMDP-Lock-v0", horizon=3), 4, seed=7)), []
    labels = envs.reset()
    for _ in range(9):
        actions, _ = model.predict(labels, deterministic=True)
        played.append([labels.tolist(), actions.tolist()])
        labels = envs.step(actions)[0]
    return played
"""
LOAD = """
import sys
import bmdp_agents.sb3
assert "stable_baselines3" not in sys.modules
from stable_baselines3 import PPO
{}
wrap = lambda envs: bmdp_agents.sb3.VecDecodeObservation.load("run_decoder_120_steps", envs, frozen=True)
print(play(PPO.load("run_120_steps"), wrap))
"""


def test_a_checkpoint_and_its_decoder_act_the_same_in_a_new_process(tmp_path):
    exec(PLAY, namespace := {})
    envs, expected = decoded(), []

    class Playing(CheckpointWithDecoder):
        def _on_step(self):
            if self.num_timesteps == 120:
                expected.extend(namespace["play"](self.model, envs.share))
            return super()._on_step()

    model = ppo(envs).learn(192, Playing(30, tmp_path, "run"))
    command = [sys.executable, "-c", LOAD.format(PLAY)]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert expected and json.loads(printed) == expected
    with pytest.raises(ValueError, match="VecDecodeObservation"):
        type(model)("MlpPolicy", lock()).learn(1, Playing(1, tmp_path))


class OddOnly(gym.Wrapper):
    def action_masks(self):
        return np.arange(4) % 2 == 1


@pytest.mark.parametrize("vectorised", [False, True])
def test_action_masks_pass_through(vectorised):
    env = OddOnly(tape := toys.Tape(lock()))
    wrapped = VecDecodeObservation(DummyVecEnv([lambda: env])) if vectorised else DecodeObservation(env)
    ppo(wrapped, algorithm=MaskablePPO).learn(48)
    assert set(tape.actions) == {1, 3}
