import json

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import DecodingAgent, Trajectories, collect
from bmdp_agents.cli import main
from tests.agents.model.worlds import CORRIDORS, Largest, fitted, grid, reaches, walk
from tests.agents.toys import Counter, greedy_value, lock


def assert_same(one, other):
    for name in "observations", "actions", "rewards", "terminated", "horizon", "action_space":
        np.testing.assert_equal(getattr(one, name), getattr(other, name))


def test_collect_records_what_the_environment_gave():
    data = collect(Counter(ending="truncated"), lambda observation: 3, episodes=6, seed=0)
    assert len({len(actions) for actions in data.actions}) > 1 and not data.terminated.any()
    for episode, (seen, rewards) in enumerate(zip(data.observations, data.rewards, strict=True)):
        assert seen.tolist() == [[episode + 1, step, 3 * bool(step)] for step in range(len(seen))]
        assert rewards.tolist() == list(range(1, len(seen)))
    assert_same(collect(lock(), episodes=3, seed=1), collect(lock(), episodes=3, seed=1))
    with pytest.raises(TypeError, match="vector"):
        collect(gym.make_vec("BMDP-Lock-v0", 2), episodes=1)


def test_collect_heeds_action_masks():
    def n_forbidden(policy=None, **options):
        data = collect(env, policy, episodes=3, seed=0, **options)
        steps = zip(
            np.concatenate([each[:-1] for each in data.observations]),
            np.concatenate(data.actions),
            strict=True,
        )
        return sum(not env.unwrapped.action_mask(state)[action] for state, action in steps)

    class LastAllowed:
        def predict(self, observation, state, episode_start, action_masks=None):
            return np.flatnonzero(action_masks)[-1], None

    env = gym.make(
        next(name for name in ("Taxi-v4", "Taxi-v3") if name in gym.registry), max_episode_steps=20
    )
    assert n_forbidden() == n_forbidden(LastAllowed()) == 0 < n_forbidden(action_masks=False)


def test_collect_carries_a_policys_state():
    env = lock(observe_level=False, reward_probability=1.0)
    assert np.sum(collect(env, fitted(env, n=3), episodes=10).rewards) == 10


@pytest.mark.parametrize("kind", CORRIDORS)
def test_any_observations_survive_a_file_and_teach_an_agent(kind, tmp_path):
    data = collect(env := CORRIDORS[kind](), episodes=5, seed=0)
    assert_same(loaded := Trajectories.load(data.save(tmp_path / "data")), data)
    agent = DecodingAgent.from_data(loaded)
    assert walk(agent, env) == 4 and agent.horizon is None
    agent.set_env(env)
    assert agent.learn(episodes=1).num_episodes == 6


@pytest.mark.parametrize("convert", [np.float16, np.float64, np.int8, np.uint16, bool, "list"])
def test_plain_arrays_of_any_type_will_do(convert):
    data = collect(env := grid(), episodes=60, seed=0)
    seen = [each.round().clip(0, 1) for each in data.observations]
    seen = [each.tolist() if convert == "list" else each.astype(convert) for each in seen]
    agent = DecodingAgent.from_data(Trajectories(seen, np.float32(data.actions)), decoder=Largest())
    assert agent.model().counts.sum() == 480
    assert agent.plan(np.eye(9)[env.mdp.goal]).value == pytest.approx(1, abs=1e-4)


def test_learning_goes_on_online_and_absent_rewards_are_not_zeros(tmp_path):
    env = lock(reward_probability=1.0)
    data = collect(env, episodes=300, seed=0)
    agent = DecodingAgent.from_data(Trajectories(data.observations, data.actions), horizon=3, seed=0)
    with pytest.raises(ValueError, match="set_env"):
        agent.learn(episodes=1)
    agent = DecodingAgent.load(agent.save(tmp_path / "agent"), env).learn(episodes=60)
    assert greedy_value(agent, env) > 0.95 and agent.model().rewards.max() == 1


def test_a_given_learner_is_taught_the_data():
    assert reaches(fitted(env := grid(), learner="psrl"), env, env.mdp.goal) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": [[[0.0], [1.0]], [[0.0]]]}, "Episode 1: it has 1 observations and 1 actions"),
        ({"observations": [[[0.0], [1.0]], [[0, 1], [1, 0]]]}, r"Episode 1.*shape \(2,\).*shape \(1,\)"),
        ({"observations": [[[0.0], [1.0]], [[0.0], [1, 0]]]}, "Episode 1.*same shape"),
        ({"observations": [[[0.0], [np.nan]], [[0.0], [1.0]]]}, "Episode 0.*number 1 holds NaN"),
        ({"actions": [[0], [0.5]]}, "Episode 1: actions must be whole"),
        ({"actions": [0, 1]}, "Episode 0: actions must be a sequence"),
        ({"actions": [[0]]}, "episode 1 lacks"),
        ({"rewards": [[0], [0, 1]]}, "Episode 1: it has 2 rewards"),
        ({"rewards": [[0], [None]]}, "Episode 1: rewards must be finite"),
        ({"terminated": [True, "no"]}, "Episode 1: terminated"),
        ({"terminated": [[True], [False, True]]}, "Episode 1: terminated"),
        ({"actions": [[0], [10**9]]}, "limit is 65,536.*episode 1 holds 1,000,000,000"),
        ({"action_space": gym.spaces.Discrete(1)}, "Episode 1.*action"),
        ({"observations": [[0, 1], [0, 1, 2]], "actions": [[0], [1, 1]], "horizon": 1}, "Episode 1.*horizon"),
        ({"observations": [], "actions": []}, "at least one episode"),
    ],
)
def test_bad_data_is_named_by_its_episode(change, message):
    good = {"observations": [[[0.0], [1.0]]] * 2, "actions": [[0], [1]]}
    with pytest.raises(ValueError, match=message):
        DecodingAgent.from_data(Trajectories(**good | change))


def test_termination_may_be_logged_at_every_step():
    steps = [[0, 1, 2]] * 2, [[0, 0]] * 2, None
    assert Trajectories(*steps, [[0, 1], [False, False]]).terminated.tolist() == [True, False]
    with pytest.raises(ValueError, match="Episode 1: it is terminated at step 0, but goes on"):
        Trajectories(*steps, [[0, 1], [1, 0]])


def test_an_environment_beyond_the_guessed_spaces_is_explained():
    with pytest.raises(ValueError, match="given observation_space"):
        DecodingAgent.from_data(Trajectories([[0, 1]], [[1]])).set_env(gym.make("FrozenLake-v1"))


def test_the_commands_collect_fit_and_inspect(tmp_path, monkeypatch, capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    assert run("collect BMDP-Lock-v0 --horizon 2 --episodes 200 --out data")["steps"] == 400
    assert run("fit data --save agent")["horizon"] == 2
    assert run("eval agent BMDP-Lock-v0 --horizon 2 --episodes 100")["near_optimal"]
    run("collect BMDP-Lock-v0 --horizon 2 --episodes 50 --policy agent --out expert.npz")
    assert np.sum(Trajectories.load("expert.npz").rewards) > 15
    assert all((tmp_path / name).stat().st_size for name in run("inspect agent --out model")["files"])
    assert np.genfromtxt("model/transitions.csv", delimiter=",", names=True)["count"].sum() == 400
    for command, message in [
        ("fit data.npz --save data.npz", "overwrite"),
        ("fit agent.zip --save other", "needs an array"),
        ("inspect agent --out data.npz", "--out"),
    ]:
        assert main(command.split()) == 1 and message in capsys.readouterr().err
