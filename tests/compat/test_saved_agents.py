"""If one of these fails, so do files that users have saved: mend the migration, and keep the frozen file."""

import json
import zipfile

import numpy as np
import pytest

from bmdp_agents import saving
from tests.compat.cases import CASES, DECODER, FOLDER, FURTHER_EPISODES, LEARNER, answers, play

# The default parts, `cases.DECODER` and `cases.LEARNER`, whose method has changed since the release. Files
# that hold one still give their answers and go on learning, but by other episodes.
REPLACED = {DECODER, LEARNER}

EXPECTED = json.loads((FOLDER / "agents.json").read_text(encoding="utf-8"))
SAME_METHOD = [name for name, case in CASES.items() if not REPLACED & set(case.defaults)]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(name, path=None):
    case = CASES[name]
    return case.base.load(path or FOLDER / "agents" / f"{name}.zip", env := case.env(), **case.parts), env


def undeclared_state(path):
    """Whatever a file holds of ours by its module, or outside a part's declared fields."""
    found = []

    def inspect(node):
        if node.get("kind") == "part":
            found.extend(f"{node['name']}.{attribute}" for attribute in node.get("attributes", ()))
        elif node.get("kind") == "definition" and node["name"].startswith("bmdp_agents"):
            found.append(node["name"])

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("state.json"), object_hook=inspect)
    return found


def assert_frozen_answers(name, thing):
    with np.load(FOLDER / "probes.npz") as probes:
        found = answers(thing, probes[f"{name}.observations"], probes[f"{name}.levels"])
    assert {key: found[key] for key in EXPECTED[name]["answers"]} == EXPECTED[name]["answers"]


@pytest.mark.parametrize("name", CASES)
def test_a_frozen_file_gives_its_labels_actions_and_counts(name):
    assert saving.read_metadata(FOLDER / "agents" / f"{name}.zip") == {"case": name}
    assert_frozen_answers(name, load(name)[0])


@pytest.mark.parametrize("name", CASES)
def test_it_can_be_saved_again_and_goes_on_learning(name, tmp_path):
    thing, env = load(name, load(name)[0].save(tmp_path / "again.zip"))
    assert_frozen_answers(name, thing)
    further = play(thing, env, FURTHER_EPISODES)
    assert len(further) >= FURTHER_EPISODES
    assert undeclared_state(thing.save(tmp_path / "later.zip")) == []
    if name in SAME_METHOD:
        assert further == EXPECTED[name]["further"]


@pytest.mark.parametrize("name", SAME_METHOD)
def test_a_seeded_run_plays_the_episodes_that_it_did(name):
    case = CASES[name]
    thing = case.make(env := case.env(), seed=0)
    assert play(thing, env, case.episodes, case.extra_steps) == EXPECTED[name]["run"]


def test_an_agent_that_kept_only_features_has_examples_once_it_learns():
    agent, env = load("fitted-features")
    assert not len(agent.model().examples(0))
    model = agent.learn(episodes=3).model()
    shapes = {np.shape(model.examples(state))[1:] for state in range(agent.n_states)}
    assert shapes == {env.observation_space.shape}
