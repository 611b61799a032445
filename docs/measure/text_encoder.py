"""The table of own-parts.md. It needs `pip install sentence-transformers`, and downloads a model."""

import gymnasium as gym
import numpy as np
from sentence_transformers import SentenceTransformer

from bmdp_agents import DecodingAgent
from docs.measure import print_head, print_row, print_tables
from tests.agents.toys import greedy_value

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = range(3)
EPISODES, EVALUATIONS = 150, 100


def rooms(split: str, instance: int) -> gym.Env:
    return gym.make(
        "BMDP-TextRooms-v0", horizon=4, wording="things", n_remarks=0, split=split, instance=instance
    )


def paraphrases() -> None:
    print_head("features", "on the words of training", "on words never seen")
    for name, features in {
        "hashing": None,
        "`all-MiniLM-L6-v2`": SentenceTransformer(MODEL),
    }.items():
        values = []
        for seed in SEEDS:
            agent = DecodingAgent(rooms("train", seed), features=features, seed=seed).learn(episodes=EPISODES)
            values.append(
                [greedy_value(agent, rooms(split, seed), EVALUATIONS) for split in ("train", "test")]
            )
        print_row(name, *(f"{np.median(each):.2f}" for each in zip(*values, strict=True)))


if __name__ == "__main__":
    print_tables(paraphrases)
