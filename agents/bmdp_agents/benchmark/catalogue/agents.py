"""The agents that a sweep or the command line can name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bmdp_agents.arguments import check_arguments
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, load
from bmdp_agents.learners import LEARNERS
from bmdp_agents.names import unknown


@dataclass(frozen=True)
class Entry:
    """How a name becomes an agent. With `true_states` it is shown those in place of observations."""

    description: str
    target: str  # by name, so that it is imported only when it runs
    args: dict[str, Any] = field(default_factory=dict)
    true_states: bool = False
    learner: str | None = None  # with one, all arguments but _TABULAR_ARGS go to this learner


SKYLINE = "latent"
_TABULAR = "bmdp_agents.tabular:TabularAgent"
_URL = "bmdp_agents:URLAgent"
_DEEP = "bmdp_agents.baselines.deep:DeepAgent"
_DECODED = "bmdp_agents.baselines.decoded:DecodedAgent"
_TABULAR_ARGS = ("horizon", "discount", "table_size", "max_return")
_SUPPLIED = ("env", "seed", "spec", "rng")

AGENTS = {
    "decoding": Entry("DecodingAgent, the default", "bmdp_agents.agent:DecodingAgent"),
    "latent": Entry("its skyline: the same learner on true states", _TABULAR, true_states=True),
    "told": Entry(
        "a floor for decoders: trains on true states, and is judged through a classifier fitted to them",
        "bmdp_agents.benchmark.catalogue.told:ToldAgent",
    ),
    "kmeans": Entry(
        "DecodingAgent with scikit-learn's KMeans(k)", "bmdp_agents.benchmark.catalogue.variants:kmeans"
    ),
    "ablated": Entry(
        "DecodingAgent `without` ideas of its decoder", "bmdp_agents.benchmark.catalogue.variants:ablated"
    ),
    "url-kmeans": Entry("the paper's method with k-means", _URL, {"decoder": "kmeans"}),
    "url-dbscan": Entry("the paper's method with DBSCAN and an SVM", _URL, {"decoder": "dbscan"}),
    "url-gmm": Entry("the paper's method with a Gaussian mixture", _URL, {"decoder": "gmm"}),
    "pcid": Entry("policy cover by inductive decoding (Du et al. 2019)", "bmdp_agents:PCIDAgent"),
    "ppe": Entry("predictive path elimination (Efroni et al. 2022)", "bmdp_agents:PPEAgent"),
    "homer": Entry("HOMER (Misra et al. 2020)", "bmdp_agents:HomerAgent"),
    "briee": Entry("BRIEE (Zhang et al. 2022)", "bmdp_agents:BrieeAgent"),
    "inverse": Entry(
        "DecodingAgent with a multi-step inverse model (AC-State, ACDF)",
        "bmdp_agents.benchmark.catalogue.variants:inverse",
    ),
    "oracleq-latent": Entry("OracleQ on true states", _TABULAR, true_states=True, learner="oracleq"),
    "qlearning-latent": Entry("QLearning on true states", _TABULAR, true_states=True, learner="qlearning"),
    "oracleq-raw": Entry("OracleQ on a hash of the raw observation", _TABULAR, learner="oracleq"),
    "qlearning-raw": Entry("QLearning on a hash of the raw observation", _TABULAR, learner="qlearning"),
    "random": Entry("the uniform policy", "bmdp_agents.baselines.uniform:RandomAgent"),
    "ppo": Entry("Stable-Baselines3's PPO", _DEEP, {"algorithm": "PPO"}),
    "a2c": Entry("Stable-Baselines3's A2C", _DEEP, {"algorithm": "A2C"}),
    "dqn": Entry("Stable-Baselines3's DQN", _DEEP, {"algorithm": "DQN"}),
    "ppo-recurrent": Entry("sb3-contrib's RecurrentPPO", _DEEP, {"algorithm": "RecurrentPPO"}),
    "ppo-maskable": Entry("sb3-contrib's MaskablePPO", _DEEP, {"algorithm": "MaskablePPO"}),
    "ppo-rnd": Entry("PPO with a random-network-distillation bonus", "bmdp_agents.baselines.rnd:RNDAgent"),
    "ppo-hash": Entry(
        "PPO with a count bonus on SimHash codes", "bmdp_agents.baselines.simhash:SimHashAgent"
    ),
    "ppo-decoded": Entry("PPO on decoded states, with a count bonus", _DECODED, {"algorithm": "PPO"}),
    "dqn-decoded": Entry("DQN on decoded states, with a count bonus", _DECODED, {"algorithm": "DQN"}),
    "ppo-latent": Entry(
        "the same PPO and bonus on true states",
        "bmdp_agents.baselines.decoded:on_true_states",
        true_states=True,
    ),
}


def sees_true_states(method: Method) -> bool:
    return isinstance(method.agent, str) and method.agent in AGENTS and AGENTS[method.agent].true_states


def agent_factory(method: Method, budget: Budget) -> Callable[..., Any]:
    """What to call, as `factory(env, seed=seed)`, to make the agent."""
    name, args = method.agent, method.args
    if "seed" in args:
        raise ValueError(f"agent {method.label!r} cannot fix 'seed': each run has its own")
    if callable(name) or ":" in name:
        target = name if callable(name) else load(name, "agent")
        args = check_arguments(target, args, fixed=_SUPPLIED)
        if next(iter(inspect.signature(target).parameters), None) == "policy":  # Stable-Baselines3's order
            return partial(_library_model, target, args)
        return partial(target, **args)
    if name not in AGENTS:
        raise unknown("agent", name, AGENTS)
    entry = AGENTS[name]
    if entry.learner is not None:
        own = {key: value for key, value in args.items() if key not in _TABULAR_ARGS}
        args = {key: value for key, value in args.items() if key in _TABULAR_ARGS}
        own = check_arguments(LEARNERS[entry.learner], own, fixed=_SUPPLIED)
        if entry.learner == "qlearning" and budget.unit == "episodes":
            own.setdefault("total_episodes", budget.amount)  # its ε falls over a share of training
        args["learner"] = partial(LEARNERS[entry.learner], **own)
    target = load(entry.target, "agent")
    args = check_arguments(target, args, fixed=_SUPPLIED)
    return partial(target, **{**entry.args, **args})


def _library_model(kind: Callable[..., Any], args: dict[str, Any], env: Any, seed: int) -> Any:
    """A Stable-Baselines3 class as it is, but on the CPU and with the policy that suits the space."""
    from bmdp_agents.baselines.network_view import policy_family

    family, known = policy_family(env.observation_space), getattr(kind, "policy_aliases", ())
    own = {"policy": next((name for name in known if name.startswith(family)), f"{family}Policy")}
    if "device" in inspect.signature(kind).parameters:
        own["device"] = "cpu"
    return kind(**own | args, env=env, seed=seed)
