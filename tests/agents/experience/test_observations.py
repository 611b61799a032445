import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import DecodingAgent
from bmdp_agents.experience.observations import ObservationReader
from tests.agents.toys import greedy_value, lock

shapes = st.lists(st.integers(1, 3), max_size=3).map(tuple)
leaves = st.one_of(
    st.builds(spaces.Box, st.just(0), st.just(9), shapes, st.sampled_from([np.float32, np.uint8, np.int64])),
    st.builds(spaces.Discrete, st.integers(1, 4), start=st.integers(-2, 2)),
    st.builds(spaces.MultiBinary, st.integers(1, 3)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 3), min_size=1, max_size=3)),
)
nested = st.recursive(
    leaves,
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), parts, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(nested)
def test_reading_agrees_with_gymnasiums_flatten(space):
    space.seed(0)
    reader, samples = ObservationReader(space), [space.sample() for _ in range(3)]
    expected = np.array([spaces.flatten(space, each) for each in samples])
    assert np.array_equal([reader.read(each) for each in samples], expected)
    rows, batched = reader.read_many(concatenate(space, samples, create_empty_array(space, 3)))
    assert batched and np.array_equal(rows, expected)


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (spaces.Discrete(3, start=1), 0, "outside"),
        (spaces.Discrete(3), 1.5, "outside"),
        (spaces.Text(3), None, "must be a string"),
        (spaces.Box(0, 255, (2,), np.uint8), [0.5, 1], "uint8"),
        (spaces.Box(0, 1, (2,)), [1e300, 0], "float32"),
        (spaces.Box(0, 1, (2,)), ["a", "b"], "numbers"),
        (spaces.Box(0, 1, (2,)), (np.zeros(2), {}), "Cannot read"),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 0}, r"observation\['a'\]"),
    ],
)
def test_a_bad_observation_is_named(space, observation, message):
    with pytest.raises(ValueError, match=message):
        ObservationReader(space).read(observation)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(-(2**63), 2**63 - 2), st.sampled_from([np.uint8, np.float32, np.float64, np.uint64]))
def test_neighbouring_ids_stay_apart_beside_parts_of_any_type(first, other):
    ids, limits = np.array([[first], [first + 1]]), np.iinfo(np.int64)
    space = spaces.Dict(
        id=spaces.Box(limits.min, limits.max, (1,), np.int64), x=spaces.Box(0, 1, (1,), other)
    )
    rows = (reader := ObservationReader(space)).read_many({"id": ids, "x": [[1.0], [1.0]]})[0]
    assert (rows[0] != rows[1]).any()
    assert reader.observations(rows, [])["id"].tolist() == ids.tolist()


def test_spaces_that_cannot_be_read_are_refused():
    with pytest.raises(ValueError, match=r"observation\['mission'\] is a Sequence space"):
        ObservationReader(spaces.Dict(mission=spaces.Sequence(spaces.Discrete(5)), image=spaces.Discrete(2)))
    with pytest.raises(ValueError, match="1,000,000"):
        ObservationReader(spaces.Discrete(10**9))


def test_the_default_agent_learns_from_dict_and_tuple_observations():
    def split(row):
        return {"state": row[..., :3], "rest": (row[..., 3:], np.ones(row.shape[:-1], int))}

    inner = lock()
    rest = spaces.Box(-9, 9, (inner.observation_space.shape[0] - 3,))
    space = spaces.Dict(state=spaces.Box(-9, 9, (3,)), rest=spaces.Tuple([rest, spaces.Discrete(2)]))
    agent = DecodingAgent(gym.wrappers.TransformObservation(inner, split, space), seed=0).learn(episodes=60)

    class Splitting:
        def predict(self, rows, *carried):
            return agent.predict(split(rows), *carried)

    assert greedy_value(Splitting(), inner) > 0.45
