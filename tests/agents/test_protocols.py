import inspect

import pytest

from bmdp_agents import DecodingAgent, URLAgent, names, protocols
from tests.agents.toys import OptimisticQ, lock
from tests.compat.own_parts import ArgmaxDynamics

ASKED = set()


class Spy:
    def __getattr__(self, name):
        ASKED.add(name)
        raise AttributeError(name)


class SpyDecoder(Spy, ArgmaxDynamics):
    pass


class SpyLearner(Spy, OptimisticQ):
    pass


def test_the_protocols_declare_every_member_that_agents_look_for():
    agent = DecodingAgent(lock(), SpyDecoder, SpyLearner, seed=0).learn(episodes=20)
    agent.plan(agent.model().examples(0, n=1)[0])
    DecodingAgent(lock(), "kmeans", SpyLearner, pool_levels=True, seed=0).learn(episodes=10)
    URLAgent(lock(), SpyDecoder, batch=5, seed=0).learn(episodes=10)
    contracts = [each for each in vars(protocols).values() if getattr(each, "_is_protocol", False)]
    declared = {name for each in contracts for name in [*vars(each), *inspect.get_annotations(each)]}
    assert {"watch", "relearn", "recognises"} <= {name for name in ASKED if name[:2] != "__"} <= declared


def test_a_name_is_ours_or_a_modules():
    known = {"mine": OptimisticQ, "lazy": "tests.agents.toys:lock"}
    found = [names.resolve(name, "part", known) for name in ("mine", "lazy", "inspect:signature")]
    assert found == [OptimisticQ, lock, inspect.signature]
    with pytest.raises(ValueError, match=r"unknown part 'mien': did you mean 'mine'"):
        names.resolve("mien", "part", known)
    with pytest.raises(ValueError, match="Cannot load the part 'inspect:nothing'"):
        names.resolve("inspect:nothing", "part", known)
