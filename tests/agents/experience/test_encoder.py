from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import make_pipeline

from bmdp_agents import DecodeObservation, DecodingAgent, TabularAgent
from bmdp_agents.experience import text
from bmdp_agents.experience.observations import ObservationReader
from tests.agents.toys import greedy_value, lock

rooms = partial(gym.make, "BMDP-TextRooms-v0", horizon=3)
maze = partial(gym.make, "BMDP-Maze-v0")


class OneLabel:
    def refit(self, experience, rng):
        self.seen = experience

    def decode(self, observations, levels):
        return np.zeros(len(observations), int)


def reading(space, features):
    reader = ObservationReader(space)
    encoder = reader.attach(features)
    return lambda observations: encoder.encode(reader.read_many(observations)[0])


def test_the_default_agent_learns_from_text_and_is_saved(tmp_path):
    def told():
        env = lock(3, emission="latent", observe_level=False)
        return gym.wrappers.TransformObservation(env, "You are in room {}.".format, spaces.Text(30))

    agent = DecodingAgent.load(DecodingAgent(told(), seed=0).learn(episodes=60).save(tmp_path / "a"), told())
    assert len(set(agent.decode([f"You are in room {state}." for state in range(3)], 1))) == 3


def test_minigrid_needs_no_argument():
    pytest.importorskip("minigrid")
    agent = DecodingAgent(env := gym.make("MiniGrid-Empty-5x5-v0"), OneLabel(), seed=0).learn(20)
    assert agent.decoder.seen.observations.shape[1] == 4 + 7 * 7 * 3 + text.TEXT_COLUMNS
    assert agent.predict(env.reset()[0])[0] in env.action_space


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_text_comes_from_vector_environments_too(mode):
    env = gym.make_vec("BMDP-TextRooms-v0", 2, vectorization_mode=mode, horizon=3)
    assert TabularAgent(env, seed=0).learn(episodes=4).num_timesteps == 12


def test_an_encoder_gets_each_observation_once_and_as_it_was_given():
    batches = []

    def features(batch):
        batches.append(batch)
        return batch["view"][0].mean(axis=(1, 2))

    inner = maze()
    view = spaces.Tuple([inner.observation_space, spaces.Discrete(3, start=5)])
    space = spaces.Dict(view=view, mission=spaces.Text(9))
    env = gym.wrappers.TransformObservation(
        inner, lambda frame: {"view": (frame, 6), "mission": "Go!"}, space
    )
    agent = DecodingAgent(env, OneLabel(), features=features, seed=0).learn(episodes=1)
    frames, numbers = batches[0]["view"]
    assert (frames.shape, frames.dtype, numbers.tolist()) == ((1, 48, 48, 3), np.uint8, [6])
    assert batches[0]["mission"] == ["Go!"] and len(batches) == 31
    expected = [batch["view"][0][0].mean(axis=(0, 1)) for batch in batches]
    np.testing.assert_allclose(agent.decoder.seen.observations, expected, rtol=1e-6)


def test_pictures_keep_their_type_and_tell_their_shape():
    seen = DecodingAgent(maze(), OneLabel()).learn(episodes=1).decoder.seen
    assert (seen.shape, seen.observations.dtype) == ((48, 48, 3), np.uint8)
    encoded = DecodingAgent(maze(), OneLabel(), features=lambda frames: frames[:, 0])
    stacked = DecodingAgent(gym.wrappers.FrameStackObservation(lock(), 2), OneLabel())
    assert [agent.learn(episodes=1).decoder.seen.shape for agent in (encoded, stacked)] == [None, None]


def test_a_text_transformer_works_in_the_wrapper_and_is_saved(tmp_path):
    texts = [rooms().reset(seed=seed)[0] for seed in range(5)]
    env = DecodeObservation(rooms(), "kmeans", features=CountVectorizer().fit(texts), seed=0)
    TabularAgent(env, seed=0).learn(episodes=5)
    loaded = DecodeObservation.load(env.save(tmp_path / "wrapper"), rooms())
    assert loaded.decode(texts).tolist() == env.decode(texts).tolist()


def test_a_transformer_that_was_fitted_to_flat_rows_gets_them():
    frames = np.random.default_rng(0).random((9, 6, 6), np.float32)
    pca = PCA(2).fit(flat := frames.reshape(9, -1))
    for features in (pca, pca.transform, make_pipeline(pca)):
        encode = reading(spaces.Box(0, 1, (6, 6)), features)
        np.testing.assert_allclose([encode(frame)[0] for frame in frames], pca.transform(flat), atol=1e-5)


@pytest.mark.parametrize(
    "ids",
    [np.arange(3) + 2**24, np.arange(3) + 1e9, np.arange(3) - 2**62, 2**64 - 1 - np.arange(3, dtype="u8")],
)
def test_features_keep_their_precision(ids):
    encode = reading(spaces.Box(0, 2, (1,)), lambda batch: ids[batch.astype(int)])
    assert encode([[0], [1], [2]]).ravel().tolist() == ids.tolist()


def test_whole_features_may_be_followed_by_fractions():
    encode = reading(spaces.Discrete(2), lambda batch: [[0, 0.5][state] for state in batch])
    assert [encode(state).item() for state in (0, 1)] == [0, 0.5]


def test_the_level_is_still_read_from_what_the_encoder_drops():
    agent = DecodingAgent(env := lock(), features=lambda rows: rows[:, :3], seed=0).learn(episodes=60)
    assert greedy_value(agent, lock()) > 0.45
    assert agent.predict(env.reset()[0])[1][0].tolist() == [1]


def test_a_torch_module_runs_in_evaluation_mode_and_is_left_as_it_was():
    torch = pytest.importorskip("torch")
    nn, space = torch.nn, spaces.Box(0, 255, (1, 6, 6), np.uint8, seed=0)
    module = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Dropout())
    found = reading(space, module)(frame := space.sample())
    assert module[2].training and module[1].num_batches_tracked == 0
    expected = module.eval()(torch.tensor(frame[None]).float()).detach().flatten(1)
    np.testing.assert_allclose(found, expected)
    table = nn.Embedding(3, 2)
    np.testing.assert_allclose(reading(spaces.Discrete(3), table)([2, 0]), table.weight.detach()[[2, 0]])
    with pytest.raises(TypeError, match="features="):
        DecodingAgent(lock(), module)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda texts: texts, "array of numbers"),
        (lambda texts: [[1], [2]], "a row for each"),
        (lambda texts: [np.nan], "NaN"),
        (lambda texts: [[0] * len(texts[0])], "numbers an observation, after"),
        (lambda texts: texts.split(), "a list of strings"),
        (HashingVectorizer(), "the limit is"),
        (PCA, "fitted transformer"),
    ],
)
def test_a_bad_encoder_is_named(features, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        DecodingAgent(rooms(), features=features, seed=0).learn(episodes=2)


@pytest.mark.parametrize("decoder", [lambda rows: rows.argmax(axis=1), np.tanh, PCA(2)])
def test_an_encoder_passed_as_the_decoder_is_pointed_to_features(decoder):
    with pytest.raises(TypeError, match="features="):
        DecodingAgent(lock(), decoder)
