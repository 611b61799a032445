"""What changed from format 1 to format 2. An attribute became the field of its name, less any underscore."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from bmdp_agents.protocols import NONE
from bmdp_agents.saving.migrations import retired, v1_learner
from bmdp_agents.saving.migrations.change import Change, Fields, Part

# Each class of format 1, below bmdp_agents, and the name that it is declared under.
NAMES = {
    "agent:DecodingAgent": "decoding-agent",
    "base:Agent": "agent",
    "baselines.pcid:PCIDAgent": "pcid-agent",
    "baselines.pcid_decoding:LevelDecoder": "pcid-level-decoder",
    "baselines.pcid_decoding:Recipe": "pcid-recipe",
    "baselines.uniform:RandomAgent": "random-agent",
    "decoders.auto.portfolio:AutoDecoder": "auto-decoder",
    "decoders.clusterer:ClustererDecoder": "clusterer-decoder",
    "decoders.clusterer:_Labeller": "labeller",
    "decoders.dbscan:DBSCANWithSVM": "dbscan-with-svm",
    "decoders.mixtures.bernoulli:Bernoulli": "bernoulli-family",
    "decoders.mixtures.categorical:Categorical": "categorical-family",
    "decoders.mixtures.dirichlet:Dirichlet": "dirichlet-family",
    "decoders.mixtures.estimators:BernoulliClusterer": "bernoulli-clusterer",
    "decoders.mixtures.estimators:CategoricalClusterer": "categorical-clusterer",
    "decoders.mixtures.estimators:DirichletClusterer": "dirichlet-clusterer",
    "decoders.mixtures.estimators:GaussianClusterer": "gaussian-clusterer",
    "decoders.mixtures.estimators:PoissonClusterer": "poisson-clusterer",
    "decoders.mixtures.estimators:SubspaceClusterer": "subspace-clusterer",
    "decoders.mixtures.family:Rule": "linear-rule",
    "decoders.mixtures.gaussian:Gaussian": "gaussian-family",
    "decoders.mixtures.mixture:Mixture": "mixture",
    "decoders.mixtures.poisson:Poisson": "poisson-family",
    "decoders.mixtures.subspace:Subspace": "subspace-family",
    "decoders.mixtures.subspace:SubspaceRule": "subspace-rule",
    "decoders.standins:Affine": "affine",
    "decoders.standins:Chain": "chain",
    "decoders.standins:Gaussians": "likeliest-gaussian",
    "decoders.standins:Nearest": "nearest-prototype",
    "decoders.standins:Votes": "svm-votes",
    "features:Encoder": "encoder",
    "learners.counts:Counts": "counts",
    "learners.frontier:FrontierLearner": "frontier-learner",
    "learners.oracleq:OracleQ": "oracleq",
    "learners.psrl:PSRL": "psrl",
    "learners.qlearning:QLearning": "qlearning",
    "log:Column": "column",
    "log:Log": "log",
    "paper.oracle:Decoding": "decoding-functions",
    "paper.oracle:Oracle": "oracle",
    "paper.pac:PACAgent": "pac-agent",
    "paper.sampling:Policy": "decoded-policy",
    "paper.sampling:SamplingRoutine": "sampling-routine",
    "paper.schedule:Schedule": "pac-schedule",
    "paper.standards:LabelStandards": "label-standards",
    "paper.url:URLAgent": "url-agent",
    "parts:Journal": "journal",
    "parts:LearnerSlot": "learner-slot",
    "protocols:Episode": "episode",
    "protocols:Experience": "experience",
    "protocols:TabularSpec": "tabular-spec",
    "protocols:Trajectory": "trajectory",
    "runtime.envs:EnvShape": "env-shape",
    "runtime.levels:LevelReader": "level-reader",
    "runtime.levels:LevelTable": "level-table",
    "runtime.observations:Leaf": "observation-leaf",
    "runtime.observations:ObservationReader": "observation-reader",
    "runtime.recording:Recording": "recording",
    "tabular:TabularAgent": "tabular-agent",
    "tracker:StateTracker": "state-tracker",
    "wrapper:Codebook": "codebook",
}


def _gather_progress(agent: Fields) -> None:
    old = {"reset_seed": "reset_seed", "episodes": "num_episodes", "timesteps": "num_timesteps"}
    old |= {"running": "running", "recent": "recent"}
    agent["progress"] = Part("progress", {field: agent.pop(key) for field, key in old.items()})


def _gather_actions(shape: Fields) -> None:
    shape["actions"] = Part(
        "actions",
        {
            "sizes": (shape["n_actions"],),
            "start": (shape.pop("first_action"),),
            "shape": (),
            "dtype": "int64",
        },
    )


def _keep_leader(decoder: Fields) -> None:
    doubt = None if decoder["clean"] else "they failed a test when the decoder was fitted."
    kept = {"without": decoder["without"], "pool_levels": bool(decoder["pool_levels"])}
    kept |= {"model": decoder["leader"], "doubt": doubt}
    decoder.clear()
    decoder |= kept


def _count_visits(codebook: Fields) -> None:
    visits: Counter[tuple[int, int]] = Counter()
    for episode in codebook["tracker"].log.episodes():
        states = episode.states.tolist()
        # Without a horizon, the last state of one segment is the first of the next.
        visits.update(
            enumerate(states) if codebook["shape"].horizon else ((0, state) for state in states[1:])
        )
    codebook["visits"] = {cell: count for cell, count in visits.items() if cell[1] != NONE}


GALLERY = Part("gallery", {"rows": [], "levels": [], "texts": [], "room": 0})

CHANGES = {
    "agent": Change(_gather_progress, added={"max_return": None}),
    "auto-decoder": Change(_keep_leader),
    "codebook": Change(_count_visits, added={"bonus": 0.0, "keep_observation": False}),
    "counts": Change(v1_learner.rewrite_counts),
    "decoding-agent": Change(added={"gallery": GALLERY, "unrewarded": 0, "logged_plan": None}),
    "encoder": Change(added={"start": None, "takes_rows": True, "width": None}),
    "env-shape": Change(_gather_actions),
    "experience": Change(added={"shape": None}),
    "frontier-learner": Change(v1_learner.rewrite_learner),
    "log": Change(added={"shape": None}),
    "observation-reader": Change(added={"encoder": None}),
}


def _classifier(guided: Fields) -> retired.Classifier:
    features = {"width": 1.0} | guided["map"]  # only a kernel had a width
    kept = {key: features[key] for key in ("columns", "centre", "scales", "landmarks", "width")}
    return retired.Classifier(**kept, weights=guided["_weights"], biases=guided["_biases"])


# Classes that are gone, and what takes an instance's place, given its attributes.
RETIRED: dict[str, Callable[[Fields], Any]] = {
    "decoders.auto.blocks:Blocks": lambda old: retired.NearestMean(old["_weights"], old["_biases"]),
    "decoders.auto.family:Components": lambda old: retired.LikeliestComponent(old["columns"], old["mixture"]),
    "decoders.auto.table:Table": lambda old: retired.NearestRow(old["backdrops"], old["rows"]),
    "decoders.auto.guided:Guided": _classifier,
    "decoders.auto.feature_map:FeatureMap": dict,
    "decoders.auto.noise:Metric": dict,
    "decoders.auto.backdrop:Backdrop": dict,
    "learners.frontier:Route": dict,
}
