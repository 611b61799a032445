"""Reads format 1, which named each class by its module and held all of its attributes.

An attribute becomes the field of the same name, less any leading underscore. The tables hold the rest, so a
change to a part that format 1 could hold needs an entry here. tests/compat/ has files to try it on.
"""

import copy
from collections.abc import Callable
from typing import Any

from bmdp_agents.decoders.auto import AutoDecoder
from bmdp_agents.experience.actions import Actions
from bmdp_agents.model.samples import Gallery
from bmdp_agents.running.collector import Progress
from bmdp_agents.saving.catalogue import declared_as
from bmdp_agents.saving.decoding import Rebuilder
from bmdp_agents.saving.encoding import Node
from bmdp_agents.saving.migrations import retired, v1_learner
from bmdp_agents.schema import DECLARED, declaration_of

Attributes = dict[str, Any]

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

# Fields that format 1 lacked, with the values that keep its behaviour, by declared name.
ADDED: dict[str, Attributes] = {
    "agent": {"max_return": None},
    "decoding-agent": {"gallery": Gallery(), "unrewarded": 0, "logged_plan": None},
    "encoder": {"start": None, "takes_rows": True, "width": None},
    "experience": {"shape": None},
    "log": {"shape": None},
    "observation-reader": {"encoder": None},
    "codebook": {"visits": {}, "bonus": 0.0, "keep_observation": False},
}


def _gather_progress(agent: Attributes) -> None:
    old = ("_reset_seed", "num_episodes", "num_timesteps", "_running", "_recent")
    agent["_progress"] = Progress(*map(agent.pop, old))


def _gather_actions(shape: Attributes) -> None:
    shape["actions"] = Actions((shape["n_actions"],), (shape.pop("first_action"),))


def _keep_model(decoder: Attributes) -> None:
    """The fitted default decoder goes on predicting, until learning refits it from the kept observations."""
    kept = vars(AutoDecoder(bool(decoder["pool_levels"]), decoder["without"]))
    kept |= {"model": decoder["leader"], "clean": decoder["clean"], "_rows_seen": decoder["_rows_seen"]}
    decoder.clear()
    decoder.update(kept)


# Any other change, by declared name: a function that edits the old attributes. Subclasses get it too.
REWRITES: dict[str, Callable[[Attributes], None]] = {
    "agent": _gather_progress,
    "env-shape": _gather_actions,
    "auto-decoder": _keep_model,
    "counts": v1_learner.rewrite_counts,
    "frontier-learner": v1_learner.rewrite_learner,
}


def _classifier(guided: Attributes) -> retired.Classifier:
    features = {"width": 1.0} | guided["map"]  # only a kernel had a width
    kept = {key: features[key] for key in ("columns", "centre", "scales", "landmarks", "width")}
    return retired.Classifier(**kept, weights=guided["_weights"], biases=guided["_biases"])


# Classes that are gone, and what takes an instance's place, given its attributes.
RETIRED: dict[str, Callable[[Attributes], Any]] = {
    "decoders.auto.blocks:Blocks": lambda old: retired.NearestMean(old["_weights"], old["_biases"]),
    "decoders.auto.family:Components": lambda old: retired.LikeliestComponent(old["columns"], old["mixture"]),
    "decoders.auto.table:Table": lambda old: retired.NearestRow(old["backdrops"], old["rows"]),
    "decoders.auto.guided:Guided": _classifier,
    "decoders.auto.feature_map:FeatureMap": dict,
    "decoders.auto.noise:Metric": dict,
    "decoders.auto.backdrop:Backdrop": dict,
    "learners.frontier:Route": lambda old: None,  # plans are made anew
}


class Migration(Rebuilder):
    """Rebuilds today's parts from the contents of a file of format 1."""

    def _definition(self, name: str) -> Any:
        if declared := NAMES.get(_ours(name)):
            return self._part_class(declared)
        return super()._definition(name)

    def _object(self, node: Node) -> Any:
        name = _ours(node["class"])
        if name in RETIRED:
            return RETIRED[name](self._values(node["attributes"]))
        cls = declared_as(NAMES[name]).cls if name in NAMES else self._class(node, object)
        instance = self._noted(node, object.__new__(cls))
        attributes = self._values(node["attributes"])
        fields: Attributes = {}
        for part in ADDED | REWRITES:
            if part in DECLARED and issubclass(cls, DECLARED[part].cls):
                REWRITES.get(part, dict)(attributes)
                fields |= copy.deepcopy(ADDED.get(part, {}))
        declared = declaration_of(cls)
        for field, attribute in declared.fields.items() if declared else ():
            if keys := [key for key in (attribute, f"_{field}", field) if key in attributes]:
                fields[field] = attributes.pop(keys[0])
        unset = declared.fields if declared and declared.cls is not cls else ()  # up to a user's subclass
        return self._set_state(instance, fields, attributes, unset)


def _ours(name: str) -> str:
    return name.removeprefix("bmdp_agents.") if name.startswith("bmdp_agents.") else ""
