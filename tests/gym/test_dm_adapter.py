import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from bmdp_gym import from_dm_env

dm_env = pytest.importorskip("dm_env")
specs = pytest.importorskip("dm_env.specs")


class Counter(dm_env.Environment):
    """Adds up its actions in a buffer that it reuses. It terminates at 2, and is cut off after 3 steps."""

    def __init__(self, actions=None):
        self.actions, self.total = actions or specs.BoundedArray((), np.int8, -1, 1), np.zeros(1)

    def action_spec(self):
        return self.actions

    def observation_spec(self):
        others = [specs.DiscreteArray(4), specs.Array((2,), np.uint8), specs.Array((), bool)]
        return {"total": specs.BoundedArray((1,), np.float64, -3, 3), "others": others}

    def shown(self):
        return {"total": self.total, "others": [np.int32(self.time), np.zeros(2, np.uint8), True]}

    def reset(self):
        self.total[:], self.time = 0, 0
        return dm_env.restart(self.shown())

    def step(self, action):
        self.total += self.actions.validate(action)
        self.time += 1
        ending = dm_env.termination if self.total == 2 else dm_env.truncation if self.time == 3 else None
        return (ending or dm_env.transition)(np.float32(0.5), self.shown())


@pytest.mark.filterwarnings("ignore:.*(render|shape)")
def test_gymnasiums_checker_accepts_it():
    env = from_dm_env(Counter())
    assert env.action_space == spaces.Discrete(3, start=-1)
    assert env.observation_space["others"][:2] == (spaces.Discrete(4), spaces.Box(0, 255, (2,), np.uint8))
    check_env(env)


@pytest.mark.parametrize("shape", [(), (1,)])
def test_the_discount_tells_termination_from_truncation(shape):
    env = from_dm_env(Counter(specs.BoundedArray(shape, np.int8, -1, 1)))
    for actions, ending in (([1, np.int64(1)], (True, False)), ([-1, 0, 1], (False, True))):
        env.reset()
        steps = [env.step(action) for action in actions]
        assert [step[0]["total"][0] for step in steps] == np.cumsum(actions).tolist()
        assert [step[1:4] for step in steps[-2:]] == [(0.5, False, False), (0.5, *ending)]
        with pytest.raises(ResetNeeded):
            env.step(0)


def test_what_does_not_fit_is_named():
    with pytest.raises(TypeError, match=r"needs a dm_env\.Environment"):
        from_dm_env(Counter)
    with pytest.raises(ValueError, match="needs discrete actions"):
        from_dm_env(Counter(specs.BoundedArray((), float, -1, 1)))
    (env := from_dm_env(Counter())).reset()
    for action in (2, 0.5, None):
        with pytest.raises(ValueError, match="action must be in Discrete"):
            env.step(action)
