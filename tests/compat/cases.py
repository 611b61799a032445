"""The runs that release ad9f705 froze, and how they are played and questioned."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from sklearn import cluster, decomposition
from sklearn.pipeline import make_pipeline

import bmdp_gym  # noqa: F401
from bmdp_agents import Agent, DecodeObservation, DecodingAgent, PACAgent, PCIDAgent, TabularAgent, URLAgent
from bmdp_agents.baselines.uniform import RandomAgent
from bmdp_agents.learners import QLearning
from tests.compat import own_parts

FOLDER = Path(__file__).with_name("ad9f705")
LATER_RELEASES = sorted(path.parent for path in FOLDER.parent.glob("*.*/agents.json"))  # named by version
FURTHER_EPISODES = 6
DECODER, LEARNER = "default decoder", "default learner"


@dataclass(frozen=True)
class Case:
    """`defaults` are the default parts that it uses."""

    make: Callable
    env: Callable
    episodes: int = 25
    defaults: tuple[str, ...] = ()
    parts: dict = field(default_factory=dict)
    extra_steps: int = 0
    base: type = Agent


def task(name="Lock", horizon=3, **options):
    return partial(gym.make, f"BMDP-{name}-v0", horizon=horizon, **options)


def decoding(decoder="auto", learner="oracleq", env=None, *, options=None, own=(), **case):
    arguments = {"decoder": decoder, "learner": learner, **(options or {})}
    defaults = (DECODER,) * (decoder == "auto") + (LEARNER,) * (learner == "auto")
    parts = {role: arguments[role] for role in own}
    return Case(partial(DecodingAgent, **arguments), env or task(), defaults=defaults, parts=parts, **case)


def tabular(learner, env, **case):
    return Case(
        partial(TabularAgent, learner=learner), env, defaults=(LEARNER,) * (learner == "auto"), **case
    )


def wrapper(decoder, env):
    make = partial(DecodeObservation, decoder=decoder)
    return Case(make, env, defaults=(DECODER,), base=DecodeObservation)


def copies(mode):
    return partial(gym.make_vec, "BMDP-Lock-v0", 3, horizon=3, autoreset_mode=mode)


LAKE, LATENT = partial(gym.make, "FrozenLake-v1"), task(emission="latent")
LEARNERS = ("auto", "oracleq", "qlearning", "psrl")
FAMILIES = ("gaussian", "bernoulli", "subspace", "categorical", "poisson", "dirichlet")
POOLED = {"pool_levels": True}
FITTED_PCA = decomposition.PCA(3).fit(np.eye(*task()().observation_space.shape)[[0, 1, 2, 0, 3]])
URL = partial(URLAgent, batch=10, max_training=40)
PCID = partial(PCIDAgent, episodes_per_level=10, min_cluster_size=2)
PAC = partial(PACAgent, decoder="kmeans", learner="oracleq", n_states=3, rounds=1, batch=2, restarts=2)

CASES = {
    "default": decoding(learner="auto", episodes=60),
    "default-untrained": decoding(learner="auto", episodes=0),
    "default-mid-episode": decoding(learner="auto", extra_steps=2),
    "default-stationary": decoding(learner="auto", env=LAKE),
    "default-cartpole": decoding(learner="auto", env=partial(gym.make, "CartPole-v1"), episodes=8),
    "default-tuples": decoding(learner="auto", env=partial(gym.make, "Blackjack-v1")),
    "default-thinned": decoding(learner="auto", options={"memory_mb": 0.004}, episodes=60),
    "auto-table": decoding(env=task(noise=0)),
    "auto-geometric": decoding(),
    "auto-geometric-offsets": decoding(env=task("DiabolicalLock", n_actions=3), episodes=40),
    **{f"auto-mixture-{f}": decoding(env=task(emission=f), episodes=15) for f in FAMILIES[1:]},
    "auto-guided": decoding(env=task("DistractedLock"), episodes=40),
    "auto-guided-kernel": decoding(env=task("DigitsLock"), episodes=35),
    **{name: decoding(name, options=POOLED, episodes=8) for name in ("kmeans", "dbscan", "gmm")},
    **{f: decoding(f, env=task(emission=f), options=POOLED, episodes=8) for f in FAMILIES},
    "per-level": decoding(cluster.KMeans(3, n_init=1), "auto", episodes=12),
    "birch": decoding(cluster.Birch(n_clusters=None), "psrl", options=POOLED, episodes=8),
    "no-predict": decoding(
        make_pipeline(decomposition.PCA(3), cluster.DBSCAN(0.5, min_samples=2)), episodes=8
    ),
    "fitted-features": decoding("gaussian", options={"features": FITTED_PCA, **POOLED}, episodes=8),
    "own-clusterer": decoding(own_parts.Argmax(), own_parts.NoisyQ, own=("decoder", "learner")),
    "own-decoder": decoding(
        own_parts.ArgmaxDynamics(), options={"features": own_parts.first_three}, own=("decoder", "features")
    ),
    "own-agent": Case(own_parts.Cycler, task(), episodes=5, base=own_parts.Cycler),
    **{f"tabular-{name}": tabular(name, LATENT) for name in LEARNERS},
    **{f"tabular-{name}-stationary": tabular(name, LAKE) for name in LEARNERS},
    "tabular-hashed": tabular(partial(QLearning, learning_rate=0.5), task()),
    **{f"vector-{mode}": tabular("psrl", copies(mode), episodes=12) for mode in ("NextStep", "SameStep")},
    "url": Case(partial(URL, match_labels=True), task(), episodes=14),
    "pcid": Case(PCID, task()),
    "pcid-neural": Case(partial(PCID, regressor="neural", penalty=0.1), task(), episodes=15),
    "pac": Case(partial(PAC, learner_episodes=1), task(), episodes=18),
    "random": Case(RandomAgent, task(), episodes=3),
    "wrapper": wrapper("auto", task()),
    "wrapper-stationary": wrapper("auto", LAKE),
    "wrapper-clusterer": wrapper("bernoulli", LAKE),
}


def taped(env):
    """The environment, and a list that fills with the actions that it is given."""
    actions, step = [], env.step

    def recorded_step(action):
        actions.extend(np.ravel(action).tolist())
        return step(action)

    env.step = recorded_step
    return env, actions


def play(thing, env, episodes, extra_steps=0):
    """Learn on `env` for so many episodes. Returns the actions taken or, for a wrapper, the labels shown."""
    if not isinstance(thing, DecodeObservation):
        _, actions = taped(env)
        thing.learn(episodes=episodes).learn(extra_steps)
        return list(actions)
    rng, labels = np.random.default_rng(episodes), []
    for _ in range(episodes):
        labels.append(thing.reset(seed=int(rng.integers(2**31)))[0])
        ended = False
        while not ended:
            label, _, terminated, truncated, _ = thing.step(int(rng.integers(thing.action_space.n)))
            labels.append(label)
            ended = terminated or truncated
    return labels


def answers(thing, observations, levels):
    """The labels, greedy actions and counts that a loaded file must give for ever."""
    if isinstance(space := thing.env.observation_space, gym.spaces.Tuple):
        observations = tuple(np.reshape(observations, (-1, len(space))).T)
    counts = ("num_episodes", "num_timesteps", "n_states", "n_labels", "stable_after", "horizon", "seed")
    found = {name: vars(thing).get(name, getattr(thing, name, None)) for name in counts}
    found = {name: int(count) for name, count in found.items() if count is not None}
    if hasattr(thing, "decode"):
        found["labels"] = thing.decode(observations, levels).tolist()
    if getattr(getattr(thing, "memory", None), "splits", None):  # the probes are whole episodes, in order
        state, found["actions"] = None, []
        for observation, level in zip(observations, levels, strict=True):
            action, state = thing.predict(observation, state, level == 0)
            found["actions"].append(int(action))
    elif isinstance(thing, Agent):
        found["actions"] = thing.predict(observations, (levels,))[0].tolist()
    return found


def contents(data):
    """Logged episodes as plain data."""
    columns = ("observations", "actions", "rewards", "terminated")
    found = {name: [np.asarray(each).tolist() for each in getattr(data, name)] for name in columns}
    return found | {"horizon": data.horizon, "task": data.task}


def fingerprint(env_id, **options):
    """A row for each step of two seeded episodes. Sums, unlike a hash, allow for rounding."""
    env, rng, rows = gym.make(env_id, **options), np.random.default_rng(0), []
    weights = rng.uniform(0.5, 1.5, gym.spaces.flatdim(env.observation_space))
    for seed in range(2):
        (observation, info), reward, ended = env.reset(seed=seed), 0.0, False
        while True:
            total = float(gym.spaces.flatten(env.observation_space, observation) @ weights)
            rows.append([round(total, 5), float(reward), int(info["latent_state"]), int(info["level"])])
            if ended:
                break
            observation, reward, ended, _, info = env.step(int(rng.integers(env.action_space.n)))
    return {"steps": rows, "optimal_value": float(env.unwrapped.optimal_value)}
